"""Baselines, lines, stops and the ambient microphone, on simulated sound."""

from functools import cache

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.records import RATE_HZ, Prediction
from plugins.simulator.sound import BearingSound
from rigs.bench import MICROPHONE, Bench

BEARING = {"rpm": 1770, "bearing": "6205"}
SPEED = {"speed": {"topic": "plc/speed"}}
TIME_S = np.arange(RATE_HZ) / RATE_HZ


@cache
def sound(count, rpm=1770, seed=0, **options):
    source = BearingSound(RATE_HZ, count + seed)
    return np.array([source.render(RATE_HZ, rpm=rpm, **options) for _ in range(count)])


def hiss(count, level, seed=0):
    return level * np.random.default_rng(seed).standard_normal((count, RATE_HZ), np.float32)


def knocks(count, rate_hz):
    """Impacts that ring at 3.4 kHz, locked to one rate."""
    time_s = np.arange(count * RATE_HZ) / RATE_HZ
    since_s = time_s % (1 / rate_hz)
    ringing = 0.15 * np.exp(-since_s / 0.0008) * np.sin(2 * np.pi * 3400 * since_s)
    return ringing.reshape(count, -1)


def new(**keys):
    return Bench(**{"learn_s": 30, "raise_s": 10, "clear_s": 20} | keys)


def learned(**keys):
    bench = new(**keys).hear(sound(30))
    assert bench.status.state == "ok"
    return bench


class Says:
    def __init__(self, label, objection=None):
        self.label, self.objection = label, objection

    def mismatch(self, data):
        return self.objection

    def predict(self, data):
        assert self.objection is None
        return Prediction(self.label, 0.9, True, {})


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize("nameplate", [1720, 1820])
def test_a_grown_line_gives_one_alarm_that_names_it(fault, nameplate):
    bench = learned(rpm=nameplate, bearing=["6305", "6205"] if fault == "inner_race" else "6205")
    assert bench.hear(sound(20, fault=fault)).told() == [("alarm", fault)]


def test_a_line_that_was_always_there_is_a_note_and_names_nothing():
    bench = new(**BEARING).hear(sound(30, fault="outer_race"), clipped=0.01)
    notes = " ".join(bench.status.baselines["acoustic"].notes)
    assert "outer race line already stood" in notes
    assert "clipped" in notes
    assert bench.hear(3 * sound(20, fault="outer_race")).told() == [("warning", None)]


@pytest.mark.parametrize("nameplate", [1770, 1800])
def test_a_knock_at_each_turn_is_not_taken_for_the_line_near_its_harmonic(nameplate):
    bench = learned(rpm=nameplate, bearing="6203")  # 3.05 and 4.95 times the shaft's speed
    assert bench.hear(sound(20) + knocks(20, 29.5)).told() == [("warning", None)]
    assert bench.diagnoses[-1].values["line_growth_db"]["outer_race"] > 10


def test_a_buzz_at_twice_the_mains_frequency_names_nothing():
    bench = learned(rpm=1700, bearing="6205")
    assert bench.hear(sound(20) + knocks(20, 100)).told() == [("warning", None)]


def test_a_beat_at_the_cage_rate_is_named_only_when_the_room_does_not_share_it():
    beating = sound(20) + 2 * knocks(20, 11.75)
    assert learned(**BEARING).hear(beating).told() == [("warning", None)]
    bench = new(**BEARING, ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    assert bench.hear(beating, hiss(20, 0.002)).told() == [("alarm", "cage")]


def test_a_neighbours_bad_bearing_is_not_ours():
    bench = new(**BEARING, ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    neighbour = knocks(20, 105.7)
    assert not bench.hear(sound(20) + neighbour, hiss(20, 0.002) + neighbour).alerts
    faulty = sound(20, fault="outer_race")
    assert bench.hear(faulty, 0.25 * faulty).told() == [("alarm", "outer_race")]


def test_an_ambient_microphone_that_gave_nothing_while_learning_still_helps():
    bench = learned(ambient={"source": "room"})
    assert not bench.hear(sound(20) + hiss(20, 0.02), hiss(20, 0.02)).alerts


def test_a_neighbour_that_falls_silent_is_no_change():
    bench = new(ambient={"source": "room"}).hear(sound(30) + hiss(30, 0.01), hiss(30, 0.01))
    assert bench.hear(sound(20), hiss(20, 0.001)).status.state == "ok"
    assert bench.diagnoses[-1].values["masked"]


def test_noise_that_hides_a_fault_does_not_end_its_warning():
    bench = new(ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    bench.hear(sound(20, fault="ball"), hiss(20, 0.002))
    bench.hear(sound(40, fault="ball") + hiss(40, 0.2), hiss(40, 0.2))
    assert bench.told() == [("warning", None)]
    assert bench.status.sensors["acoustic"].health == "degraded"


def test_a_stop_is_neither_learned_nor_judged():
    bench = new().hear(sound(20)).hear(sound(15, rpm=0))
    assert bench.status.state == "stopped"
    assert bench.status.baselines["acoustic"].progress == pytest.approx(20 / 30)
    assert bench.hear(sound(20)).hear(sound(15, rpm=0)).status.state == "stopped"
    assert (bench.diagnoses[-1].running, bench.diagnoses[-1].values.get("anomaly")) == (False, None)
    assert bench.hear(sound(4)).status.state == "ok"
    assert not bench.alerts


def test_a_daemon_that_starts_while_the_machine_stands_waits_for_it():
    hum = 0.001 * np.sin(2 * np.pi * 100 * TIME_S)
    bench = new().hear(sound(40, rpm=0) + hum)
    assert (bench.status.state, bench.status.baselines["acoustic"].progress) == ("stopped", 0)
    assert bench.hear(sound(60)).status.state == "ok"
    assert not bench.alerts


@pytest.mark.parametrize(("gain", "tone"), [(3, 0), (10, 0.002)])
def test_a_loud_room_that_was_learned_before_the_first_start_is_forgotten(gain, tone):
    room = hiss(25, 0.003) + tone * np.sin(2 * np.pi * 437 * TIME_S)
    bench = new(learn_s=40).hear(room)
    assert bench.status.state == "learning"
    assert bench.hear(gain * sound(60)).status.state == "ok"
    assert bench.hear(room).status.state == "stopped"
    assert not bench.alerts


def test_a_baseline_of_the_room_alone_gives_way_at_the_first_start_but_not_to_a_fault():
    bench = new().hear(hiss(40, 0.003))
    assert "nothing that turns" in bench.status.baselines["acoustic"].notes[0]
    assert bench.hear(5 * sound(60)).status.state == "ok"
    assert bench.hear(hiss(10, 0.003)).status.state == "stopped"
    assert not bench.alerts
    bench = new().hear(hiss(40, 0.003)).hear(hiss(20, 0.003) + 5 * knocks(20, 105.7))
    assert bench.told() == [("warning", None)]


def test_a_racket_during_learning_does_not_make_the_machine_seem_stopped():
    racket = 20 * sound(16, rpm=2900, fault="ball")
    bench = new(learn_s=120).hear(sound(20)).hear(racket).hear(sound(90))
    assert bench.status.state == "ok"


def test_a_quiet_new_speed_is_a_change_and_not_a_stop():
    assert learned().hear(sound(20, rpm=450)).told() == [("warning", None)]


def test_noises_in_the_night_do_not_add_up_to_a_warning():
    bench = learned().hear(sound(15, rpm=0))
    for _ in range(6):
        bench.hear(hiss(5, 0.05)).hear(sound(5, rpm=0))
    assert bench.status.state == "stopped"


def test_a_machine_that_starts_up_faulty_is_reported():
    bench = learned(**BEARING).hear(sound(15, rpm=0)).hear(sound(40, fault="ball"))
    assert bench.told() == [("alarm", "ball")]


def test_the_speed_topic_overrides_the_sound_and_moves_the_lines():
    bench = new(bearing="6205", **SPEED)
    bench.call("speed", 0, False)
    assert bench.hear(sound(4)).status.state == "stopped"
    bench.call("speed", 1770, True)
    bench.hear(sound(30)).call("speed", 1200, True)
    assert bench.hear(sound(20, rpm=1200, fault="inner_race")).told() == [("alarm", "inner_race")]
    assert bench.diagnoses[-1].rpm == 1200


def test_a_line_that_was_always_there_has_not_grown_at_another_speed():
    bench = new(bearing="6205", **SPEED)
    bench.call("speed", 1770, True)
    bench.hear(sound(30, fault="outer_race")).call("speed", 1200, True)
    assert bench.hear(sound(20, rpm=1200, fault="outer_race")).told() == [("warning", None)]


def test_a_speed_that_expires_is_a_sensor_alert_and_no_stop():
    bench = learned(speed={"topic": "plc/speed", "expire_s": 60})
    bench.call("speed", 0, False)
    bench.wait(61)
    assert bench.hear(sound(4)).status.state == "ok"
    assert [(it.sensor, it.state) for it in bench.alerts] == [("speed", "failed")]


def test_a_speed_that_never_arrives_is_a_sensor_alert():
    bench = new(**SPEED)
    bench.wait(301)
    assert bench.told("sensor") == [("failed", None)]


def test_learning_goes_on_after_a_restart_with_another_hop():
    bench = new().hear(sound(20))
    bench.restart(acoustic=MICROPHONE | {"hop_s": 0.5})
    assert bench.hear(sound(19)).status.state == "learning"
    assert bench.hear(sound(40)).status.state == "ok"
    assert bench.hear(sound(20, fault="ball")).told() == [("warning", None)]


def test_nothing_is_learned_while_a_finding_is_active():
    bench = new(models={"acoustic": Says("ball")}).hear(sound(40))
    assert bench.told() == [("alarm", "ball")]
    assert bench.status.baselines["acoustic"].progress < 0.3


def test_a_finished_baseline_never_moves_and_asks_for_no_writes():
    bench = learned()
    before = bench.monitor.export_baselines()["acoustic"]
    bench.hear(1.05 * sound(40))
    assert not bench.call("tick").save_baselines
    np.testing.assert_equal(bench.monitor.export_baselines()["acoustic"], before)


def test_accept_adds_a_mode_and_keeps_the_old_one():
    bench = learned().hear(sound(20, rpm=1200))
    assert bench.call("accept_baseline", force=False).save_baselines
    bench.restart()
    bench.hear(sound(40, rpm=1200)).hear(sound(20))
    assert bench.told() == [("warning", None), ("ok", None)]
    assert bench.status.baselines["acoustic"].modes == 2
    assert bench.hear(sound(20, fault="ball")).status.state == "warning"


def test_accept_needs_force_for_a_named_fault_and_something_to_hear():
    bench = learned(**BEARING).hear(sound(20, fault="outer_race"))
    with pytest.raises(InputError, match="--force"):
        bench.call("accept_baseline", force=False)
    bench.hear(sound(15, rpm=0))
    with pytest.raises(InputError, match="no recent acoustic data"):
        bench.call("accept_baseline", force=True)
    bench.hear(sound(20, fault="outer_race")).call("accept_baseline", force=True)
    assert bench.hear(sound(40, fault="outer_race")).status.state == "ok"


def test_reset_ends_the_finding_and_learns_again():
    bench = learned().hear(sound(20, rpm=1200))
    bench.call("ack", "ann")
    assert (bench.status.state, bench.status.acknowledged_by) == ("warning", "ann")
    bench.call("reset_baseline")
    assert (bench.status.state, bench.status.acknowledged_by) == ("learning", None)
    assert bench.hear(sound(40, rpm=1200)).status.state == "ok"


def test_another_channel_is_learned_anew_and_the_first_comes_back():
    bench = learned()
    bench.restart(acoustic=MICROPHONE | {"channel": 2})
    assert bench.hear(sound(20, rpm=1200)).status.state == "learning"
    bench.restart(acoustic=MICROPHONE)
    assert bench.hear(sound(20)).status.state == "ok"
    assert not bench.alerts


def test_a_lower_sample_rate_is_learned_anew_and_the_first_comes_back():
    bench = learned().hear(sound(4), source_rate_hz=8000)
    assert "became sound up to 4000 Hz" in bench.status.baselines["acoustic"].notes[-1]
    assert bench.hear(sound(4), source_rate_hz=48_000).status.state == "ok"


def test_a_bearing_that_is_configured_later_needs_no_new_baseline():
    bench = new().hear(sound(30, fault="outer_race"))
    bench.restart(**BEARING)
    assert bench.hear(sound(20, fault="outer_race")).status.state == "ok"
    assert bench.hear(sound(20, fault="inner_race")).told() == [("alarm", "inner_race")]


@pytest.mark.parametrize(
    "change",
    [
        {"acoustic": MICROPHONE | {"source": "other"}},
        {"acoustic": None, "thermal": {"source": "cam"}},
    ],
)
def test_a_finding_outlasts_its_sensor_and_says_how_to_end_it(change):
    bench = learned(**BEARING).hear(sound(20, fault="ball"))
    bench.restart(**change)
    assert bench.status.faults == ("ball",)
    assert "baseline reset" in bench.status.reason
    bench.call("reset_baseline")
    assert [state for state, _ in bench.told()] == ["alarm", "unknown"]


def test_the_baseline_ends_the_finding_of_a_model_that_was_removed():
    model = Says("healthy")
    bench = learned(models={"acoustic": model})
    model.label = "ball"
    bench.hear(sound(20)).models.clear()
    bench.restart()
    assert bench.hear(sound(19)).status.state == "alarm"
    assert bench.hear(sound(4)).status.state == "ok"


def test_a_model_that_does_not_suit_is_refused_with_its_reason():
    bench = learned(models={"acoustic": Says("ball", "the rate is too low")})
    assert bench.status.sensors["acoustic"].health == "degraded"
    assert "the rate is too low" in bench.status.reason


def test_levels_and_the_view():
    bench = learned(**BEARING).hear([np.sin(2 * np.pi * 1000 * TIME_S)], full_scale_pa=2**0.5)
    assert bench.diagnoses[-1].values["level_dbfs"] == pytest.approx(-3.01, abs=0.01)
    assert bench.diagnoses[-1].values["level_db_spl"] == pytest.approx(94, abs=0.03)
    view = bench.monitor.spectrum_view()
    assert view.bands_hz[view.levels_db.argmax()] == pytest.approx(1000, rel=0.05)
    assert view.lines_hz["outer_race"] == pytest.approx(105.7, abs=0.1)
