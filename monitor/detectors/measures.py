"""What is computed once of each window or frame, for all detectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from monitor.baselines.room import Room
from monitor.contract import Frame, Samples
from monitor.dsp.bands import band_levels, broad_levels
from monitor.dsp.spectrum import Spectrum
from monitor.records import Prediction, Window
from monitor.thermal.temperature import Temperatures


@dataclass(frozen=True, slots=True)
class SoundMeasures:
    window: Window
    spectrum: Spectrum
    levels_db: Samples
    broad_db: Samples
    prediction: Prediction | None = None
    """The model's, if it was asked along with other windows."""
    room: Room | None = None
    """None unless an ambient microphone has heard the same moment."""
    alone_db: Samples | None = None
    """With a room: the bands, less the most that its change can have added."""
    measured_rpm: float | None = None
    """From a speed signal, and never the nameplate's."""


def measure_windows(windows: Sequence[Window], model: Any = None) -> list[SoundMeasures]:
    """Of windows with one source rate. Several at once cost far less than each alone."""
    spectra, levels_db = band_levels(windows)
    broad_db = broad_levels(levels_db, windows[0].source_rate_hz / 2)
    predictions = [None] * len(windows)
    if model and not any(map(model.mismatch, windows)):
        predictions = model.predict_many(windows, spectra)
    return list(map(SoundMeasures, windows, spectra, levels_db, broad_db, predictions))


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
