"""The sound's level."""

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.contract import Kind
from monitor.detectors.contract import Detector, Diagnosis, Measurement, Values
from monitor.detectors.measures import SoundMeasures


class Level(Detector[SoundMeasures]):
    sensors = ("acoustic",)

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        full_scale = "The sound level relative to full scale."
        pressure = "The sound pressure level of a calibrated microphone."
        return (
            Measurement("level_dbfs", full_scale, "Level", "dBFS", metric="level_dbfs"),
            Measurement("level_db_spl", pressure, "Level", "dB SPL", metric="level_db_spl"),
        )

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        window = measures.window
        return {"level_dbfs": window.level_dbfs, "level_db_spl": window.level_db_spl}

    def marks(self, measures: SoundMeasures) -> Marks:
        return {"clipped": np.array([measures.window.clipped > 0], np.float32)}

    def notes(self) -> list[str]:
        clipped = self.baseline.ceilings.get("clipped", [0])[0] > 0.5
        return ["the input clipped while learning"] if clipped else []
