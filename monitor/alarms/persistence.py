"""Counting agreement among the latest diagnoses."""

import math
from typing import Self

AGREEMENT = 0.8
FEWEST = 3


class Persistence:
    """The latest `length` votes, one bit each. Only votes move it, so a gap pauses it."""

    def __init__(self, needed: int, length: int) -> None:
        self._needed = needed
        self._mask = (1 << length) - 1
        self._bits = 0

    @classmethod
    def most_of(cls, span_s: float, step_s: float, share: float = AGREEMENT) -> Self:
        """Full when this share of the votes over `span_s`, and at least three, say yes."""
        length = max(FEWEST, math.ceil(span_s / step_s - 1e-9))
        return cls(max(FEWEST, math.ceil(share * length - 1e-9)), length)

    @classmethod
    def all_of(cls, span_s: float, step_s: float) -> Self:
        """Full when the votes that say yes add up to `span_s`, with few others among them."""
        needed = max(FEWEST, math.ceil(span_s / step_s - 1e-9))
        return cls(needed, int(needed / AGREEMENT))

    def add(self, yes: bool) -> None:
        self._bits = (self._bits << 1 | yes) & self._mask

    def empty(self) -> None:
        self._bits = 0

    @property
    def progress(self) -> float:
        return self._bits.bit_count() / self._needed

    @property
    def full(self) -> bool:
        return self._bits.bit_count() >= self._needed

    @property
    def on_course(self) -> bool:
        """Whether the votes since the first yes agree well enough to fill it in time."""
        return self._bits.bit_count() >= max(FEWEST, AGREEMENT * self.age)

    @property
    def age(self) -> int:
        """How many votes ago the oldest yes was cast, itself included."""
        return self._bits.bit_length()


class Spell:
    """Holds from when nearly all votes over a span say yes, until clearly fewer do."""

    def __init__(self, span_s: float) -> None:
        self.holds = False
        self._span_s = span_s
        self._persistence: Persistence | None = None

    def add(self, yes: bool, step_s: float) -> None:
        self._persistence = self._persistence or Persistence.most_of(
            max(self._span_s, 10 * step_s), step_s, 0.9
        )
        self._persistence.add(yes)
        self.holds = self._persistence.progress >= (0.9 if self.holds else 1)
