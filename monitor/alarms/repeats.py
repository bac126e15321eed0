"""What has been said lately, and is not worth saying again."""

from monitor.records import Moment

_PAUSE_S = 14 * 86_400


class Repeats:
    def __init__(self, stored: dict[str, float], at: Moment) -> None:
        self._now_s = at.time_s
        self._until_s = {subject: at.time_s + left_s for subject, left_s in stored.items()}

    def is_new(self, subject: str, at: Moment) -> bool:
        """Whether it has not come up for two weeks."""
        new = self._until_s.get(subject, at.time_s) <= at.time_s
        self._until_s[subject] = at.time_s + _PAUSE_S
        return new

    def pass_time(self, at: Moment) -> None:
        self._now_s = at.time_s

    def clear(self) -> None:
        self._until_s.clear()

    def export(self) -> dict[str, float]:
        left_s = {subject: it - self._now_s for subject, it in self._until_s.items()}
        return {subject: it for subject, it in left_s.items() if it > 0}
