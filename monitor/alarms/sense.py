"""What hearing and seeing share: an optional model, and a baseline tied to one kind of signal."""

from abc import ABC, abstractmethod
from typing import Generic

import numpy as np

from monitor.alarms.records import BaselineStatus
from monitor.alarms.votes import Cause
from monitor.baselines.baseline import Baseline
from monitor.config.assets import Asset
from monitor.contract import Samples
from monitor.learning.model import Arrays, Input, Model, predict_first
from monitor.records import Prediction


class Sense(ABC, Generic[Input]):
    def __init__(
        self, config: Asset, model: Model[Input] | None, *, step_s: float, tolerance: float
    ) -> None:
        self.config, self.step_s = config, step_s
        self.model: Model[Input] | None = model
        self.refusal: str | None = None
        """Why the model cannot be used."""
        self.signal = ""
        """The kind of data that the baseline belongs to."""
        self.history: str | None = None
        """Why learning began again."""
        self._tolerance = tolerance
        self.baseline = self._blank()

    @abstractmethod
    def signal_of(self, data: Input) -> str:
        """The kind of data, in words. A baseline holds for one kind only."""

    @abstractmethod
    def marks(self) -> Samples:
        """The latest values of the measures on which the baseline keeps a ceiling."""

    @abstractmethod
    def wear_notes(self) -> list[str]:
        """What was odd about the machine that the baseline took for healthy."""

    def predict(self, *candidates: Input) -> Prediction | None:
        """The model's verdict on the first candidate that suits it."""
        said = None if self.model is None else predict_first(self.model, candidates)
        self.refusal = said if isinstance(said, str) else None
        return None if isinstance(said, str) else said

    def can_end(self, cause: Cause) -> bool:
        """Whether this sensor can still give the evidence that ends such a finding."""
        usable = self.model is not None and self.refusal is None
        return self.baseline.ready or (usable and cause in ("model", "undecided"))

    def lose_touch(self) -> None:
        """The sensor has failed, so what it last gave no longer holds."""
        self.baseline.lose_touch()

    def take_unsaved(self) -> bool:
        """Whether there is something new to store, which the caller then does."""
        unsaved, self.baseline.unsaved = self.baseline.unsaved, False
        return unsaved

    def reset(self) -> None:
        self.baseline, self.history = self._blank(), None
        self.baseline.unsaved = True

    def status(self) -> BaselineStatus:
        notes = self.wear_notes() + ([self.history] if self.history else [])
        return BaselineStatus(
            progress=self.baseline.progress, modes=len(self.baseline.modes), notes=tuple(notes)
        )

    def export(self) -> Arrays:
        return self.baseline.export() | {"signal": np.array(self.signal)}

    def restore(self, arrays: Arrays) -> None:
        self.baseline, self.history = self._blank(), None
        self.baseline.restore(arrays)
        self.signal = str(arrays["signal"])

    def _blank(self) -> Baseline:
        return Baseline(
            learn_s=self.config.baseline.learn_s,
            raise_s=self.config.alerts.raise_s,
            step_s=self.step_s,
            tolerance=self._tolerance,
        )
