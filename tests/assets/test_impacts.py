"""Named faults and knocking in the daemon, on simulated sound."""

import numpy as np
import pytest

from monitor.errors import InputError
from rigs.bench import BEARING, MICROPHONE, SPEED, Bench, learned, quick
from rigs.sounds import TIME_S, hiss, knocks, sound, sweep


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize("nameplate", [1720, 1820])
def test_a_fault_gives_one_alarm_that_names_it(fault, nameplate):
    bench = learned(rpm=nameplate, bearing=["6305", "6205"] if fault == "inner_race" else "6205")
    assert bench.hear(sound(20, fault=fault)).told() == [("alarm", fault)]


def test_a_neighbours_bad_bearing_is_not_ours():
    bench = quick(**BEARING, ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    neighbour = knocks(20, 105.7)
    assert not bench.hear(sound(20) + neighbour, hiss(20, 0.002) + neighbour).alerts
    faulty = sound(20, fault="outer_race")
    assert bench.hear(faulty, 0.25 * faulty).told() == [("alarm", "outer_race")]


def test_a_machine_that_starts_up_faulty_is_reported():
    bench = learned(**BEARING).hear(sound(15, rpm=0)).hear(sound(40, fault="ball"))
    assert bench.told() == [("alarm", "ball")]


def test_the_speed_topic_overrides_the_sound_and_moves_the_lines():
    bench = quick(bearing="6205", **SPEED)
    bench.call("speed", 0, False)
    assert bench.hear(sound(4)).status.state == "stopped"
    bench.call("speed", 1770, True)
    bench.hear(sound(30)).call("speed", 1200, True)
    assert bench.hear(sound(20, rpm=1200, fault="inner_race")).told() == [("alarm", "inner_race")]
    assert bench.diagnoses[-1].rpm == 1200


def test_accept_needs_force_for_a_named_fault_and_something_to_hear():
    bench = learned(**BEARING).hear(sound(20, fault="outer_race"))
    with pytest.raises(InputError, match="--force"):
        bench.call("accept_baseline", force=False)
    bench.hear(sound(15, rpm=0))
    with pytest.raises(InputError, match="no recent acoustic data"):
        bench.call("accept_baseline", force=True)
    bench.hear(sound(20, fault="outer_race")).call("accept_baseline", force=True)
    assert bench.hear(sound(40, fault="outer_race")).status.state == "ok"


def test_levels_and_the_view():
    bench = learned(**BEARING).hear([np.sin(2 * np.pi * 1000 * TIME_S)], full_scale_pa=2**0.5)
    assert bench.diagnoses[-1].values["level_dbfs"] == pytest.approx(-3.01, abs=0.01)
    assert bench.diagnoses[-1].values["level_db_spl"] == pytest.approx(94, abs=0.03)
    view = bench.monitor.spectrum_view()
    assert view.bands_hz[view.levels_db.argmax()] == pytest.approx(1000, rel=0.05)
    assert next(it.hz for it in view.lines if it.fault == "outer_race") == pytest.approx(
        105.7, abs=0.1
    )


def test_damage_that_is_there_from_the_start_alarms_within_minutes_and_is_not_learned():
    motor = {"name": "motor, drive end", "size": "6205"}
    bench = Bench(raise_s=300, rpm=1770, bearing=[motor, "6308"])
    for _ in range(13):
        bench.hear(sound(20, fault="outer_race"))
    (alert,) = bench.alerts
    assert (alert.fault, alert.damage.position, alert.damage.stage) == (
        "outer_race",
        motor["name"],
        3,
    )
    assert "the outer race of motor, drive end" in alert.message
    progress = bench.status.baselines["acoustic"].progress
    assert (
        bench.hear(sound(20, fault="outer_race")).status.baselines["acoustic"].progress == progress
    )


@pytest.mark.parametrize("learn_s", [60, 86_400])
def test_a_machine_that_knocks_by_design_can_be_accepted_and_is_still_guarded(learn_s):
    bench = quick(learn_s=learn_s, acoustic=MICROPHONE | {"pickup": "contact"}, **BEARING)
    usual = sound(40) + knocks(40, 29.5 * 2.7)
    assert bench.hear(usual[:20]).told() == [("warning", None)]
    assert "knocks by design" in bench.alerts[0].message
    bench.call("accept_baseline")
    bench.restart()
    assert len(bench.hear(usual).hear(usual).alerts) == 2
    assert (
        bench.hear(sound(40, fault="inner_race") + knocks(40, 29.5 * 2.7)).named[0] == "inner_race"
    )


@pytest.mark.parametrize(
    ("keys", "rpm", "rate_hz"),
    [
        ({"rpm": 1800, "bearing": "6203"}, 1770, 29.5),
        ({"rpm": 1700, "bearing": "6205"}, 1770, 100),
        (BEARING, 1270, 5 * 1270 / 60),
        (BEARING | {"other_orders": [3.6]}, 1770, 3.6 * 29.5),
    ],
)
def test_the_shaft_the_mains_and_vanes_are_no_damage(keys, rpm, rate_hz):
    bench = quick(**keys).hear(sound(60, rpm=rpm) + knocks(60, rate_hz))
    assert (bench.status.state, bench.alerts) == ("ok", [])


def test_a_beat_at_the_cage_rate_is_named_only_when_the_room_does_not_share_it():
    beating = sound(30) + 2 * knocks(30, 11.75)
    bench = learned(**BEARING).hear(beating)
    assert (bool(bench.alerts), bench.named) == (True, [])
    bench = quick(**BEARING, ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    assert bench.hear(beating, hiss(30, 0.002)).told() == [("alarm", "cage")]


def test_a_bearing_that_is_configured_later_needs_no_new_baseline():
    bench = learned()
    bench.restart(**BEARING)
    assert bench.hear(sound(20, fault="inner_race")).told() == [("alarm", "inner_race")]
    assert bench.diagnoses[-1].values["line_growth_db"]["inner_race"] > 15


def test_a_fault_is_named_on_a_drive_whose_speed_sweeps_and_is_not_known():
    bench = quick(rpm=[900, 1800], bearing="6205")
    for ends in [(1500, 1800), (1800, 1500)]:
        bench.hear(sweep(10, *ends, fault="outer_race"))
    assert bench.named == ["outer_race"]


def test_a_shaft_at_60_rpm_is_named_by_listening_longer():
    bench = Bench(raise_s=120, rpm=60, bearing="6205")
    slow = 30 * sound(130, rpm=60, fault="outer_race", severity=10)
    assert bench.hear(slow).named == ["outer_race"]


def test_a_shallow_pattern_is_named_once_it_has_grown_over_its_baseline():
    faint = sound(60, fault="outer_race", severity=0.16)
    assert not quick(learn_s=86_400, **BEARING).hear(faint).alerts
    bench = learned(**BEARING).hear(faint)
    assert bench.named == ["outer_race"]
    assert "dB over the baseline" in bench.alerts[0].message
