"""What healthy looks like to one sensor: learned once, in bounded memory, and then fixed."""

import math
from collections import deque

import numpy as np

from monitor.baselines.modes import MOST_MODES, Mode, Rows, anomalies, fit_modes
from monitor.config.assets import Asset
from monitor.errors import InputError
from monitor.learning.model import Arrays
from monitor.named import named_under, prefixed

MOST_ROWS = 768
FEWEST_ROWS = 3
MOST_ADDED_MODES = 16
_RECENT_ROWS = 120
_LEAST_LASTING_S = 6.5
_GOLDEN = (math.sqrt(5) - 1) / 2

Marks = dict[str, Rows]


class Baseline:
    """Modes of a row of features, and a ceiling on some further measures, called marks.

    Rows are sampled evenly over the running time. Each mark's ceiling is the highest value
    that it held for a while, so passing noises shape neither.
    """

    modelled: slice = np.s_[:]
    """The part of a row that the modes describe."""

    def __init__(self, config: Asset, *, step_s: float, tolerance: float) -> None:
        self.signal = ""
        """The kind of data that it belongs to."""
        self.step_s = step_s
        """The time that each window or frame stands for."""
        self.unsaved = False
        self._learn_s, self._raise_s = config.baseline.learn_s, config.alerts.raise_s
        self._tolerance = tolerance
        self.clear()

    def clear(self) -> None:
        self.modes: list[Mode] = []
        self.ceilings: Marks = {}
        self._learned_s = self._due_s = self._saved_s = 0.0
        self._rows: list[Rows] = []
        self._marks: deque[Marks] = deque()
        self._recent: deque[Rows] = deque()
        self._noticed = self._sampled = 0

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

    def learn(self, row: Rows, marks: Marks) -> None:
        """Keep this sample. Follow it with `pass_time`."""
        self._sample(row)
        self._marks.append(marks)
        lasting = self._lasting_rows
        while len(self._marks) > lasting:
            self._marks.popleft()
        if len(self._marks) == lasting and len(self._rows) % (lasting // FEWEST_ROWS) == 0:
            self._raise_ceilings(self._held_marks())

    def pass_time(self) -> None:
        """Count one more step of healthy running, and finish when there has been enough."""
        self._learned_s += self.step_s
        if self._learned_s + 1e-6 >= self._learn_s and len(self._rows) >= FEWEST_ROWS:
            self._finish()
        elif self._learned_s - self._saved_s >= min(max(self._learn_s / 10, 5), 3600):
            self._saved_s, self.unsaved = self._learned_s, True

    def remember(self, row: Rows) -> None:
        """Keep what the sensor gives now, for `accept`."""
        self._noticed += 1
        if self._noticed * self.step_s + 1e-6 >= self._least_spacing_s:
            self._noticed = 0
            self._recent.append(row)
            most = min(max(self._raise_s / self._least_spacing_s, 2 * FEWEST_ROWS), _RECENT_ROWS)
            while len(self._recent) > most:
                self._recent.popleft()

    def lose_touch(self) -> None:
        """The sensor has failed or the machine has stopped, so the recent rows are not now."""
        self._recent.clear()

    @property
    def can_accept(self) -> bool:
        return len(self._recent) >= FEWEST_ROWS

    def accepted_modes(self, calm: float) -> list[Mode]:
        """The modes that would make the recent rows normal."""
        rows = np.array(self._recent)[:, self.modelled]
        odd = anomalies(self.modes, rows) > calm
        if odd[-2 * FEWEST_ROWS :].mean() < 0.5:
            return []
        if len(self.modes) >= MOST_MODES + 2 * MOST_ADDED_MODES:
            raise InputError(f"The baseline is full, with {len(self.modes)} modes. Reset it.")
        brief = _rows_in(_LEAST_LASTING_S, self._least_spacing_s)
        return fit_modes(rows[odd], tolerance=self._tolerance, lasting=brief, brief=brief)

    def accept(self, modes: list[Mode], marks: Marks) -> None:
        self.modes = self.modes + modes
        self.lift(marks)

    def lift(self, marks: Marks) -> None:
        self._raise_ceilings(marks)
        self.unsaved = True

    def export(self) -> Arrays:
        arrays: Arrays = prefixed("ceiling", self.ceilings)
        arrays |= {"signal": np.array(self.signal), "rows": self.rows.astype(np.float16)}
        if self.ready:
            return arrays | {
                "centres": np.array([mode.centre for mode in self.modes]),
                "whiteners": np.array([mode.whitener for mode in self.modes]),
            }
        latest = self._marks
        for name in set.intersection(*map(set, latest)) if latest else ():
            arrays[f"marks.{name}"] = np.array([marks[name] for marks in latest], np.float16)
        return arrays | {"learned_s": np.array(self._learned_s), "learn_s": np.array(self._learn_s)}

    def restore(self, arrays: Arrays) -> None:
        self.clear()
        self.signal, self.ceilings = str(arrays["signal"]), named_under("ceiling", arrays)
        self._rows = list(arrays["rows"].astype(np.float32))
        if "centres" in arrays:
            self.modes = list(map(Mode, arrays["centres"], arrays["whiteners"]))
        else:
            self._learned_s = self._due_s = self._saved_s = float(arrays["learned_s"])
            marks = named_under("marks", arrays)
            for rows in zip(*(it.astype(np.float32) for it in marks.values()), strict=True):
                self._marks.append(dict(zip(marks, rows, strict=True)))

    def _sample(self, row: Rows) -> None:
        if len(self._rows) > MOST_ROWS + 1:  # as when learn_s was made longer half-way
            del self._rows[::8]
        self._rows.append(row)
        self._sampled += 1
        # Uneven spacing keeps the samples from locking on to a machine's cycle.
        sway = (self._sampled * _GOLDEN) % 1 - 0.5
        self._due_s += self._spacing_s + sway * (self._spacing_s - self._least_spacing_s)

    def _finish(self) -> None:
        self.lift(
            {name: it for name, it in self._held_marks().items() if name not in self.ceilings}
        )
        self.modes = self._fit_modes(self.rows)
        self._rows.clear()
        self._marks.clear()

    def _fit_modes(self, rows: Rows) -> list[Mode]:
        return fit_modes(
            rows[:, self.modelled],
            tolerance=self._tolerance,
            lasting=self._lasting_rows,
            brief=_rows_in(_LEAST_LASTING_S, self._spacing_s),
        )

    @property
    def _least_spacing_s(self) -> float:
        """Closer windows overlap, and so tell nothing new."""
        return self.step_s * math.ceil(1 / self.step_s - 1e-9)

    @property
    def _spacing_s(self) -> float:
        return max(self._least_spacing_s, self._learn_s / MOST_ROWS)

    @property
    def _lasting_rows(self) -> int:
        lasting_s = max(_LEAST_LASTING_S, min(self._raise_s / 2, self._learn_s / 8))
        return _rows_in(lasting_s, self._spacing_s)

    def _held_marks(self) -> Marks:
        held = {}
        for name in self._marks[-1] if self._marks else ():
            rows = [marks[name] for marks in self._marks if name in marks]
            held[name] = np.sort(np.stack(rows, axis=1))[:, len(rows) // 2].copy()
        return held

    def _raise_ceilings(self, marks: Marks) -> None:
        for name, mark in marks.items():
            self.ceilings[name] = np.maximum(self.ceilings.get(name, mark), mark)


def _rows_in(span_s: float, spacing_s: float) -> int:
    return min(max(FEWEST_ROWS, math.ceil(span_s / spacing_s)), 30)
