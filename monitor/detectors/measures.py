"""What is computed once of each window or frame, for all detectors."""

from dataclasses import dataclass

from monitor.baselines.room import Room
from monitor.contract import Frame, Samples
from monitor.dsp.envelope import Envelope
from monitor.dsp.spectrum import Spectrum
from monitor.records import Window
from monitor.thermal.temperature import Temperatures


@dataclass(frozen=True, slots=True)
class SoundMeasures:
    window: Window
    spectrum: Spectrum
    levels_db: Samples
    distances: list[float]
    """From each mode of the baseline, with the threshold at 1."""
    envelope: Envelope
    fresh: bool
    """The envelope spectrum has taken in this window."""
    room: Room
    shaft_hz: float | None
    measured_hz: float | None
    """The same, unless it is only the nameplate's."""


@dataclass(frozen=True, slots=True)
class FrameMeasures:
    frame: Frame
    temperatures: Temperatures | None
    rise_k: float
    """The hot spot over a room that cools no faster than a housing can follow."""
    row: Samples
    """What the baseline's modes describe."""
