"""One sensor's health, and when people should hear of it."""

from dataclasses import dataclass

from monitor.alarms.records import SensorStatus
from monitor.records import Health

_PROOF_S = (0, 0, 0, 60, 300, 900, 3600)
"""How long a sensor must work before its recovery is announced, by its recent failures."""
_FORGIVE_S = 6 * 3600
_FRESH_S = 3


@dataclass(slots=True)
class SensorWatch:
    """A failure is news at once. A sensor that keeps failing has to prove its recovery."""

    announced_failed: bool = False
    gives_diagnoses: bool = False
    reported: SensorStatus | None = None
    """The sensor's health now; None until anything is known."""
    working: Health = "ok"
    """Its health when it last worked."""
    failures: int = 0
    _working_since_s: float = 0.0
    _first_diagnosis_s: float | None = None
    _proved: bool = False

    def prove(self, time_s: float) -> None:
        """Take a diagnosis. After a restart, even a frozen sensor gives the first few."""
        if self._first_diagnosis_s is None:
            self._first_diagnosis_s = time_s
        self._proved |= time_s - self._first_diagnosis_s >= _FRESH_S

    def report(self, health: Health, reason: str, time_s: float) -> None:
        """Take capture's judgement."""
        self._proved |= health != "failed" and not self.announced_failed
        if health != "failed" and self.gives_diagnoses and not self._proved:
            health, reason = "failed", "no fresh data has shown yet that it works again"
        was_working = self.reported is not None and self.reported.health != "failed"
        if not self.reported or (self.reported.health, self.reported.reason) != (health, reason):
            self.reported = SensorStatus(health=health, reason=reason)
        if health != "failed":
            self.working = health
            if not was_working:
                self._working_since_s = time_s
        elif was_working:
            forgiven = time_s - self._working_since_s > _FORGIVE_S
            self.failures = 1 if forgiven else self.failures + 1

    @property
    def flapping(self) -> bool:
        return self._proof_s > 0

    def has_news(self, time_s: float) -> bool:
        """Whether what people last heard is no longer true."""
        if self.reported is None:
            return False
        if self.reported.health == "failed":
            return not self.announced_failed
        return self.announced_failed and time_s - self._working_since_s >= self._proof_s

    @property
    def _proof_s(self) -> float:
        return _PROOF_S[min(self.failures, len(_PROOF_S) - 1)]
