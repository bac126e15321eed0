"""`inspect` on simulated sound, which proves the rules and not their accuracy."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.inspection.recording import inspect
from monitor.records import RATE_HZ
from rigs.sounds import hiss, knocks, sound, sweep

FAULTS = ["outer_race", "inner_race", "ball"]
EIGHT_BALLS = {"bpfo": 3.053, "bpfi": 4.947, "bsf": 1.994, "ftf": 0.382}


@pytest.fixture
def judged(tmp_path):
    def judge(seconds, **machine):
        soundfile.write(tmp_path / "a.wav", np.ravel(seconds), RATE_HZ, "FLOAT")
        return inspect(tmp_path / "a.wav", **machine)

    return judge


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rpm", [1720, 1820, (900, 2000)])
def test_each_part_is_named_and_the_true_speed_found(judged, fault, rpm):
    found = judged(sound(10, fault=fault), rpm=rpm, bearing="6205")
    assert (found.verdict, found.fault) == ("damage", fault)
    assert found.rpm == pytest.approx(1770, rel=0.01)
    assert "typical geometry" in found.reason


def test_no_sign_says_what_it_cannot_rule_out(judged):
    found = judged(sound(10), rpm=1770, bearing="6205")
    assert (found.verdict, found.fault, found.rpm) == ("no_sign", None, 1770)
    assert "damaged ball, poor lubrication" in found.reason


@pytest.mark.parametrize("fault", FAULTS[:2])
@pytest.mark.parametrize("rpm", [1650, (1500, 1800)])
def test_a_speed_that_sweeps_a_fifth_in_ten_seconds_is_followed(judged, fault, rpm):
    assert judged(sweep(10, 1500, 1800, fault=fault), rpm=rpm, bearing="6205").fault == fault


@pytest.mark.parametrize("fault", FAULTS[:2])
def test_a_shaft_at_60_rpm_is_judged_by_listening_longer(judged, fault):
    slow = sound(60, rpm=60, fault=fault, severity=10)
    assert judged(slow, rpm=60, bearing="6205").fault == fault
    with pytest.raises(InputError, match="Record 60 s or more"):
        judged(sound(5, rpm=60), rpm=60, bearing="6205")
    assert "too slow" in judged(sound(5, rpm=30), rpm=30, bearing="6205").reason
    assert "too fast" in judged(sound(2), rpm=20_000, bearing="6205").reason


@pytest.mark.parametrize(
    ("order", "beat", "fault"),
    [(3.053, 0, "outer_race"), (4.947, 1, "inner_race"), (3.988, 0.382, "ball")]
    + [(whole, 0, None) for whole in (1, 3, 4, 5)],
)
def test_an_eight_ball_bearing_is_told_from_its_shaft(judged, order, beat, fault):
    found = judged(sound(10) + knocks(10, 29.5 * order, 29.5 * beat), rpm=1790, bearing=EIGHT_BALLS)
    assert (found.fault, found.verdict) == (fault, "damage" if fault else "no_sign")


def test_a_five_vane_pump_far_under_its_nameplate_is_not_an_outer_race(judged):
    found = judged(sound(10, rpm=1270) + knocks(10, 5 * 1270 / 60), rpm=1770, bearing="6205")
    assert (found.verdict, found.rpm) == ("no_sign", pytest.approx(1270, rel=0.01))
    assert "not the given one" in found.reason


def test_other_orders_are_no_fault_and_hide_none(judged):
    gear, machine = knocks(10, 29.5 * 3.6), {"rpm": 1770, "bearing": "6205"}
    assert judged(sound(10) + gear, **machine).fault == "outer_race"
    assert judged(sound(10) + gear, **machine, other_orders=[3.6]).verdict == "no_sign"
    faulty = sound(10, fault="inner_race") + gear
    assert judged(faulty, **machine, other_orders=[3.6]).fault == "inner_race"


def test_without_a_bearing_knocking_is_reported_with_its_order(judged):
    faulty = sound(10, fault="outer_race")
    assert "3.59 times" in judged(faulty, rpm=1770).reason.replace("3.58", "3.59")
    found = judged(faulty)
    assert (found.verdict, found.fault, found.rpm) == ("damage", None, None)
    assert "at 105." in found.reason
    assert judged(hiss(10, 0.1)).verdict == "no_sign"


@pytest.mark.parametrize("fault", FAULTS[:2])
def test_the_ball_count_alone_names_a_race(judged, fault):
    assert judged(sound(10, fault=fault), rpm=1770, bearing={"elements": 9}).fault == fault


def test_bearings_are_named_and_both_are_where_their_lines_agree(judged):
    motor, fan = {"name": "motor", "size": "6205"}, {"name": "fan", "ratio": 0.66} | EIGHT_BALLS
    found = judged(sound(10) + knocks(10, 29.5 * 0.66 * 3.053), rpm=1770, bearing=[motor, fan])
    assert (found.fault, found.excerpt.found.position) == ("outer_race", "fan")
    twins = [motor, {"name": "pump", "size": "6206"}]
    found = judged(sound(10, fault="outer_race"), rpm=1770, bearing=twins)
    assert (found.fault, found.excerpt.found.position) == ("outer_race", "motor or pump")


def test_damage_in_the_second_half_counts_and_one_passing_knock_does_not(judged):
    machine, faulty = {"rpm": 1770, "bearing": "6205"}, sound(10, fault="outer_race")
    assert judged(np.vstack([sound(10), faulty]), **machine).fault == "outer_race"
    found = judged(np.vstack([sound(60), faulty[:5]]), **machine)
    assert (found.verdict, "1 of its 13" in found.reason) == ("no_sign", True)


def test_ten_minutes_take_no_more_memory_than_one(tmp_path):
    peaks = []
    for minutes in (1, 10):
        samples = np.tile(sound(60, fault="ball").ravel(), minutes)
        soundfile.write(tmp_path / "a.wav", samples, RATE_HZ)
        tracemalloc.start()
        inspect(tmp_path / "a.wav", rpm=1770, bearing="6205")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@given(
    st.none() | st.floats(1, 200_000) | st.tuples(st.floats(1, 3000), st.floats(3000, 200_000)),
    st.sampled_from([(), "6205", {"elements": 3}, {"elements": 200, "ratio": 0.01}]),
    st.sampled_from([4000, 8000, 44_100]),
    st.integers(1, 4),
)
def test_any_machine_gives_a_verdict_or_says_why_not(
    tmp_path_factory, rpm, bearing, rate_hz, length_s
):
    path = tmp_path_factory.mktemp("sound") / "a.wav"
    soundfile.write(path, np.resize(sound(10, fault="inner_race"), length_s * rate_hz), rate_hz)
    try:
        said = inspect(path, rpm=rpm, bearing=bearing).reason
    except InputError as error:
        said = str(error)
    assert said.endswith(".")
