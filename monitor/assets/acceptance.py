"""Taking what an asset's sensors give now as normal."""

from collections.abc import Mapping
from typing import Any

from monitor.alarms.findings import Findings
from monitor.assets.sensor import SensorPipeline
from monitor.contract import Kind
from monitor.detectors.change import Change
from monitor.errors import InputError


def accept(
    name: str, findings: Findings, pipelines: Mapping[Kind, SensorPipeline[Any]], *, force: bool
) -> None:
    """Widen all baselines or, on an InputError, none."""
    if findings.faults and not force:
        raise InputError(
            f"{name} has a named fault ({', '.join(findings.faults)}). After a repair, run "
            "`baseline reset`. To take the fault as normal, add --force."
        )
    ready = {kind: pipeline for kind, pipeline in pipelines.items() if pipeline.baseline.ready}
    if not ready and not findings.active:
        raise InputError(f"{name} is still learning, and takes all that lasts as normal.")
    able = [pipeline for pipeline in ready.values() if pipeline.baseline.can_accept]
    needed = {key.sensor for key in findings.active} or (() if able else ready)
    if lacking := [kind for kind in needed if kind in ready and ready[kind] not in able]:
        raise InputError(
            f"{name} has no recent {lacking[0]} data of the running machine to accept. "
            "Try again once it has run for a while, or run `baseline reset`."
        )
    additions = [pipeline.baseline.accepted_modes(Change.thresholds.calm) for pipeline in able]
    for pipeline, modes in zip(able, additions, strict=True):
        pipeline.baseline.accept(modes, pipeline.marks())
    for pipeline in pipelines.values():
        for detector in pipeline.detectors.values():
            pipeline.baseline.lift(detector.accepted_marks())
        if pipeline in able or not pipeline.baseline.ready:
            pipeline.reset_detectors()
