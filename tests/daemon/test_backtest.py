"""One short run of each trial of the alarms benchmark, with default settings."""

import numpy as np
import pytest
import soundfile

from rigs import damage_trials as trials
from rigs.processes import cli
from rigs.sounds import sound


@pytest.mark.parametrize(
    ("machine", "fault", "log"),
    [("bearing-sound", "inner_race", True), ("bearing-speeds", None, False)],
)
def test_twelve_days_in_a_noisy_hall(data, tmp_path, machine, fault, log):
    trials.mix_plant(data, tmp_path, machine, fault, seed=1)
    run = trials.plant(tmp_path, machine, log=log)
    assert not trials.plant_misses(run, fault, log=log)
    assert {it["fault"] for it in run.alerts} - {None} == {fault} - {None}


@pytest.mark.parametrize("name", trials.LIVES)
def test_each_life_reaches_alarm_in_time_and_a_sound_one_is_let_be(data, tmp_path, name):
    run, life_s = trials.life(data, tmp_path, name)
    assert run.first_s(state="alarm") < life_s - 100
    assert name not in ("1_2", "3_1", "3_2") or run.first_s() >= 0.8 * life_s


def test_a_run_to_failure_is_named_early_and_becomes_urgent_late(data, tmp_path):
    run = trials.run_to_failure(data, tmp_path)
    assert 533 <= run.first_s() // 600 <= run.first_s(fault="outer_race") // 600 <= 560
    assert 690 < run.first_s(stage=4) // 600 < 975
    assert run.stages == sorted(run.stages)
    assert not run.sensor_alerts


@pytest.mark.parametrize("pickup", ["air", "contact"])
def test_a_bearing_that_is_bad_from_the_start_alarms_within_four_snapshots(data, tmp_path, pickup):
    run = trials.run_to_failure(data, tmp_path, start=720, stop=740, pickup=pickup)
    assert run.first_s(fault="outer_race") // 600 < 4


def test_seasons_drift_and_grease_are_no_damage_but_slow_wear_is(tmp_path):
    run = trials.year(tmp_path, days=100, wear_from_day=35)
    assert 35 < run.first_s() / trials.DAY_S <= 100
    assert run.alerts[0]["growth_db_per_day"] == pytest.approx(1 / 7, abs=0.1)


def test_a_rise_above_10_khz_is_caught_at_48_khz(tmp_path):
    assert 2 < trials.high_band(tmp_path, 48_000).first_s() / trials.DAY_S < 3


def test_each_file_is_a_snapshot_and_the_gaps_are_no_sensor_fault(tmp_path):
    seconds = np.vstack([sound(20), sound(8, fault="outer_race")])
    for number, snapshot in enumerate(seconds.reshape(14, -1)):
        soundfile.write(tmp_path / f"{number}.wav", snapshot, 20_000)
    (tmp_path / "speed.csv").write_text("time_s,rpm\n0,1770\n")
    (tmp_path / "a.toml").write_text("""
        [sources.logger]
        plugin = "replay"
        path = "."
        interval_s = 3600
        [assets.fan]
        bearing = "6205"
        acoustic.source = "logger"
        speed.log = "speed.csv"
    """)
    first, count, *_ = cli("backtest", "--config", tmp_path / "a.toml").stdout.splitlines()
    assert first.startswith(("10:00:0", "11:00:0", "12:00:0"))
    assert "outer race" in first
    assert count == "1 alert(s) and 0 notice(s)."


def test_a_dropout_costs_the_windows_that_it_costs_the_daemon(tmp_path):
    samples = sound(10).ravel()
    samples[82_000:84_000] = 0
    soundfile.write(tmp_path / "a.wav", samples, 20_000)
    (tmp_path / "a.toml").write_text("""
        sources.tape = { plugin = "replay", path = "a.wav" }
        assets.fan.acoustic.source = "tape"
    """)
    assert "after 17 diagnoses" in cli("backtest", "--config", tmp_path / "a.toml").stdout
