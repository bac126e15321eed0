"""Rises, changes, speeds and stages, on simulated sound."""

import copy

import numpy as np
import pytest

from plugins.simulator.heat import housing_frame
from rigs.bench import BEARING, MICROPHONE, SPEED, Bench, learned, quick
from rigs.sounds import hiss, sound

HOURS = {"acoustic": MICROPHONE | {"hop_s": 60}, "raise_s": 300}
"""With the default timers, a row of sound stands for a minute."""


def louder(seconds, rise_db):
    """From 3 to 6 kHz."""
    spectra = np.fft.rfft(seconds)
    spectra[:, 3000:6000] *= 10 ** (rise_db / 20)
    return np.fft.irfft(spectra)


def hours(bench, count, seconds):
    for _ in range(count):
        bench.hear(seconds)
    return bench


@pytest.fixture(scope="module")
def stored_day():
    return hours(Bench(**HOURS), 24, sound(60))


@pytest.fixture
def day(stored_day):
    return copy.deepcopy(stored_day)


def test_a_shifts_noise_is_outwaited_day_after_day_but_a_rise_that_stays_warns(day):
    for _ in range(2):
        hours(hours(day, 8, sound(60) + hiss(60, 0.06)), 16, sound(60))
    assert not day.alerts
    hours(day, 15, louder(sound(60), 9))
    (alert,) = day.alerts
    assert (alert.state, alert.damage.stage) == ("warning", 2)
    assert alert.damage.rise_db == pytest.approx(9, abs=1)
    assert "Stage 2 of 4 (plan). Inspect it within a week." in alert.message


def test_a_sudden_rise_of_20_db_warns_within_half_an_hour(day):
    assert day.hear(10 * sound(30)).told() == [("warning", None)]


def test_a_restart_loses_none_of_the_wait(day):
    for _ in range(15):
        day.hear(louder(sound(60), 9)).restart()
    assert day.told() == [("warning", None)]


@pytest.mark.parametrize("rise_db", [8, 12, 20])
def test_a_contact_pickup_is_quick_and_quicker_the_larger_the_rise(rise_db):
    contact = HOURS | {"acoustic": HOURS["acoustic"] | {"pickup": "contact"}}
    bench = Bench(learn_s=7200, **contact).hear(sound(120)).hear(louder(sound(60), rise_db))
    minutes = bench.alerts[0].at.time_s / 60 - 120
    assert {8: 15, 12: 4, 20: 0}[rise_db] < minutes <= {8: 30, 12: 10, 20: 4}[rise_db]


def test_heat_confirms_a_rise():
    camera = {"source": "cam", "period_s": 60, "settle_s": 0}
    random, bench = np.random.default_rng(0), Bench(learn_s=6 * 3600, thermal=camera, **HOURS)
    for rise_k, seconds in [(18, sound(60))] * 7 + [(25, louder(sound(60), 10))]:
        frame = housing_frame(random, rise_k=rise_k)
        for second in seconds:
            bench.hear([second]).call("see", frame)
    assert bench.told() == [("warning", None)]


@pytest.mark.parametrize("faulty_s", [84, 40])
@pytest.mark.parametrize("keys", [{}, BEARING])
def test_a_fault_that_shows_only_part_of_the_time_is_one_lasting_finding(faulty_s, keys):
    bench = Bench(learn_s=300, raise_s=60, clear_s=180, **keys).hear(sound(300))
    for _ in range(8):
        bench.hear(sound(faulty_s, fault="outer_race")).hear(sound(120 - faulty_s))
    assert bench.alerts
    assert all(it.state in ("warning", "alarm") for it in bench.alerts)
    assert bench.status.faults == (("outer_race",) if keys else ())


def test_the_stage_climbs_and_does_not_fall_until_the_finding_ends():
    bench = learned()
    for rise_db in (8, 15, 27, 8):
        bench.hear(louder(sound(40), rise_db))
    assert [(it.kind, it.damage.stage) for it in bench.alerts] == [
        ("machine", 2),
        ("machine", 3),
        ("worsening", 4),
    ]
    assert bench.status.damage.stage == 4
    assert (bench.hear(sound(30)).status.state, bench.status.damage.stage) == ("ok", 0)


def test_stage_4_gets_through_a_mute():
    bench = learned().hear(louder(sound(40), 15))
    bench.call("mute", 3600)
    assert bench.hear(louder(sound(40), 27)).alerts[-1].damage.stage == 4


@pytest.mark.parametrize("changed", [louder(sound(40), -8), sound(40, rpm=600)])
def test_a_change_that_is_no_rise_is_a_notice_unless_warnings_are_asked_for(changed):
    bench = learned().hear(changed)
    assert (bench.status.state, bench.status.damage.stage, bench.alerts) == ("ok", 1, [])
    assert len(bench.notices) == 1
    assert learned(on_change="warning").hear(changed).told() == [("warning", None)]


def test_two_decibels_of_gain_are_nothing():
    bench = learned().hear(1.26 * sound(60))
    assert not bench.alerts + bench.notices


def at_speed(bench, rpm, count, rise_db=0):
    bench.call("speed", rpm, True)
    return bench.hear(louder(sound(count, rpm=rpm), rise_db))


def test_a_rise_is_judged_against_its_own_speed_also_between_learned_ones():
    bench = at_speed(at_speed(quick(learn_s=60, **SPEED), 600, 30), 1800, 30)
    assert at_speed(copy.deepcopy(bench), 600, 60, rise_db=8).told() == [("warning", None)]
    assert at_speed(copy.deepcopy(bench), 1000, 60, rise_db=9).told() == [("warning", None)]
    assert not at_speed(bench, 1000, 60).alerts


def test_a_new_speed_is_learned_with_a_notice_but_not_while_there_is_damage():
    bench = at_speed(at_speed(quick(**SPEED), 1200, 30), 1800, 30)
    assert ["1800 rpm, which is now learned" in it.message for it in bench.notices] == [True]
    at_speed(at_speed(bench, 1800, 30, rise_db=9), 1500, 30)
    assert bench.status.state == "warning"
    assert not any("1500 rpm" in it.message for it in bench.notices)


def test_slow_wear_is_not_absorbed_by_a_series_of_new_speeds():
    bench = at_speed(quick(**SPEED), 1800, 30)
    for step in range(1, 10):
        at_speed(bench, round(1800 * 0.9**step), 40, rise_db=2 * step)
    assert bench.status.state in ("warning", "alarm")


def test_a_bang_now_and_then_does_not_keep_a_finding_alive():
    bench = learned().hear(louder(sound(40), 9))
    for _ in range(8):
        bench.hear(sound(9)).hear(10 * sound(1))
    assert bench.told() == [("warning", None), ("ok", None)]


def test_a_rise_that_only_eases_does_not_end_its_finding():
    bench = learned().hear(louder(sound(40), 8))
    assert bench.hear(louder(sound(60), 4.5)).status.state == "warning"


def test_a_noise_for_a_tenth_of_the_learning_time_does_not_blunt_the_baseline():
    bench = quick(learn_s=200).hear(sound(90)).hear(sound(20) + hiss(20, 0.04)).hear(sound(90))
    assert bench.hear(louder(sound(130), 9)).told() == [("warning", None)]


def test_a_speed_far_above_the_learned_ones_may_be_louder():
    assert not at_speed(at_speed(quick(**SPEED), 700, 30), 1800, 60).alerts


def test_what_is_gathered_is_stored_hourly_only_while_something_shows():
    bench = learned()
    saved = []
    for gain in (1, 1, 1, 1, 2, 2):
        bench.hear(gain * sound(2))
        bench.time_s += 3600
        saved.append(bench.call("tick").save_state)
    assert saved == [False, False, False, True, True, True]
