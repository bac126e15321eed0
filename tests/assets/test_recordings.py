"""The alarms on real recordings and simulated days, all with the default thresholds."""

import copy

import numpy as np
import pytest

from monitor.acoustic.training import train
from monitor.records import RATE_HZ
from rigs import alarm_trials as trials
from rigs.bench import Bench


@pytest.mark.parametrize("seed", [0, 1])
def test_passing_noises_neither_alert_nor_blunt_the_baseline(data, seed):
    first = trials.passing_noises(data, seed).alerts[0]
    assert trials.FAULT_APPEARS_S < first.at.time_s <= 820


def test_the_ambient_microphone_explains_new_noise_but_not_the_fault_under_it(data):
    for kind, clips in trials.interference(data).items():
        bench = trials.new_noise(data, clips, 0, ambient=True, end_s=700, **trials.IMS)
        assert bench.alerts[0].at.time_s > trials.FAULT_APPEARS_S, kind
        assert bench.told() == [("alarm", "outer_race")], kind


def test_without_an_ambient_microphone_new_noise_names_no_fault(data):
    for kind, clips in trials.interference(data).items():
        bench = trials.new_noise(data, clips, 0, ambient=False, **trials.IMS)
        assert not bench.named, kind


def test_changes_of_speed_are_calm_and_every_fault_at_the_healthy_level_is_not(data):
    bench, healthy = trials.learned_speeds(data), trials.recordings(data, "healthy")
    for seconds in (*healthy, healthy[0]):
        assert bench.hear(trials.looped(seconds[9:], 60)).status.state == "ok"
    assert not bench.alerts
    assert bench.status.baselines["acoustic"].modes == 3
    for label in trials.fault_labels(data):
        for faulty, usual in zip(trials.recordings(data, label), healthy, strict=True):
            sound = trials.looped(trials.at_level(faulty, trials.rms(usual)), 60)
            assert copy.deepcopy(bench).hear(sound).status.damage.stage, label


def test_the_quietest_real_speed_is_not_a_stop_but_a_real_stop_is(data):
    slow, _, fast = trials.recordings(data, "healthy")
    assert all(it.running for it in Bench(learn_s=13).hear(fast).hear(slow).diagnoses)
    recording = trials.run_to_failure(data)
    stop = trials.looped(recording[-2:], 30)
    assert Bench(learn_s=30).hear(recording[:40]).hear(stop).status.state == "stopped"
    bench = Bench(learn_s=60).hear(stop).hear(recording[:150]).hear(stop)
    assert (bench.status.state, bench.alerts) == ("stopped", [])


def test_lines_name_both_races_on_another_rig(data):
    results = trials.other_rig(data)
    assert len(results) == 18
    assert [bench.told() for _, bench in results] == [[("alarm", label)] for label, _ in results]


def test_real_video_of_a_motor_is_calm_when_healthy_and_shows_most_faults(data):
    states = {label: bench.status.state for label, bench in trials.motor_video(data).items()}
    assert states.pop("healthy") == "ok"
    assert list(states.values()).count("warning") >= 7


def test_a_model_names_every_fault_under_interference_and_lets_healthy_be(data):
    model, random = train(trials.early_examples(data)), np.random.default_rng(0)
    clips = [clip for kind in trials.interference(data).values() for clip in kind]
    for label in trials.fault_labels(data):
        for seconds in trials.recordings(data, label):
            bench = trials.with_model(model, seconds, trials.steady_noise(clips, 120, 1, random))
            assert [it for it in bench.told() if it[0] == "alarm"] == [("alarm", label)]
    for seconds in trials.recordings(data, "healthy"):
        white = random.standard_normal((120, RATE_HZ), np.float32)
        for noise in (white, trials.steady_noise(clips, 120, 1, random)):
            assert not trials.with_model(model, seconds, noise).alerts


def test_a_simulated_day_is_calm_and_a_day_of_wear_is_one_alarm():
    plant = trials.Plant(0, hop_s=60, period_s=120, learn_s=6 * 3600)
    plant.learn()
    plant.shifts(trials.DAY_S)
    assert not plant.bench.alerts
    assert plant.wrong_s < 0.01 * trials.DAY_S
    plant.wear_out()
    assert plant.bench.told() == [("alarm", "outer_race")]


def test_an_alarm_outlasts_a_dead_sensor_a_stop_and_a_restart(data):
    recording = trials.run_to_failure(data)
    bench = Bench(learn_s=60, clear_s=60, **trials.IMS).hear(recording[:60])
    bench.hear(recording[600:680]).call("sensor_health", "acoustic", "failed", "unplugged")
    bench.wait(3600)
    assert bench.status.state == "alarm"
    bench.call("sensor_health", "acoustic", "ok", "")
    bench.hear(trials.looped(recording[-2:], 100))
    assert (bench.status.state, bench.diagnoses[-1].running) == ("alarm", False)
    since_wall_s = bench.status.since_wall_s
    bench.restart()
    assert (bench.status.state, bench.status.since_wall_s) == ("alarm", since_wall_s)
    bench.hear(recording[600:660])
    assert [it.kind for it in bench.alerts] == ["machine", "sensor", "sensor"]
