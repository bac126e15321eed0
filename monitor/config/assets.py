"""The `[assets.NAME]` tables."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from monitor.config.bearings import Bearings
from monitor.config.section import ConfigPath, Positive, Section, Topic

_Corner = Annotated[int, Field(ge=0)]
_Side = Annotated[int, Field(ge=8)]
_Region = tuple[_Corner, _Corner, _Side, _Side]
MAX_RPM = 200_000
MIN_ORDER, MAX_ORDER = 0.1, 1000
_WEEK_S = 7 * 86_400


class Microphone(Section):
    source: str
    """The name of a source of sound."""
    channel: int = Field(1, ge=1, le=1024)
    """The source's channel, counted from 1."""
    sensitivity_mv_per_pa: Positive | None = None
    """From the microphone's calibration sheet. With `full_scale_v`, levels are in dB SPL."""
    full_scale_v: Positive | None = None
    """The peak voltage at which the input clips, at its present gain."""
    calibrator_dbfs: float | None = Field(None, ge=-200, le=0)
    """The level that `check` shows under a 94 dB calibrator: the other way to dB SPL."""

    @model_validator(mode="after")
    def _one_calibration(self) -> Self:
        if (self.sensitivity_mv_per_pa is None) != (self.full_scale_v is None):
            raise ValueError("give sensitivity_mv_per_pa and full_scale_v together")
        if self.full_scale_v is not None and self.calibrator_dbfs is not None:
            raise ValueError("give calibrator_dbfs or the sensitivity, not both")
        return self

    @property
    def full_scale_pa(self) -> float | None:
        """The pressure of a full-scale sample. Here 0 dBFS is an RMS of 1."""
        if self.calibrator_dbfs is not None:
            return 20e-6 * 10 ** ((94 - self.calibrator_dbfs) / 20)
        if self.full_scale_v is not None and self.sensitivity_mv_per_pa is not None:
            return 1000 * self.full_scale_v / self.sensitivity_mv_per_pa
        return None


class Acoustic(Microphone):
    model: ConfigPath | None = None
    """A model from `train acoustic`."""
    hop_s: float = Field(0.5, ge=0.05, le=60)
    """The time from one window's start to the next."""
    pickup: Literal["air", "contact"] = "air"
    """`contact` is an accelerometer or stethoscope, which hears little of the room."""


class Thermal(Section):
    source: str
    """The name of a source of frames."""
    roi: _Region | None = None
    """The bearing housing as x, y, width and height; by default the whole frame."""
    reference_roi: _Region | None = None
    """A surface at room temperature in the same picture."""
    period_s: float = Field(9, ge=0.05, le=3600)
    """The time between analysed frames."""
    model: ConfigPath | None = None
    """A model from `train thermal`."""
    warning_c: float = 80
    """The hot spot's warning limit, on a radiometric camera."""
    alarm_c: float = 95
    """The hot spot's alarm limit, on a radiometric camera."""
    warning_rise_k: Positive = 50
    """The warning limit for the hot spot's rise over `reference_roi`."""
    alarm_rise_k: Positive = 70
    """The alarm limit for the hot spot's rise over `reference_roi`."""
    baseline_rise_k: Positive = 10
    """How much hotter than its baseline, allowing for the room, counts as different."""
    settle_s: float = Field(1800, ge=0)
    """The longest that the model and the baseline wait for a steady temperature after a start."""

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        # One limit alone may pass the other's default: an alarm at 70 needs no warning at 80.
        for warning, alarm in ("warning_c", "alarm_c"), ("warning_rise_k", "alarm_rise_k"):
            if warning in self.model_fields_set and getattr(self, warning) > getattr(self, alarm):
                raise ValueError(f"{warning} is above {alarm} ({getattr(self, alarm):g})")
        return self


def _jmespath(query: str) -> str:
    import jmespath

    try:
        jmespath.compile(query)
    except ValueError:
        raise ValueError("is not a JMESPath expression; see the examples in the manual") from None
    return query


class Speed(Section):
    topic: Topic | None = None
    """The MQTT topic on which a PLC or drive publishes speed or run state."""
    field: str | None = None
    """The JSON field that holds the value, with dots for nesting; by default the whole payload."""
    query: Annotated[str, AfterValidator(_jmespath)] | None = None
    """A JMESPath expression that finds the value, where `field` is not enough."""
    scale: Positive = 1
    """The value times this is rpm."""
    run_state: bool = False
    """The number says only whether the machine runs or stands."""
    stopped_below: Positive | None = None
    """A lower rpm is a stop: by default 2% of `rpm`, or else 10. For a run state, 0.5."""
    expire_s: Positive | None = None
    """The speed counts as lost when no value arrives for this long."""
    log: ConfigPath | None = None
    """A CSV file of `time_s,rpm` for `backtest`. Each row holds until the next."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.topic is None and self.log is None:
            raise ValueError("give topic, log or both")
        if self.field is not None and self.query is not None:
            raise ValueError("give field or query, not both")
        return self


class BaselineSettings(Section):
    learn_s: Positive = 86_400
    """The running time to learn from. The default covers every shift."""


class Alerts(Section):
    raise_s: float = Field(300, gt=0, le=_WEEK_S)
    """How long evidence must persist to raise a finding."""
    clear_s: float = Field(900, gt=0, le=_WEEK_S)
    """How much healthy evidence ends a finding."""
    on_change: Literal["notice", "warning"] = "notice"
    """What a lasting change gives when it does not look like damage."""


def speed_range(value: object) -> tuple[float, float]:
    """One speed is a range without width."""
    ends: Any = value if isinstance(value, list | tuple) else [value, value]
    try:
        low, high = sorted(float(end) for end in ends if not isinstance(end, bool))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < low <= high <= MAX_RPM:
        raise ValueError(f"should be a speed up to {MAX_RPM}, or a range such as [900, 1770]")
    return low, high


class Asset(Section):
    location: str | None = None
    """Where to find the bearing. Repeated in alerts."""
    link: str | None = None
    """The address of a drawing or work instruction. Repeated in alerts."""
    rpm: Annotated[tuple[float, float], PlainValidator(speed_range)] | None = None
    """The shaft's nameplate speed, or its range as `[900, 1770]` for a variable-speed drive."""
    bearing: Bearings = ()
    """A size such as "6205", a table as below, or a list of either."""
    other_orders: tuple[Annotated[float, Field(ge=MIN_ORDER, le=MAX_ORDER)], ...] = Field(
        (), max_length=16
    )
    """Multiples of `rpm` at which it knocks by design, such as its vanes or gear teeth."""
    acoustic: Acoustic | None = None
    ambient: Microphone | None = None
    thermal: Thermal | None = None
    speed: Speed | None = None
    baseline: BaselineSettings = BaselineSettings()
    alerts: Alerts = Alerts()

    @property
    def nameplate_rpm(self) -> float | None:
        """None for a range."""
        return self.rpm[0] if self.rpm and self.rpm[0] == self.rpm[1] else None

    @model_validator(mode="after")
    def _has_sensor(self) -> Self:
        if self.acoustic is None and self.thermal is None:
            raise ValueError("an asset needs an acoustic or a thermal table, with a source")
        if self.ambient is not None and self.acoustic is None:
            raise ValueError("an ambient microphone needs an acoustic table beside it")
        if self.bearing and self.rpm is None and (self.speed is None or self.speed.run_state):
            raise ValueError("a bearing's fault lines need rpm, or a speed topic that gives it")
        return self
