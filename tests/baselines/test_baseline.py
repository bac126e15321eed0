import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.baselines.baseline import MOST_ROWS, Baseline
from monitor.baselines.modes import anomalies, fit_modes
from monitor.config.assets import Asset

WIDTH = 64
MARK = {"level": np.zeros(1, np.float32)}


def rows_at(centres, random):
    return (centres + random.standard_normal(np.shape(centres))).astype(np.float32)


def fitted(rows, lasting=3):
    return fit_modes(rows, tolerance=0.35, lasting=lasting, brief=min(lasting, 7))


@given(st.integers(0, 1000), st.lists(st.integers(8, 60), min_size=1, max_size=6))
def test_every_lasting_mode_is_normal_and_what_lies_between_them_is_not(seed, lengths):
    random = np.random.default_rng(seed)
    centres = 10 * random.standard_normal((len(lengths), WIDTH))
    modes = fitted(rows_at(np.repeat(centres, lengths, axis=0), random))
    assert anomalies(modes, rows_at(centres, random)).max() < 1
    elsewhere = centres.mean(axis=0) + 4 * random.standard_normal(WIDTH)
    assert anomalies(modes, rows_at(elsewhere, random)) > 1


@pytest.mark.parametrize("seed", range(3))
def test_a_day_with_noise_in_a_quarter_of_its_rows_stays_sharp(seed):
    random = np.random.default_rng(seed)
    noise = 8 * random.random((MOST_ROWS, WIDTH)) * (random.random((MOST_ROWS, 1)) < 0.25)
    modes = fitted(rows_at(noise, random))
    fault = np.tile(np.where(np.arange(WIDTH) < 12, 5.0, 0.0), (20, 1))
    assert anomalies(modes, rows_at(fault, random)).min() > 1
    assert anomalies(modes, rows_at(0 * fault, random)).max() < 1


def test_a_loop_is_not_taken_for_a_very_steady_machine():
    random = np.random.default_rng(0)
    modes = fitted(np.tile(rows_at(np.zeros((20, WIDTH)), random), (8, 1)), lasting=15)
    assert anomalies(modes, rows_at(np.zeros((50, WIDTH)), random)).max() < 1


def test_the_brief_steps_of_a_cycle_are_modes():
    random = np.random.default_rng(0)
    centres = 10 * random.standard_normal((3, WIDTH))
    modes = fitted(rows_at(np.tile(np.repeat(centres, 9, axis=0), (5, 1)), random), lasting=15)
    assert len(modes) == 3
    assert anomalies(modes, rows_at(centres, random)).max() < 1


def test_more_modes_than_there_is_room_for_are_still_all_normal():
    random = np.random.default_rng(0)
    centres = 10 * random.standard_normal((25, WIDTH))
    modes = fitted(rows_at(np.repeat(centres, 20, axis=0), random))
    assert anomalies(modes, rows_at(centres, random)).max() < 1


def test_a_day_of_learning_is_small_rarely_saved_and_does_not_lock_on_to_a_cycle():
    baseline = Baseline(Asset(acoustic={"source": "mic"}), step_s=0.5, tolerance=0.35)
    saves = 0
    for step in range(172_799):
        if baseline.wants_row:
            baseline.learn(np.full(WIDTH, step % 225 < 112, np.float32), MARK)
        baseline.pass_time()
        saves, baseline.unsaved = saves + baseline.unsaved, False
    assert saves <= 24
    assert sum(array.nbytes for array in baseline.export().values()) < 101_000
    assert baseline.rows.mean() == pytest.approx(0.5, abs=0.1)
    assert not baseline.ready
    baseline.pass_time()
    assert baseline.ready
