"""What follows from greasing a bearing and from replacing it."""

import re

import numpy as np
import pytest

from plugins.simulator.heat import housing_frame
from rigs.bench import BEARING, learned, quick
from rigs.sounds import sound


def said(bench):
    return " ".join(it.message for it in bench.notices)


def frames(count, rise_k):
    return [housing_frame(np.random.default_rng(0), rise_k=rise_k)] * count


@pytest.mark.parametrize(
    ("gain", "words", "change_db"),
    [(1, "fell by", 9.5), (3, r"did not fall \(", 0), (6, "rose by", 6)],
)
def test_greasing_is_followed_by_how_the_level_changed(gain, words, change_db):
    bench = learned().hear(3 * sound(60))
    bench.call("log_work", "greased")
    bench.hear(gain * sound(30)).restart()
    assert "greasing" not in said(bench)
    bench.hear(gain * sound(35))
    (figure,) = re.findall(
        rf"After greasing, the sound near \d+ Hz {words} ?([-+\d.]+)", said(bench)
    )
    assert float(figure) == pytest.approx(change_db, abs=0.7)
    assert ("still" in said(bench)) == (gain > 1)


def test_greasing_that_is_logged_late_is_still_compared_with_the_time_before():
    bench = learned().hear(3 * sound(80)).hear(sound(40))
    bench.call("log_work", "greased")
    assert "fell by" in said(bench.hear(sound(61)))


def test_greasing_a_standing_machine_is_reported_once_it_runs():
    bench = learned().hear(3 * sound(60))
    bench.call("log_work", "greased")
    assert "hardly run" in said(bench.hear(sound(70, rpm=0)))
    assert "fell by" in said(bench.hear(sound(20)))


def test_an_inspection_changes_nothing():
    bench = learned(**BEARING).hear(sound(30, fault="outer_race"))
    before = bench.status
    assert not bench.call("log_work", "inspected").alerts
    assert bench.status == before
    assert "Inspect it today" in before.advice or "Go to the machine" in before.advice
    assert before.findings_since_wall_s == pytest.approx(bench.now.wall_s - 30, abs=6)


@pytest.mark.parametrize(("gain", "words"), [(1, "is no louder"), (2.5, "dB louder near")])
def test_a_new_bearing_runs_in_and_is_then_compared_with_the_old(gain, words):
    bench = learned(**BEARING).hear(sound(30, fault="outer_race"))
    bench.call("log_work", "replaced")
    assert "the bearing was replaced" in bench.alerts[-1].message
    bench.hear(4 * gain * sound(4)).restart()
    bench.hear(4 * gain * sound(3))
    assert (bench.status.state, bench.status.baselines["acoustic"].progress) == ("learning", 0)
    assert "running in" in bench.status.reason
    bench.hear(gain * sound(34)).restart()
    assert said(bench).count(words) == 1
    assert any("louder" in it for it in bench.status.baselines["acoustic"].notes) == (gain > 1)
    # The running-in was not learned as healthy.
    assert bench.hear(4 * gain * sound(40)).status.state in ("warning", "alarm")


def test_a_damaged_new_bearing_alarms_while_it_runs_in():
    bench = quick(learn_s=400, **BEARING)
    bench.call("log_work", "replaced")
    assert bench.hear(sound(40, fault="outer_race")).status.faults == ("outer_race",)


def test_a_new_bearing_that_runs_warmer_is_reported():
    thermal = {"source": "cam", "period_s": 1, "settle_s": 0}
    bench = quick(acoustic=None, thermal=thermal).see(frames(32, 18))
    bench.call("log_work", "replaced")
    assert "8 K warmer than the old one" in said(bench.see(frames(45, 26)))


def test_a_finding_that_no_longer_shows_says_so():
    thermal = {"source": "cam", "period_s": 1, "settle_s": 0}
    bench = quick(acoustic=None, thermal=thermal).see(frames(32, 18)).see(frames(2, 40))
    assert "counts only if it lasts" in bench.status.reason
    assert bench.see(frames(5, 83)).status.reason.startswith("The hot spot is at 10")
    assert "and not yet cleared" in bench.see(frames(4, 18)).status.reason
