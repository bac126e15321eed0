"""What is computed once of each window or frame, for all detectors."""

from dataclasses import dataclass

from monitor.baselines.room import Room
from monitor.contract import Frame, Samples
from monitor.dsp.spectrum import Spectrum
from monitor.records import Window
from monitor.thermal.temperature import Temperatures


@dataclass(frozen=True, slots=True)
class SoundMeasures:
    window: Window
    spectrum: Spectrum
    levels_db: Samples
    broad_db: Samples
    room: Room | None
    """None unless an ambient microphone has heard the same moment."""
    measured_rpm: float | None
    """From a speed signal, and never the nameplate's."""


@dataclass(frozen=True, slots=True)
class FrameMeasures:
    frame: Frame
    temperatures: Temperatures | None
    rise_k: float
    """The hot spot over a room that cools no faster than a housing can follow."""
    row: Samples
    """What the baseline's modes describe."""
    peak: float = 0.0
    """For video, the region's brightest part over the whole frame's."""
    unordered: bool = False
    """The palette is a rainbow, and the baseline was not learned in its order."""
