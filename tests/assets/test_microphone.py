"""A microphone's baseline through restarts, commands and new configs, on simulated sound."""

import numpy as np
import pytest

from rigs.bench import BEARING, MICROPHONE, Says, learned, quick
from rigs.sounds import sound


def test_learning_goes_on_after_a_restart_with_another_hop():
    bench = quick().hear(sound(20))
    bench.restart(acoustic=MICROPHONE | {"hop_s": 0.5})
    assert bench.hear(sound(19)).status.state == "learning"
    assert bench.hear(sound(40)).status.state == "ok"
    assert bench.hear(sound(60, fault="ball")).status.damage.stage >= 2


def test_nothing_is_learned_while_a_finding_is_active():
    bench = quick(models={"acoustic": Says("ball")}).hear(sound(40))
    assert bench.told() == [("alarm", "ball")]
    assert bench.status.baselines["acoustic"].progress < 0.3


def test_a_finished_baseline_never_moves_and_asks_for_no_writes():
    bench = learned()
    before = bench.monitor.export_baselines()["acoustic"]
    bench.hear(1.05 * sound(40))
    assert not bench.call("tick").save_baselines
    np.testing.assert_equal(bench.monitor.export_baselines()["acoustic"], before)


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


def test_clipping_while_learning_is_a_note():
    assert "clipped" in quick().hear(sound(30), clipped=0.01).status.baselines["acoustic"].notes[0]


def test_accept_adds_a_way_of_running_and_keeps_the_old_one():
    bench = learned().hear(2.5 * sound(30))
    assert bench.call("accept_baseline", force=False).save_baselines
    bench.restart()
    bench.hear(2.5 * sound(40)).hear(sound(40))
    assert (bench.told(), bench.status.damage.stage) == ([("warning", None), ("ok", None)], 0)
    assert bench.status.baselines["acoustic"].modes == 2
    assert bench.hear(2.5 * sound(30, fault="ball")).status.damage.stage >= 2


def test_reset_ends_the_finding_and_learns_again():
    bench = learned().hear(2.5 * sound(30))
    bench.call("ack", "ann")
    assert (bench.status.state, bench.status.acknowledged_by) == ("warning", "ann")
    bench.call("reset_baseline")
    assert (bench.status.state, bench.status.acknowledged_by) == ("learning", None)
    assert bench.hear(2.5 * sound(40)).status.state == "ok"


def test_unfamiliar_input_counts_neither_way_and_degrades_the_sensor():
    model = Says("ball")
    bench = quick(models={"acoustic": model})
    for model.familiar, count in (True, 7), (False, 3):
        assert not bench.hear(sound(count)).alerts
    for model.familiar, count in (True, 1), (False, 60):
        assert bench.hear(sound(count)).status.state == "alarm"
    assert "unfamiliar" in bench.status.sensors["acoustic"].reason
    model.familiar = True
    assert bench.hear(sound(5)).status.sensors["acoustic"].health == "ok"


def test_the_stray_verdicts_of_a_lost_model_never_add_up():
    model = Says("ball")
    bench = quick(models={"acoustic": model})
    for model.familiar, count in [(False, 20), (True, 1)] * 30:
        bench.hear(sound(count))
    assert not bench.named


@pytest.mark.parametrize(
    ("healthy_probability", "share", "alarms"),
    [(0.05, 1 / 3, True), (0.45, 1 / 3, False), (0.45, 1, True)],
)
def test_a_fault_that_a_model_names_by_a_narrow_margin_must_show_most_of_the_time(
    healthy_probability, share, alarms
):
    bench = quick(models={"acoustic": (model := Says("ball"))})
    model.probabilities = {"healthy": healthy_probability}
    for number, second in enumerate(sound(90)):
        model.label = "ball" if number % 6 < 6 * share else "healthy"
        bench.hear([second])
    assert bench.told() == [("alarm", "ball")] * alarms


def test_a_model_that_does_not_suit_says_so_once_with_the_remedy():
    bench = learned(models={"acoustic": Says("ball", "the rate is too low")})
    bench.restart()
    (alert,) = bench.hear(sound(20)).alerts
    assert (alert.kind, alert.state) == ("sensor", "degraded")
    assert "the rate is too low. Until it is replaced" in alert.message


def test_a_model_that_is_lost_during_its_alarm_gives_the_way_out():
    bench = quick(models={"acoustic": (model := Says("ball"))}).hear(sound(20))
    model.familiar = False
    assert ["baseline reset" in it.message for it in bench.hear(sound(60)).alerts[1:]] == [True]


def test_restarts_more_often_than_raise_s_hide_no_fault():
    bench = learned(**BEARING)
    for number in range(5):
        bench.hear(sound(4, fault="outer_race")).restart(location=f"Hall {number}")
    assert bench.told() == [("alarm", "outer_race")]


@pytest.mark.parametrize(
    ("command", "words"),
    [("reset_baseline", "was reset at 2027-"), ("accept_baseline", "accepted")],
)
def test_the_end_of_a_mute_gives_the_real_reason_why_a_finding_ended(command, words):
    bench = learned().hear(2.5 * sound(30))
    bench.call("mute", 3600)
    bench.call(command)
    bench.hear(2.5 * sound(10)).call("unmute")
    assert words in bench.alerts[-1].message


@pytest.mark.parametrize(
    "slips",
    [
        [{"acoustic": MICROPHONE | {"channel": channel}} for channel in (2, 1, 3, 2, 1)],
        [{"baseline": {"learn_s": learn_s}} for learn_s in (10, 100)],
    ],
)
def test_undoing_a_slip_while_learning_undoes_its_effect(slips):
    bench = quick(learn_s=100).hear(sound(28))
    for slip in slips:
        bench.restart(**slip)
        bench.hear(sound(3))
    assert 0.31 <= bench.status.baselines["acoustic"].progress <= 0.34
