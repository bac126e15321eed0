import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from monitor.daemon import measurer, measuring_process
from monitor.daemon.measurer import Measurer
from monitor.errors import InputError
from monitor.learning.model_file import load_model
from rigs.bench import as_window
from rigs.sounds import sound

MODEL = Path(__file__).parents[1] / "stored/v1/acoustic-default.npz"
WINDOWS = [
    as_window(second, 48_000, high_db=np.full(12, -70.0 - number, np.float32))
    for number, second in enumerate([*sound(4), *sound(3, fault="outer_race")])
]


def workers():
    children = (it for it in psutil.Process().children() if it.status() != psutil.STATUS_ZOMBIE)
    return [it for it in children if measuring_process.__name__ in it.cmdline()]


@pytest.fixture
def busy(monkeypatch):
    """A measurer whose second process has taken over, and the model that it knows."""
    monkeypatch.setattr(measurer, "BUSY_SHARE", 0)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(measuring_process, "ANSWER_S", 60)
    model, here, measure = load_model(MODEL), [True], measurer.measure_windows
    monkeypatch.setattr(measurer, "measure_windows", lambda *it: here.append(it) or measure(*it))
    it = Measurer([model])
    while here:
        here.clear()
        list(it.measured(WINDOWS, lambda window: (window, model)))
    yield it, model
    it.close()
    assert not workers()


def assert_as_alone(found, windows, model):
    alone = [measurer.measure_windows([it], model)[0] for it in WINDOWS]
    assert [id(item) for item, _ in found] == list(map(id, windows))
    for number, (window, measures) in enumerate(found):
        expected = alone[number % len(WINDOWS)]
        assert measures.window is window
        assert measures.prediction.label == expected.prediction.label
        assert measures.prediction.confidence == pytest.approx(expected.prediction.confidence, 1e-3)
        for name in ("spectrum", "levels_db", "broad_db"):
            np.testing.assert_allclose(getattr(measures, name), getattr(expected, name), 1e-5, 1e-8)


@pytest.mark.parametrize("fault", [None, signal.SIGKILL, signal.SIGSTOP])
def test_the_second_process_changes_no_result_even_when_it_dies_or_hangs(busy, fault, monkeypatch):
    (it, model), windows, found = busy, WINDOWS * 30, []
    for pair in it.measured(windows, lambda window: (window, model)):
        found.append(pair)
        if fault and len(found) == 20:
            monkeypatch.setattr(measuring_process, "ANSWER_S", 0.2)
            workers()[0].send_signal(fault)
    assert_as_alone(found, windows, model)
    assert len(workers()) == (fault is None)


def test_what_came_before_a_broken_file_is_still_given(busy):
    (it, model), windows, found = busy, WINDOWS * 9, []

    def broken():
        yield from windows
        raise InputError("broken")

    with pytest.raises(InputError):
        found.extend(it.measured(broken(), lambda window: (window, model)))
    assert_as_alone(found, windows, model)


def test_a_reader_that_gives_up_leaves_the_next_one_its_own_results(busy):
    it, model = busy
    for _ in range(3):
        next(it.measured(WINDOWS[::-1] * 30, lambda window: (window, model)))
    windows = WINDOWS * 30
    assert_as_alone(list(it.measured(windows, lambda window: (window, model))), windows, model)


def test_a_window_that_cannot_be_measured_is_left_to_be_tried_alone(busy):
    it, model = busy
    windows = [WINDOWS[0], replace(WINDOWS[1], samples=WINDOWS[1].samples[:9])]
    assert [each for _, each in it.measured(windows, lambda one: (one, model))] == [None, None]
