"""The shaft's speed: from a PLC or drive when there is one, or else from the nameplate."""

import math

from monitor.config.assets import Asset

_FIRST_VALUE_S = 300
"""How long a topic without an expiry may stay silent after the daemon starts."""


class ShaftSpeed:
    def __init__(self, config: Asset, time_s: float, gave_rpm: bool) -> None:
        self.measured_rpm: float | None = None
        self._config = config
        self.gives_rpm = False
        self._deadline_s = math.inf
        if config.speed:
            self.gives_rpm = gave_rpm and not config.speed.run_state
            self._deadline_s = time_s + (config.speed.expire_s or _FIRST_VALUE_S)

    def in_use(self, *, believed: bool) -> float | None:
        """A drive whose speed is lost may run at any speed. One that is bypassed has the mains'."""
        return self.measured_rpm if self.gives_rpm and believed else self._config.nameplate_rpm

    def report(self, rpm: float | None, running: bool, time_s: float) -> None:
        self.measured_rpm = rpm
        if running:
            self.gives_rpm = rpm is not None
        expire_s = self._config.speed and self._config.speed.expire_s
        self._deadline_s = time_s + (expire_s or math.inf)

    def lose(self) -> None:
        self.measured_rpm, self._deadline_s = None, math.inf

    def expired(self, time_s: float) -> bool:
        return time_s > self._deadline_s
