"""From a source's frames to those that are due, and its cameras' health."""

import math

from monitor.capture import health
from monitor.capture.events import Observation, Viewer
from monitor.contract import Frame, Gap
from monitor.records import Moment


class FrameIntake:
    def __init__(self, viewers: tuple[Viewer, ...], live: bool) -> None:
        self.watches = [health.Watch() for _ in viewers]
        self._viewers = viewers
        self._live = live
        self._due_s = [-math.inf] * len(viewers)
        self._last: Frame | None = None
        self._changed_s = 0.0
        self._regions_changed_s = [0.0] * len(viewers)

    def see(self, frame: Frame, at: Moment) -> list[Observation]:
        if health.is_repeat(frame, self._last):
            if at.time_s - self._changed_s >= health.FROZEN_S:
                for watch in self.watches:
                    if not watch.verdict or watch.verdict[0] != "failed":
                        watch.fail("the picture is frozen")
            return []
        last, self._last, self._changed_s = self._last, frame, at.time_s
        clock_s = at.time_s if self._live else frame.offset_s
        observations = []
        for index, (viewer, watch) in enumerate(zip(self._viewers, self.watches, strict=True)):
            table = viewer.table
            regions = [region for region in (table.roi, table.reference_roi) if region]
            if defect := health.frame_defect(frame, regions):
                watch.fail(defect)
                continue
            if saturated := health.is_saturated(frame, table.roi):
                watch.flaw("the region is saturated; widen the camera's range", at.time_s)
            if saturated or not health.is_repeat(frame, last, table.roi):
                self._regions_changed_s[index] = at.time_s
            else:
                if at.time_s - self._regions_changed_s[index] >= health.FROZEN_REGION_S:
                    watch.fail("the picture is frozen within the region")
                continue
            if watch.verdict and watch.verdict[0] == "failed":
                self._due_s[index] = -math.inf
            watch.usable(at.time_s)
            slack_s = min(table.period_s, 1) / 2
            if clock_s >= self._due_s[index] - slack_s:
                late = clock_s > self._due_s[index] + slack_s
                self._due_s[index] = (clock_s if late else self._due_s[index]) + table.period_s
                observations.append(Observation(viewer.asset, "thermal", frame, at, at.time_s))
        return observations

    def skip(self, gap: Gap, at: Moment) -> None:
        for watch in self.watches:
            watch.unusable(gap.reason, at.time_s, patience_s=health.UNUSABLE_S)
