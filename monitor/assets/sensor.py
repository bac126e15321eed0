"""What a microphone and a camera share: a baseline, and the detectors that judge against it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Generic

from monitor.alarms.records import BaselineStatus
from monitor.assets.new_bearing import NewBearing
from monitor.baselines.baseline import Baseline, Marks
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Detector, Diagnosis, Symptom
from monitor.detectors.measures import FrameMeasures, SoundMeasures
from monitor.detectors.registry import detector_classes
from monitor.learning.model import Arrays, Input, Model
from monitor.named import named_under, prefixed


class SensorPipeline(ABC, Generic[Input]):
    kind: ClassVar[Kind]

    def __init__(self, config: Asset, model: Model[Input] | None, baseline: Baseline) -> None:
        self.config, self.baseline = config, baseline
        self.history: str | None = None
        """Why learning began again."""
        self.detectors = {
            name: detector(self.kind, config, self.baseline, model)
            for name, detector in detector_classes(self.kind).items()
        }
        self._new_bearing = NewBearing(baseline, {})
        self._notices: list[str] = []
        self._latest: SoundMeasures | FrameMeasures | None = None

    @abstractmethod
    def signal_of(self, data: Input) -> str:
        """The kind of data, in words. A baseline holds for one kind only."""

    @property
    def trouble(self) -> str | None:
        return next((it.trouble for it in self.detectors.values() if it.trouble), None)

    @property
    def doubt(self) -> str | None:
        """Why the sensor counts as failed, though it gives data."""
        return None

    @property
    def running_in(self) -> bool:
        return self._new_bearing.running_in_s > 0

    def symptoms(self, diagnosis: Diagnosis) -> list[Symptom]:
        return [symptom for it in self.detectors.values() for symptom in it.judge(diagnosis)]

    def detector_of(self, cause: str) -> Detector[Any] | None:
        return next((it for it in self.detectors.values() if cause in it.causes), None)

    def marks(self) -> Marks:
        """Those of the latest window or frame."""
        every = (it.marks(self._latest) for it in self.detectors.values())
        return {name: mark for marks in every for name, mark in marks.items()}

    def notes(self) -> list[str]:
        notes = [note for it in self.detectors.values() for note in it.notes()]
        return notes + ([self._new_bearing.note] if self._new_bearing.note else [])

    def lose_touch(self) -> None:
        """The sensor has failed, so what it last gave no longer holds."""
        self.baseline.lose_touch()

    def take_unsaved(self) -> bool:
        """Whether there is something new to store, which the caller then does."""
        unsaved, self.baseline.unsaved = self.baseline.unsaved, False
        return unsaved

    def reset(self) -> None:
        self.baseline.clear()
        self.baseline.unsaved, self.history, self._new_bearing.note = True, None, ""
        self.reset_detectors()

    def replace_bearing(self) -> None:
        self._new_bearing.begin(self.config.baseline.learn_s)
        self.reset()

    def status(self) -> BaselineStatus:
        notes = self.notes() + ([self.history] if self.history else [])
        return BaselineStatus(
            progress=self.baseline.progress,
            modes=len(self.baseline.modes),
            notes=tuple(notes),
            running_in=self.running_in,
        )

    def reset_detectors(self) -> None:
        for detector in self.detectors.values():
            detector.reset()

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        for detector in self.detectors.values():
            notices += detector.notices
            detector.notices.clear()
        return notices

    def export_detectors(self, *, unfinished: bool) -> Arrays:
        arrays = prefixed("new_bearing", self._new_bearing.export())
        for name, it in self.detectors.items():
            arrays |= prefixed(name, it.export() | (it.export_unfinished() if unfinished else {}))
        return arrays

    def restore_detectors(self, arrays: Arrays) -> None:
        self._new_bearing = NewBearing(self.baseline, named_under("new_bearing", arrays))
        for prefix, detector in self.detectors.items():
            if own := named_under(prefix, arrays):
                detector.restore(own)

    def _diagnose(
        self, measures: SoundMeasures | FrameMeasures, conditions: Diagnosis
    ) -> Diagnosis:
        self._latest = measures
        if notice := self._new_bearing.follow(conditions.duration_s * conditions.running):
            self._notices.append(notice)
        every = (it.measure(measures, conditions) for it in self.detectors.values())
        values = {name: it for values in every for name, it in values.items() if it is not None}
        return replace(conditions, values=values)
