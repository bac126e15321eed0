"""A mute that runs out in capture time, and outlasts a restart."""

from typing import Any, Self

from monitor.errors import InputError
from monitor.records import Moment

LONGEST_S = 30 * 86_400
_BELIEVABLE_DOWN_S = 180 * 86_400
_CHECKPOINT_S = 600


class Mute:
    def __init__(self, at: Moment) -> None:
        self._now = at
        self._until_s: float | None = None

    @classmethod
    def restore(cls, stored: dict[str, float] | None, at: Moment) -> Self:
        """Only the wall clock knows how long the daemon was down, so it may shorten a mute.

        It can never lengthen one, and a leap too large to be down time is ignored.
        """
        mute = cls(at)
        if stored:
            down_s = at.wall_s - stored["wall_s"]
            believable = 0 <= down_s <= _BELIEVABLE_DOWN_S
            mute._until_s = at.time_s + stored["left_s"] - (down_s if believable else 0)
        return mute

    @property
    def active(self) -> bool:
        return self._until_s is not None

    @property
    def checkpoint(self) -> object:
        """Changes when the mute should be stored again."""
        if self._until_s is None:
            return None
        return self._until_s, (self._until_s - self._now.time_s) // _CHECKPOINT_S

    def start(self, duration_s: float, at: Moment) -> None:
        if not 0 < duration_s <= LONGEST_S:
            raise InputError(f"A mute lasts more than 0 s and at most {LONGEST_S // 86_400} days.")
        self._now, self._until_s = at, at.time_s + duration_s

    def stop(self, at: Moment) -> None:
        if self._until_s is not None:
            self._until_s = at.time_s

    def expire(self, at: Moment) -> bool:
        """Move on to this moment, and say whether the mute has just ended."""
        if at.time_s >= self._now.time_s:
            self._now = at
        if self._until_s is None or at.time_s < self._until_s:
            return False
        self._until_s = None
        return True

    def until_wall_s(self, at: Moment) -> float | None:
        return None if self._until_s is None else at.wall_s + self._until_s - at.time_s

    def export(self) -> dict[str, Any] | None:
        if self._until_s is None:
            return None
        return {"left_s": self._until_s - self._now.time_s, "wall_s": self._now.wall_s}
