"""What one diagnosis says for and against each kind of finding."""

import math
from dataclasses import dataclass
from typing import Literal

from monitor.alarms.records import Diagnosis
from monitor.config.assets import Thermal
from monitor.records import HEALTHY

Cause = Literal["model", "line", "alarm_limit", "warning_limit", "baseline", "undecided"]
"""What a finding rests on. `undecided` is a model that finds a fault, but keeps renaming it."""

CALM_ANOMALY = 0.85
"""Between this and 1, a diagnosis neither raises a finding nor helps to end one."""
CALM_MARGIN_K = 3.0


@dataclass(frozen=True, slots=True)
class Vote:
    """One diagnosis's word on one cause. A cause that cannot be judged gets no vote."""

    cause: Cause
    present: bool
    healthy: bool | None
    """Whether it helps to end a finding; None pauses that count."""
    fault: str | None = None
    size: float | None = None
    """How bad it is, on a scale where one more is markedly worse."""


def votes(diagnosis: Diagnosis, limits: Thermal | None, *, trust_model: bool) -> list[Vote]:
    """All that this diagnosis has to say."""
    cast = _limit_votes(diagnosis, limits) if limits else []
    anomaly, prediction = diagnosis.anomaly, diagnosis.prediction
    calm = None if anomaly is None or diagnosis.masked else anomaly < CALM_ANOMALY
    size = None if anomaly is None else math.log2(max(anomaly, 0.1))
    if anomaly is not None:
        line = diagnosis.line_fault
        cast.append(Vote("baseline", anomaly > 1, calm, size=size))
        # A spreading defect sinks its own line in the noise, so a missing line proves nothing.
        cast.append(Vote("line", line is not None, line is None and calm, line))
    if prediction is None or not trust_model:
        # Without a usable model, the baseline speaks for the findings that a model left behind.
        if prediction is None and calm is not None:
            cast += [Vote("model", False, calm), Vote("undecided", False, calm)]
    elif prediction.familiar:
        faulty = prediction.label != HEALTHY and not diagnosis.masked
        healthy = None if diagnosis.masked else not faulty and calm is not False
        loudness = None if anomaly is not None else _loudness(diagnosis)
        cast.append(Vote("model", faulty, healthy, prediction.label if faulty else None, loudness))
        cast.append(Vote("undecided", faulty, healthy))
    return cast


def _loudness(diagnosis: Diagnosis) -> float | None:
    """The only measure of growth when a fault came before any baseline."""
    return None if diagnosis.level_dbfs is None else diagnosis.level_dbfs / 10


def _limit_votes(diagnosis: Diagnosis, limits: Thermal) -> list[Vote]:
    hot_c, rise_k = diagnosis.hot_spot_c, diagnosis.rise_over_reference_k
    if hot_c is None:
        return []

    def vote(cause: Cause, limit_c: float, limit_k: float) -> Vote:
        excess_k = max(hot_c - limit_c, -math.inf if rise_k is None else rise_k - limit_k)
        healthy = excess_k < -CALM_MARGIN_K
        # Any bearing is cool when it stands or has just started.
        proves = diagnosis.running and not diagnosis.settling
        return Vote(cause, excess_k >= 0, healthy if proves else None, size=excess_k / 10)

    return [
        vote("alarm_limit", limits.alarm_c, limits.alarm_rise_k),
        vote("warning_limit", limits.warning_c, limits.warning_rise_k),
    ]
