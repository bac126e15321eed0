"""The shaft's speed: from a PLC or drive when there is one, or else from the nameplate."""

import math

from monitor.config.assets import Asset

_FIRST_VALUE_S = 300
"""How long a topic without an expiry may stay silent after the daemon starts."""
_CREEP_RPM = 1.0


class ShaftSpeed:
    def __init__(self, config: Asset, time_s: float) -> None:
        self.running: bool | None = None
        """What the topic says; None when there is none, or it is lost."""
        self.rpm: float | None = None
        """The measured speed."""
        self._config = config
        self._gives_rpm = False
        self._deadline_s = math.inf
        if config.speed:
            self._gives_rpm = not config.speed.run_state
            self._deadline_s = time_s + (config.speed.expire_s or _FIRST_VALUE_S)

    @property
    def measured_hz(self) -> float | None:
        return None if self.rpm is None else self.shaft_hz

    @property
    def shaft_hz(self) -> float | None:
        """A drive whose speed is lost may run at any speed, so the nameplate is no stand-in."""
        rpm = self.rpm if self._gives_rpm else self._config.rpm
        return rpm / 60 if rpm and rpm >= _CREEP_RPM else None

    def report(self, rpm: float | None, running: bool, time_s: float) -> None:
        self.rpm, self.running = None if rpm is None else abs(rpm), running
        if running:
            self._gives_rpm = rpm is not None
        expire_s = self._config.speed and self._config.speed.expire_s
        self._deadline_s = time_s + (expire_s or math.inf)

    def lose(self) -> None:
        self.rpm = self.running = None
        self._deadline_s = math.inf

    def expired(self, time_s: float) -> bool:
        return time_s > self._deadline_s
