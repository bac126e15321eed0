"""Operating modes: robust Gaussian descriptions of what a healthy machine gives a sensor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.learning.covariance import shrunk

Rows = NDArray[np.float32]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

MOST_MODES = 16
_MARGIN = 1.7
"""The threshold, in multiples of the median distance of healthy rows that the fit never saw."""
_LEAST_MEDIAN = 0.75
"""Keeps the threshold of a very steady machine from closing in on it."""
_TRIM = 0.8
"""Rows beyond this share of the threshold do not shape a mode."""
_PRIOR_ROWS = 4
_FOLDS = 3
_ROUNDS = 6
_NO_CHANCE_RUN = 8
"""So many odd rows on end are no run of separate noises, however unlike each other."""


@dataclass(frozen=True, slots=True)
class Mode:
    """A row's anomaly is the length of `(row - centre) @ whitener`, so 1 is the threshold."""

    centre: Rows
    whitener: Rows

    def anomalies(self, rows: Rows) -> Rows:
        lengths = np.linalg.norm((rows - self.centre) @ self.whitener, axis=-1)
        return np.asarray(lengths, np.float32)


def fit_modes(rows: Rows, *, tolerance: float, lasting: int, brief: int) -> list[Mode]:
    """Peel modes off rows in time order, tightest first. What is left over was passing noise.

    `tolerance` is a change in a feature that never matters. Each mode but the first must once
    have held for `lasting` rows on end, or else very often for `brief` rows.
    """
    apart = _mean_squares_apart(rows)
    # A looped recording repeats its rows, which would make it look steadier than it is.
    repeats = apart < (tolerance / 2) ** 2
    original = ~np.tril(repeats, -1).any(axis=1)
    nearest = np.where(repeats, np.inf, apart).argmin(axis=1)
    # The scatter between rows that are alike, which neither modes nor passing noises inflate.
    jitter = np.median(np.abs(rows - rows[nearest]), axis=0) * np.float32(1.2)
    apart = _mean_squares_apart(rows / np.hypot(jitter, np.float32(tolerance)))
    steps = np.diagonal(apart, 1)
    linked = np.append(steps <= 5 * np.quantile(steps, 0.25) if len(steps) else (), 0) > 0
    core = min(brief, len(rows))
    reach = np.partition(np.where(original, apart, np.inf), core - 1, axis=1)[:, core - 1]

    free = np.ones(len(rows), bool)
    modes: list[Mode] = []
    while len(modes) < MOST_MODES:
        pool = np.flatnonzero(_not_passing(free, linked, lasting, brief) & original)
        if not len(pool):
            break
        if len(modes) < MOST_MODES - 1:
            seed = pool[reach[pool].argmin()]
            pool = np.sort(pool[np.argsort(apart[seed, pool])[:core]])
        mode, members = _grow(rows, pool, np.flatnonzero(free & original), jitter, tolerance)
        modes.append(mode)
        free = free & (mode.anomalies(rows) > _TRIM)
        free[members] = False
    return modes


def anomalies(modes: Sequence[Mode], rows: Rows) -> Rows:
    """Each row's distance from its nearest mode."""
    return np.asarray(np.min([mode.anomalies(rows) for mode in modes], axis=0), np.float32)


def _mean_squares_apart(rows: Rows) -> Rows:
    centred = rows - rows.mean(axis=0)
    squares = np.einsum("ij,ij->i", centred, centred)
    return (squares[:, None] + squares - 2 * centred @ centred.T) / rows.shape[1]


def _not_passing(free: Flags, linked: Flags, lasting: int, brief: int) -> Flags:
    """Which of the rows outside all modes need one. A `linked` row is like the next."""
    if free.mean() > 0.65:  # enough to raise a finding, however briefly each sound stays
        return free
    often = _in_runs(free & linked, brief - 1)
    steady = often if often.mean() >= 0.2 else _in_runs(free & linked, lasting - 1)
    return steady | _in_runs(free, max(lasting, _NO_CHANCE_RUN))


def _in_runs(flags: Flags, length: int) -> Flags:
    runs = np.cumsum(~flags)
    return flags & (np.bincount(runs, flags)[runs] >= length)


def _grow(
    rows: Rows, members: Indices, free: Indices, jitter: Rows, tolerance: float
) -> tuple[Mode, Indices]:
    """Refit to the rows that the last fit took in, until that stops gaining."""
    for rounds_left in reversed(range(_ROUNDS)):
        mode = _calibrated(rows[members], jitter, tolerance)
        taken = np.union1d(members, free[mode.anomalies(rows[free]) <= _TRIM])
        if not rounds_left or len(taken) <= 1.02 * len(members):
            break
        members = taken
    # A threshold that rests on few rows is itself uncertain.
    return Mode(mode.centre, mode.whitener / np.float32(1 + 2 / len(members))), members


def _calibrated(rows: Rows, jitter: Rows, tolerance: float) -> Mode:
    """Folds are stretches of time, so slow wandering counts as healthy scatter."""
    median = _LEAST_MEDIAN
    if len(rows) >= _FOLDS:
        folds = np.arange(len(rows)) * _FOLDS // len(rows)
        unseen = [
            _gaussian(rows[folds != fold], jitter, tolerance).anomalies(rows[folds == fold])
            for fold in range(_FOLDS)
        ]
        median = max(median, float(np.median(np.concatenate(unseen))))
    mode = _gaussian(rows, jitter, tolerance)
    return Mode(mode.centre, mode.whitener / np.float32(_MARGIN * median))


def _gaussian(rows: Rows, jitter: Rows, tolerance: float) -> Mode:
    """Mahalanobis distance per feature, with correlations shrunk more when rows are few."""
    count, width = rows.shape
    centre = rows.mean(axis=0)
    variance = (count * rows.var(axis=0) + _PRIOR_ROWS * jitter**2) / (count + _PRIOR_ROWS)
    spread = np.sqrt(variance + tolerance**2)
    scores = (rows - centre) / spread
    shrinkage = max(0.05, width / (width + 2 * count))
    correlation = shrunk(scores.T @ scores / (count + _PRIOR_ROWS), shrinkage)
    np.fill_diagonal(correlation, 1)
    whitener = np.linalg.inv(np.linalg.cholesky(correlation)).T / spread[:, None] / width**0.5
    return Mode(centre, whitener.astype(np.float32))
