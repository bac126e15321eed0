"""Running, stopped, and sensors that disagree about it, on simulated sound."""

import numpy as np
import pytest

from plugins.simulator.heat import housing_frame
from rigs.bench import BEARING, MICROPHONE, SPEED, learned, quick
from rigs.sounds import TIME_S, hiss, sound

CAMERA = {"thermal": {"source": "cam", "period_s": 1, "settle_s": 0}}
HUM = np.sin(2 * np.pi * 50 * TIME_S) + 0.5 * np.sin(2 * np.pi * 150 * TIME_S)


def hall(count, level, seed=0):
    """Rumble, which falls off faster than the machine's own."""
    spectra = np.fft.rfft(hiss(count, 1, seed)) / (1 + (np.arange(10_001) / 400) ** 2)
    noise = np.fft.irfft(spectra)
    return level * noise / noise.std()


def run_both(bench, seconds, **heat):
    frame = housing_frame(np.random.default_rng(0), **heat)
    for second in seconds:
        bench.hear([second]).call("see", frame)
    return bench


def test_a_stop_is_neither_learned_nor_judged():
    bench = quick().hear(sound(20)).hear(sound(15, rpm=0))
    assert bench.status.state == "stopped"
    assert bench.status.baselines["acoustic"].progress == pytest.approx(20 / 30)
    assert bench.hear(sound(20)).hear(sound(15, rpm=0)).status.state == "stopped"
    assert (bench.diagnoses[-1].running, bench.diagnoses[-1].values.get("anomaly")) == (False, None)
    assert bench.hear(sound(4)).status.state == "ok"
    assert not bench.alerts


def test_a_daemon_that_starts_while_the_machine_stands_waits_for_it():
    hum = 0.001 * np.sin(2 * np.pi * 100 * TIME_S)
    bench = quick().hear(sound(40, rpm=0) + hum)
    assert (bench.status.state, bench.status.baselines["acoustic"].progress) == ("stopped", 0)
    assert bench.hear(sound(60)).status.state == "ok"
    assert not bench.alerts


def test_a_racket_during_learning_does_not_make_the_machine_seem_stopped():
    racket = 20 * sound(16, rpm=2900, fault="ball")
    bench = quick(learn_s=120).hear(sound(20)).hear(racket).hear(sound(90))
    assert bench.status.state == "ok"


def test_noises_in_the_night_do_not_add_up_to_a_warning():
    bench = learned().hear(sound(15, rpm=0))
    for _ in range(6):
        bench.hear(hiss(5, 0.01)).hear(sound(5, rpm=0))
    assert bench.status.state == "stopped"


def test_a_speed_that_expires_is_a_sensor_alert_and_no_stop():
    bench = learned(speed={"topic": "plc/speed", "expire_s": 60})
    bench.call("speed", 0, False)
    bench.wait(61)
    assert bench.hear(sound(4)).status.state == "ok"
    assert [(it.sensor, it.state) for it in bench.alerts] == [("speed", "failed")]


def test_a_speed_that_never_arrives_is_a_sensor_alert():
    bench = quick(**SPEED)
    bench.wait(301)
    assert bench.told("sensor") == [("failed", None)]


def test_a_loud_room_that_was_learned_before_the_first_start_is_forgotten():
    bench = quick(learn_s=40).hear(room := hiss(25, 0.003))
    assert bench.status.state == "learning"
    assert bench.hear(3 * sound(60)).status.state == "ok"
    assert bench.hear(room).status.state == "stopped"
    assert not bench.alerts


def test_nothing_discards_a_finished_baseline_unasked():
    bench = quick().hear(hall(40, 0.005))
    assert "nothing that turns" in bench.status.baselines["acoustic"].notes[0]
    bench.hear(hall(60, 0.005) + hiss(60, 0.03) + 0.06 * np.sin(2 * np.pi * 3111 * TIME_S))
    assert bench.status.state == "alarm"
    assert "If the machine stood then, run `baseline reset`" in bench.alerts[0].message


def test_a_pulled_cable_is_a_sensor_alert_and_no_stop():
    bench = learned().hear(hiss(10, 10 ** (-76 / 20)) + 1e-4 * HUM)
    assert bench.status.state == "unknown"
    assert [(it.sensor, it.state) for it in bench.alerts] == [("acoustic", "failed")]
    assert bench.hear(sound(10)).status.state == "ok"


def test_the_hiss_of_a_contact_pickup_on_a_standing_machine_is_a_stop():
    bench = learned(acoustic=MICROPHONE | {"pickup": "contact"}).hear(hiss(10, 10 ** (-76 / 20)))
    assert (bench.status.state, bench.alerts) == ("stopped", [])


def test_a_muffled_microphone_is_found_out_by_the_speed_signal():
    bench = quick(**SPEED)
    bench.call("speed", 1770, True)
    bench.hear(sound(30)).hear(sound(20) / 56)
    assert bench.status.state == "unknown"
    assert "though the speed signal says" in bench.alerts[0].message


def test_a_stop_that_only_the_sound_reports_hides_no_heat():
    bench = run_both(quick(**CAMERA), sound(90))
    assert bench.status.state == "ok"
    assert run_both(bench, sound(10) / 56).status.state == "stopped"
    run_both(bench, sound(20) / 56, rise_k=48)
    assert (bench.told(), bench.told("sensor")) == ([("warning", None)], [("failed", None)])


def test_an_unusually_long_stop_gives_one_notice():
    bench = quick(learn_s=600, acoustic=MICROPHONE | {"hop_s": 60}).hear(sound(12))
    for _ in range(4 * 24):
        bench.hear(sound(60, rpm=0))
    assert (bench.status.state, bench.alerts) == ("stopped", [])
    assert ["stopped for 3 days" in it.message for it in bench.notices] == [True]


@pytest.mark.parametrize("learn_s", [30, 86_400])
def test_a_speed_of_nought_beside_a_running_faulty_machine_is_said_and_overruled(learn_s):
    bench = quick(learn_s=learn_s, **BEARING, **SPEED)
    bench.call("speed", 1770, True)
    bench.hear(sound(30)).call("speed", 0, False)
    bench.hear(sound(60, fault="outer_race"))
    assert [(it.sensor, it.state) for it in bench.alerts] == [("speed", "failed"), (None, "alarm")]
    assert bench.status.faults == ("outer_race",)


def test_a_loud_hall_does_not_belie_a_speed_of_nought_before_the_first_start():
    bench = quick(**SPEED)
    bench.call("speed", 0, False)
    assert (bench.hear(hall(60, 0.02)).status.state, bench.alerts) == ("stopped", [])


@pytest.mark.parametrize("learned_stop", [0, 20])
def test_in_a_loud_hall_a_stop_neither_warns_nor_ends_an_alarm(learned_stop):
    def heard(count, seed, **machine):
        return sound(count, **machine) + hall(count, 0.009, seed)

    bench = quick(learn_s=60, **BEARING).hear(heard(20, 0)).hear(heard(learned_stop or 1, 1, rpm=0))
    bench.hear(heard(60, 2)).hear(heard(60, 3, rpm=0)).hear(heard(20, 4))
    assert not bench.alerts
    bench.hear(heard(30, 5, fault="outer_race")).hear(heard(120, 6, rpm=0))
    assert bench.told() == [("alarm", "outer_race")]
    assert bench.hear(heard(60, 7)).status.state == "ok"


def test_only_healthy_running_at_the_speed_where_it_showed_ends_a_finding():
    bench = quick(learn_s=60, bearing="6205", **SPEED)
    for rpm, options in (900, {}), (1770, {}), (1770, {"fault": "ball"}), (900, {}), (900, {}):
        bench.call("speed", rpm, True)
        bench.hear(sound(30, rpm=rpm, **options))
    assert bench.status.state == "alarm"
    bench.call("speed", 1770, True)
    assert bench.hear(sound(40)).status.state == "ok"


def test_the_nameplate_is_the_speed_in_use():
    assert learned(rpm=1770).diagnoses[-1].rpm == 1770


def test_automatic_gain_at_a_stop_is_named_and_is_no_machine_alert():
    bench = learned().hear(hiss(60, sound(30).std()))
    assert [(it.kind, "automatic gain" in it.message) for it in bench.alerts] == [("sensor", True)]


def test_an_old_value_does_not_revive_an_expired_speed():
    bench = learned(speed={"topic": "plc/speed", "expire_s": 60})
    bench.wait(61)
    bench.restart()
    bench.call("speed", 1770, True, old=True)
    bench.wait(61)
    bench.call("speed", 1770, True)
    assert bench.told("sensor") == [("failed", None), ("ok", None)]
