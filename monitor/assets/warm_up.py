"""Waiting for a housing's temperature to settle."""

import math

_SMOOTH_S = 120
_STEADY_K = 0.3
"""How far a steady temperature may be ahead of its average: a climb of 0.15 K a minute."""
_FADING = 0.8


class WarmUp:
    """Only a start that was seen makes a model wait, so a replay of still images never does."""

    def __init__(self, settle_s: float, step_s: float) -> None:
        self._settle_s, self._step_s = settle_s, step_s
        self._owed_s = self._run_s = self._climb_s = 0.0
        self._most_s = settle_s
        self._smooth_k = math.nan
        self.cooling = False
        """The temperature is on its way down."""

    @property
    def settling(self) -> bool:
        """The machine has just started, so its picture is not yet that of a running machine."""
        return self._owed_s > 0

    @property
    def climbing(self) -> bool:
        """The temperature is still on its way up, so it is too early to learn it."""
        return 0 < self._climb_s <= self._most_s

    def export(self) -> list[float]:
        return [self._owed_s, self._run_s, self._climb_s, self._most_s, self._smooth_k]

    def restore(self, stored: list[float]) -> None:
        owed_s, self._run_s, self._climb_s, most_s, self._smooth_k = stored
        self._owed_s, self._most_s = min(owed_s, self._settle_s), min(most_s, self._settle_s)

    def follow(self, rise_k: float | None, *, running: bool) -> None:
        """Take a frame. Video has no `rise_k`, and so waits the full time."""
        rising = None
        if rise_k is not None:
            before_k = rise_k if math.isnan(self._smooth_k) else self._smooth_k
            self._smooth_k = rise_k + (before_k - rise_k) * math.exp(-self._step_s / _SMOOTH_S)
            steady_k = _STEADY_K * max(1, self._step_s / _SMOOTH_S)
            rising, self.cooling = rise_k - before_k > steady_k, before_k - rise_k > steady_k
        self._climb_s = self._climb_s + self._step_s if rising else 0.0
        if not running and self._run_s:
            # A machine whose runs are all short must still be judged, late in each run.
            self._most_s = min(max(self._run_s / 2, _FADING * self._most_s), self._settle_s)
            self._owed_s = min(self._owed_s, self._most_s)
        self._run_s = self._run_s + self._step_s if running else 0.0
        if not running:
            # A short stop cools little, so it costs a short wait.
            self._owed_s = min(self._owed_s + self._step_s, self._most_s)
        elif rising is False and self._run_s >= _SMOOTH_S:
            self._owed_s = 0.0
        else:
            self._owed_s = max(self._owed_s - self._step_s, 0)
