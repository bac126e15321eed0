"""How long something has lasted, when it may come and go."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.config.assets import Asset


@dataclass(frozen=True, slots=True)
class PersistenceThresholds:
    lull_ratio: float = 3
    """Each second that it shows bridges this many of lull, so a quarter of the time is enough."""
    longest_lull_s: float = 3600
    """No longer lull is bridged. A load's cycle is shorter, and the time between shifts longer."""
    fading: float = 2
    """Each further second of lull takes this many off, so a daily shift's noise never adds up."""
    idle_fading: float = 1 / 8
    """The same while it cannot be judged, so that noises during a long stop never add up."""
    wait_s: float = 14 * 3600
    """How long something unconfirmed must show. A noisy shift and other noises reached 12 hours."""
    wait_share: float = 0.6
    """That wait is at most this share of `learn_s`, so that short trials work."""


def unconfirmed_wait_s(config: Asset) -> float:
    limits = Persistence.thresholds
    return max(
        min(limits.wait_s, limits.wait_share * config.baseline.learn_s), config.alerts.raise_s
    )


class Persistence:
    """The time for which each of an array of conditions has shown, less what has faded."""

    thresholds = PersistenceThresholds()

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.times_s: NDArray[Any] = np.zeros((2, *shape), np.float32)
        """The time shown, and the lull that is still bridged."""

    @property
    def shown_s(self) -> NDArray[Any]:
        return self.times_s[0]

    def add(
        self, shows: ArrayLike, step_s: float, most_s: ArrayLike, *, judged: bool = True
    ) -> None:
        """Unless `judged`, a condition that does not show may only be out of sight."""
        if not (np.count_nonzero(self.times_s) or np.count_nonzero(shows)):
            return
        limits, (shown_s, bridged_s) = self.thresholds, self.times_s
        lost_s = step_s * limits.idle_fading
        if judged:
            lost_s = np.maximum(step_s - bridged_s, 0) * limits.fading
        self.times_s = np.array(
            [
                np.where(shows, np.minimum(shown_s + step_s, most_s), shown_s - lost_s),
                np.where(
                    shows,
                    np.minimum(bridged_s + step_s * limits.lull_ratio, limits.longest_lull_s),
                    bridged_s - step_s * judged,
                ),
            ],
            np.float32,
        )
        np.maximum(self.times_s, 0, out=self.times_s)

    def bridge_nothing(self) -> None:
        """The next lull counts against it from its first second."""
        self.times_s[1] = 0

    def contradict(self, step_s: float) -> None:
        """Something else shows instead, which is no lull."""
        self.bridge_nothing()
        self.add(False, step_s, 0)


class Spell:
    """Holds from when nine in ten steps over a span say yes, until fewer than eight do."""

    def __init__(self, span_s: float) -> None:
        self.share, self._span_s, self._held = 0.0, span_s, False

    @property
    def holds(self) -> bool:
        return self.share >= (0.8 if self._held else 0.9)

    def export(self) -> list[float]:
        return [self.share, self._held]

    def restore(self, stored: Iterable[float]) -> None:
        self.share, held = map(float, stored)
        self._held = bool(held)

    def add(self, yes: bool, step_s: float) -> bool:
        self._held = self.holds
        self.share += (yes - self.share) * min(0.25, 2.5 * step_s / self._span_s)
        return self.holds
