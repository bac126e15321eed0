"""Bearings' lives and noisy days, played through `backtest` with default settings."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass, field

import numpy as np
import soundfile

from monitor.config.load import load_config
from monitor.daemon.backtest import backtest
from plugins.simulator.sound import BearingSound

DAY_S = 86_400
LIVES = ("1_1", "1_2", "2_1", "2_2", "3_1", "3_2")
PLANT_FAULTS = {
    "bearing-speeds": ("inner_race", "ball", "outer_race"),
    "bearing-sound": ("inner_race", "ball"),
}
_PLANT_BEARINGS = {"bearing-sound": 'bearing = "6004"'}
_IMS = "rpm = 2000\nbearing = {elements=16, element_mm=8.41, pitch_mm=71.5, contact_deg=15.17}"
_CONTACT = 'acoustic.pickup = "contact"'


@dataclass
class Run:
    alerts: list = field(default_factory=list)
    """Of kind machine or worsening."""
    notices: list = field(default_factory=list)
    sensor_alerts: list = field(default_factory=list)
    stages: list = field(default_factory=list)
    """After each diagnosis."""
    rises_db: list = field(default_factory=list)

    def first_s(self, **wanted):
        """When the first alert with these fields came."""
        found = (it["offset_s"] for it in self.alerts if wanted.items() <= it.items())
        return next(found, math.inf)


def play(folder, recording, interval_s, keys=""):
    """A file of one-second snapshots. `keys` are further lines of the asset's table."""
    path = folder / "trial.toml"
    path.write_text(f"""
        [sources.tape]
        plugin = "replay"
        path = {json.dumps(str(recording))}
        snapshot_s = 1
        interval_s = {interval_s}
        [assets.machine]
        acoustic.source = "tape"
        {keys}
    """)
    run = Run()

    def note(result):
        if result.outcome.diagnosis:
            run.stages.append(result.status.damage.stage)
            run.rises_db.append(result.status.damage.rise_db)

    for it in backtest(load_config(path), 1.8e9, note):
        {"notice": run.notices, "sensor": run.sensor_alerts}.get(it["kind"], run.alerts).append(it)
    return run


def mix_plant(data, folder, machine, fault, seed):
    """Twelve days in a noisy hall, by the mixer that comes with the recordings."""
    mixer = data.parent / "trials" / "plant.py"
    arguments = [data / machine, data / "hall", data / "noises", folder, "--seed", str(seed)]
    faulty = ["--fault", fault] if fault else []
    subprocess.run([sys.executable, mixer, *arguments, *faulty], check=True)


def plant(folder, machine, *, log):
    truth = json.loads((folder / "truth.json").read_text())
    keys = [f"rpm = {truth['rpm']}", _PLANT_BEARINGS.get(machine, "")]
    keys += ['speed.log = "speed.csv"'] * log
    return play(folder, folder / "plant.flac", truth["interval_s"], "\n".join(keys))


def plant_misses(run, fault, *, log):
    """The targets that a plant run misses. A fault starts on day 7."""
    first_day = run.first_s() / DAY_S
    targets = {
        "no false alert": first_day >= (7 if fault else math.inf),
        "at most 4 notices": len(run.notices) <= 4,
        "at most 4 alerts": len(run.alerts) + len(run.sensor_alerts) <= 4,
        "in time": not fault or first_day <= (10 if log else 10.5),
        "stage 3": not fault or run.stages[-1] >= 3,
    }
    return [name for name, met in targets.items() if not met]


def life(data, folder, name):
    """A bearing run to failure, learned on the first 15%. Gives the run and the life's length."""
    recording = data / "bearing-lives" / f"{name}.flac"
    life_s = 100 * int(soundfile.info(recording).duration)
    return play(folder, recording, 100, f"{_CONTACT}\nbaseline.learn_s = {0.15 * life_s}"), life_s


def run_to_failure(data, folder, *, start=0, stop=984, pickup="contact"):
    """From one snapshot up to another."""
    samples, rate_hz = soundfile.read(data / "run-to-failure" / "bearing1.flac", dtype="float32")
    soundfile.write(
        folder / "part.wav", samples[start * rate_hz : stop * rate_hz], rate_hz, "FLOAT"
    )
    return play(folder, folder / "part.wav", 600, f'acoustic.pickup = "{pickup}"\n{_IMS}')


def simulate(path, days, gains_db, *, rate_hz=8000, band_hz=(2000, 3500), seed=0):
    """One snapshot in ten minutes. `gains_db(day)` gives the gain, the tilt and a band's rise."""
    random, source = np.random.default_rng(seed), BearingSound(rate_hz, seed)
    seconds = np.fft.rfft([source.render(rate_hz, rpm=1770) for _ in range(200)])
    hz = np.arange(seconds.shape[1])
    in_band = (hz >= band_hz[0]) & (hz < band_hz[1])
    with soundfile.SoundFile(path, "w", rate_hz, 1) as file:
        for day in np.arange(round(days * 144)) / 144:
            gain_db, tilt_db, rise_db = gains_db(day)
            shape_db = gain_db + tilt_db * (2 * hz / hz[-1] - 1) + rise_db * in_band
            spectrum = seconds[random.integers(len(seconds))] * 10 ** (shape_db / 20)
            file.write(np.fft.irfft(spectrum))
    return path


def year(folder, *, wear_from_day=math.inf, days=365, pickup="air"):
    """Seasons that tilt the sound by 1 dB, 3 dB of drift, and a regreasing on day 120.

    Fresh grease churns for six hours, 4 dB louder, and the bearing is 2 dB quieter for weeks.
    Wear gains 1 dB a week.
    """

    def gains_db(day):
        since = day - 120 * days / 365
        grease_db = 0 if since < 0 else 4 if since < 0.25 else -2 * math.exp(-since / 30)
        wear_db = max(day - wear_from_day, 0) / 7
        return 3 * day / days, math.sin(2 * math.pi * day / days), grease_db + wear_db

    recording = simulate(folder / "year.wav", days, gains_db)
    return play(folder, recording, 600, f'acoustic.pickup = "{pickup}"')


def high_band(folder, rate_hz):
    """Four days, of which the last two are 10 dB louder from 11 to 16 kHz, and only there."""
    recording = simulate(
        folder / "high.wav",
        4,
        lambda day: (0, 0, 10 * (day >= 2)),
        rate_hz=rate_hz,
        band_hz=(11_000, 16_000),
    )
    return play(folder, recording, 600)
