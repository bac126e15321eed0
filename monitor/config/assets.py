"""The `[assets.NAME]` tables."""

import math
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.catalogue import look_up
from monitor.config.section import ConfigPath, Positive, Section

_Corner = Annotated[int, Field(ge=0)]
_Side = Annotated[int, Field(ge=8)]
_Region = tuple[_Corner, _Corner, _Side, _Side]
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
    calibrator_dbfs: float | None = Field(None, le=0)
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


class Speed(Section):
    topic: str = Field(min_length=1, pattern=r"^[^+#\x00]+$")
    """The MQTT topic on which a PLC or drive publishes speed or run state."""
    field: str | None = None
    """The JSON field that holds the value, with dots for nesting; by default the whole payload."""
    scale: Positive = 1
    """The value times this is rpm."""
    run_state: bool = False
    """The number says only whether the machine runs (not 0) or stands (0)."""
    expire_s: Positive | None = None
    """The speed counts as lost when nothing arrives for this long."""


class BaselineSettings(Section):
    learn_s: Positive = 86_400
    """The running time to learn from. The default covers every shift."""


class Alerts(Section):
    raise_s: float = Field(300, gt=0, le=_WEEK_S)
    """How long evidence must persist to raise a finding."""
    clear_s: float = Field(900, gt=0, le=_WEEK_S)
    """How much healthy evidence ends a finding."""


class Bearing(Section):
    elements: int = Field(ge=3, le=200)
    """The number of balls or rollers in one row."""
    element_mm: Positive
    """The diameter of a ball or roller."""
    pitch_mm: Positive
    """The diameter of the circle through their centres."""
    contact_deg: float = Field(0, ge=0, le=90)
    """The contact angle: 0 for a deep-groove or cylindrical bearing."""

    @model_validator(mode="after")
    def _elements_fit(self) -> Self:
        if self.elements * self.element_mm > math.pi * self.pitch_mm:
            raise ValueError("so many elements of element_mm do not fit on a circle of pitch_mm")
        return self


def _bearings(value: object) -> object:
    """One bearing or several, each a catalogue name or a geometry."""
    items = value if isinstance(value, list | tuple) else [value]
    return [look_up(str(item)) if isinstance(item, str | int) else item for item in items]


class Asset(Section):
    location: str | None = None
    """Where to find the bearing. Repeated in alerts."""
    link: str | None = None
    """The address of a drawing or work instruction. Repeated in alerts."""
    rpm: Positive | None = None
    """The shaft's nameplate speed."""
    bearing: Annotated[tuple[Bearing, ...], BeforeValidator(_bearings), Field(max_length=8)] = ()
    """A catalogue name such as "6205", a table with the geometry, or a list of either."""
    acoustic: Acoustic | None = None
    ambient: Microphone | None = None
    thermal: Thermal | None = None
    speed: Speed | None = None
    baseline: BaselineSettings = BaselineSettings()
    alerts: Alerts = Alerts()

    @model_validator(mode="after")
    def _has_sensor(self) -> Self:
        if self.acoustic is None and self.thermal is None:
            raise ValueError("an asset needs an acoustic or a thermal table, with a source")
        if self.ambient is not None and self.acoustic is None:
            raise ValueError("an ambient microphone needs an acoustic table beside it")
        if self.bearing and self.rpm is None and (self.speed is None or self.speed.run_state):
            raise ValueError("a bearing's fault lines need rpm, or a speed topic that gives it")
        return self
