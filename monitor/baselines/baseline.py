"""What healthy looks like to one sensor: learned once, in bounded memory, and then fixed."""

import math
from collections import deque
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from monitor.baselines.modes import MOST_MODES, Mode, Rows, anomalies, fit_modes
from monitor.errors import InputError
from monitor.learning.model import Arrays

MOST_ROWS = 768
FEWEST_ROWS = 3
_MOST_ACCEPTED = 16
_RECENT_ROWS = 120
_LEAST_LASTING_S = 6.5
_GOLDEN = (math.sqrt(5) - 1) / 2


class Baseline:
    """Modes of a row of features, and a ceiling on some further measures, called marks.

    Rows are sampled evenly over the running time. Each mark's ceiling is the highest value
    that it held for a while, so passing noises shape neither.
    """

    def __init__(self, *, learn_s: float, raise_s: float, step_s: float, tolerance: float) -> None:
        self.modes: list[Mode] = []
        self.ceiling: Rows | None = None
        self.tags: list[bool] = []
        self.unsaved = False
        self._learn_s, self._step_s, self._tolerance = learn_s, step_s, tolerance
        # Closer windows overlap, and so tell nothing new.
        self._least_spacing_s = step_s * math.ceil(1 / step_s - 1e-9)
        self._spacing_s = max(self._least_spacing_s, learn_s / MOST_ROWS)
        self._lasting_s = max(_LEAST_LASTING_S, min(raise_s / 2, learn_s / 8))
        self._learned_s = self._due_s = self._saved_s = 0.0
        self._rows: list[Rows] = []
        self._marks: deque[Rows] = deque(maxlen=self._lasting_rows)
        recent = round(raise_s / self._least_spacing_s)
        self._recent: deque[Rows] = deque(maxlen=min(max(recent, 2 * FEWEST_ROWS), _RECENT_ROWS))
        self._noticed = 0

    @property
    def ready(self) -> bool:
        return bool(self.modes)

    @property
    def progress(self) -> float:
        return 1.0 if self.ready else min(self._learned_s / self._learn_s, 0.99)

    @property
    def wants_row(self) -> bool:
        """Whether the next step of learning must be `learn`, not just `pass_time`."""
        return self._learned_s + 1e-6 >= self._due_s

    @property
    def rows(self) -> Rows:
        """What has been sampled so far, while learning."""
        return np.array(self._rows, np.float32)

    def learn(self, row: Rows, marks: Rows, *, tag: bool = False) -> None:
        """Keep this sample, with a tag for the caller's use. Follow it with `pass_time`."""
        if len(self._rows) > MOST_ROWS + 1:  # learn_s was made longer half-way
            del self._rows[::8], self.tags[::8]
        self._rows.append(row)
        self.tags.append(tag)
        # Uneven spacing keeps the samples from locking on to a machine's cycle.
        sway = (len(self._rows) * _GOLDEN) % 1 - 0.5
        self._due_s += self._spacing_s + sway * (self._spacing_s - self._least_spacing_s)
        self._marks.append(marks)
        lasting = self._lasting_rows
        if len(self._marks) == lasting and len(self._rows) % (lasting // FEWEST_ROWS) == 0:
            self._lift(self._held_marks())

    def pass_time(self) -> None:
        """Count one more step of healthy running, and finish when there has been enough."""
        self._learned_s += self._step_s
        if self._learned_s + 1e-6 >= self._learn_s and len(self._rows) >= FEWEST_ROWS:
            if self.ceiling is None:
                self._lift(self._held_marks())
            self.modes = fit_modes(
                self.rows,
                tolerance=self._tolerance,
                lasting=self._lasting_rows,
                brief=_rows_in(_LEAST_LASTING_S, self._spacing_s),
            )
            self._rows.clear()
            self.tags.clear()
            self._marks.clear()
            self.unsaved = True
        elif self._learned_s - self._saved_s >= min(max(self._learn_s / 10, 5), 3600):
            self._saved_s, self.unsaved = self._learned_s, True

    def forget(self, unwanted: NDArray[np.bool_]) -> None:
        """Drop the rows where this is true, with the time that they stood for."""
        share = 1 - float(unwanted.mean())
        self._rows = list(compress(self._rows, ~unwanted))
        self.tags = list(compress(self.tags, ~unwanted))
        self._learned_s = self._due_s = self._saved_s = self._learned_s * share

    def notice(self, row: Rows) -> None:
        """Remember what the sensor gives now, for `accept`."""
        self._noticed += 1
        if self._noticed * self._step_s + 1e-6 >= self._least_spacing_s:
            self._noticed = 0
            self._recent.append(row)

    def lose_touch(self) -> None:
        """The sensor has failed or the machine has stopped, so the recent rows are not now."""
        self._recent.clear()

    @property
    def can_accept(self) -> bool:
        return len(self._recent) >= FEWEST_ROWS

    def accepted_modes(self, calm: float) -> list[Mode]:
        """The modes that would make the recent rows normal."""
        rows = np.array(self._recent)
        odd = anomalies(self.modes, rows) > calm
        if odd[-2 * FEWEST_ROWS :].mean() < 0.5:
            return []
        if len(self.modes) >= MOST_MODES + _MOST_ACCEPTED:
            raise InputError(f"The baseline is full, with {len(self.modes)} modes. Reset it.")
        brief = _rows_in(_LEAST_LASTING_S, self._least_spacing_s)
        return fit_modes(rows[odd], tolerance=self._tolerance, lasting=brief, brief=brief)

    def extend(self, modes: list[Mode], marks: Rows) -> None:
        self.modes += modes
        self._lift(marks)
        self.unsaved = True

    def export(self) -> Arrays:
        arrays: Arrays = {} if self.ceiling is None else {"ceiling": self.ceiling}
        if self.ready:
            return arrays | {
                "centres": np.array([mode.centre for mode in self.modes]),
                "whiteners": np.array([mode.whitener for mode in self.modes]),
            }
        return arrays | {
            "learned_s": np.array(self._learned_s),
            "rows": self.rows.astype(np.float16),
            "tags": np.array(self.tags, bool),
            "marks": np.array(list(self._marks)[-FEWEST_ROWS:], np.float16),
        }

    def restore(self, arrays: Arrays) -> None:
        self.ceiling = arrays.get("ceiling")
        if "centres" in arrays:
            self.modes = list(map(Mode, arrays["centres"], arrays["whiteners"]))
        else:
            self._learned_s = self._due_s = self._saved_s = float(arrays["learned_s"])
            self._rows = list(arrays["rows"].astype(np.float32))
            self.tags = arrays["tags"].tolist()
            self._marks.extend(arrays["marks"].astype(np.float32))

    @property
    def _lasting_rows(self) -> int:
        return _rows_in(self._lasting_s, self._spacing_s)

    def _held_marks(self) -> Rows:
        return np.sort(np.stack(self._marks, axis=1))[:, len(self._marks) // 2].copy()

    def _lift(self, marks: Rows) -> None:
        self.ceiling = marks if self.ceiling is None else np.maximum(self.ceiling, marks)


def _rows_in(span_s: float, spacing_s: float) -> int:
    return min(max(FEWEST_ROWS, math.ceil(span_s / spacing_s)), 30)
