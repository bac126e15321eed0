"""Trials of the alarms on real recordings and on simulated days. Tests and benchmark share them."""

import copy
import math
from functools import cache

import numpy as np

from monitor.capture.audio_files import read_windows
from monitor.capture.frame_files import read_frames
from monitor.capture.listing import recordings_in
from monitor.learning.model import Example
from monitor.records import RATE_HZ
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound
from rigs.bench import Bench, as_window

IMS = {
    "rpm": 2000,
    "bearing": {"elements": 16, "element_mm": 8.41, "pitch_mm": 71.5, "contact_deg": 15.17},
}
FAULT_APPEARS_S = 533
SPEEDS = ("640rpm", "1230rpm", "1810rpm")
DAY_S = 86_400


@cache
def seconds_of(path):
    """A recording as rows of one second."""
    return np.array([window.samples for window in read_windows(path, hop_s=1, channel=1)])


def run_to_failure(data):
    return seconds_of(data / "run-to-failure" / "bearing1.flac")


def recordings(data, label):
    folder = data / "bearing-sound" / label
    return [seconds_of(folder / speed / "recording.flac") for speed in SPEEDS]


def fault_labels(data):
    return sorted({path.name for path in (data / "bearing-sound").glob("*/")} - {"healthy"})


def interference(data):
    """The clips of each kind."""
    return {
        folder.name: [seconds_of(file) for file in sorted(folder.iterdir())]
        for folder in sorted((data / "interference").glob("*/"))
    }


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def at_level(samples, level):
    return samples * np.float32(level / rms(samples))


def looped(seconds, count):
    return seconds[np.arange(count) % len(seconds)]


def steady_noise(clips, count, level, random):
    """Clips one after another in a random order, each at this level."""
    picks = random.integers(len(clips), size=count)
    return np.concatenate([at_level(clips[pick], level) for pick in picks[: count // 4 + 1]])[
        :count
    ]


def passing_noises(data, seed, length_s=820):
    """Run to failure with no bearing configured, and a clip at equal level every 20 s."""
    random, sound = np.random.default_rng(seed), run_to_failure(data)[:length_s].copy()
    clips = [clip for kind in interference(data).values() for clip in kind]
    stream, level = sound.reshape(-1), rms(sound[:144])
    for start in range(random.integers(15 * RATE_HZ), len(stream) - 5 * RATE_HZ, 20 * RATE_HZ):
        clip = at_level(clips[random.integers(len(clips))][:5], level).ravel()
        stream[start : start + len(clip)] += clip
    return Bench(learn_s=144).hear(sound)


def new_noise(data, clips, seed, *, ambient, start_s=200, end_s=500, length_s=None, **keys):
    """Run to failure, with noise at equal level that learning never heard.

    The ambient microphone hears it 3 ms later, with a hiss of its own and a tenth of the machine.
    """
    random, machine = np.random.default_rng(seed), run_to_failure(data)[: length_s or end_s]
    level, noise = rms(machine[:144]), np.zeros_like(machine)
    noise[start_s:end_s] = steady_noise(clips, end_s - start_s, level, random)
    if not ambient:
        return Bench(learn_s=144, **keys).hear(machine + noise)
    hiss = 0.1 * level * random.standard_normal(machine.shape, np.float32)
    room = np.roll(noise, 60) + 0.1 * machine + hiss
    bench = Bench(learn_s=144, ambient={"source": "mic", "channel": 2}, **keys)
    return bench.hear(machine + noise, room)


def learned_speeds(data, **keys):
    """A baseline from the first 9 s of the healthy recording at each speed."""
    bench = Bench(learn_s=27, **keys)
    for seconds in recordings(data, "healthy"):
        bench.hear(seconds[:9])
    return bench


def other_rig(data):
    """Each faulty vibration recording after the healthy one at its speed, with its label."""
    results = []
    for path in sorted((data / "bearing-vibration").glob("*_race/*/*.flac")):
        label, speed = path.parts[-3:-1]
        healthy = seconds_of(path.parents[2] / "healthy" / speed / "recording.flac")
        bench = Bench(learn_s=20, rpm=int(speed.removesuffix("rpm")), bearing="6205")
        results.append((label, bench.hear(looped(healthy, 30)).hear(looped(seconds_of(path), 45))))
    return results


def motor_video(data):
    """A baseline from 9 stills of the healthy motor, and then each class of stills by its label."""
    stills = {
        folder.name: [next(read_frames(file)) for file in recordings_in(folder, "thermal")]
        for folder in sorted((data / "motor-thermal").glob("*/"))
    }
    camera = {"source": "cam", "period_s": 3}
    learned = Bench(learn_s=27, acoustic=None, thermal=camera, on_change="warning").see(
        stills["healthy"][:9]
    )
    stills["healthy"] = stills["healthy"][9:] * 2
    return {label: copy.deepcopy(learned).see(frames) for label, frames in stills.items()}


def early_examples(data):
    """The first 70% of each recording, to train on."""
    examples = []
    for label in ["healthy", *fault_labels(data)]:
        for speed, seconds in zip(SPEEDS, recordings(data, label), strict=True):
            stream = seconds[: round(0.7 * len(seconds))].ravel()
            for start in range(0, len(stream) - RATE_HZ + 1, RATE_HZ // 2):
                window = as_window(stream[start : start + RATE_HZ], source_rate_hz=44_100)
                examples.append(Example(window, label, speed, f"{label}/{speed}", start / RATE_HZ))
    return examples


def with_model(model, seconds, noise, snr_db=6):
    """The last 30% of a recording, looped under a noise of level 1."""
    sound = looped(seconds[round(0.7 * len(seconds)) :], len(noise))
    mixed = sound + noise * np.float32(rms(sound) * 10 ** (-snr_db / 20))
    return Bench(models={"acoustic": model}).hear(mixed, source_rate_hz=44_100)


class Plant:
    """A simulated pump with a microphone and a camera, in a room that swings by 15 K a day."""

    def __init__(self, seed, hop_s, period_s, **keys):
        self.bench = Bench(
            acoustic={"source": "mic", "hop_s": hop_s},
            thermal={"source": "cam", "period_s": period_s, "roi": [80, 60, 160, 140]},
            rpm=1770,
            bearing="6205",
            **{"raise_s": 300} | keys,
        )
        self.wrong_s = 0.0
        """How long the state said stopped while the machine ran, or the reverse."""
        self._random = np.random.default_rng(seed)
        self._sound = BearingSound(RATE_HZ, seed)
        self._rise_k = self._frame_due_s = 0.0

    def run(self, duration_s, *, load, wear=lambda time_s: 0.0):
        """A load of 0 is a stop. The motor slips more under load."""
        bench = self.bench
        hop_s, end_s = bench.config.acoustic.hop_s, bench.time_s + duration_s
        rpm = 1800 - 30 * load if load else 0
        while bench.time_s < end_s:
            worn = wear(bench.time_s) if load else 0
            fault = "outer_race" if worn else "healthy"
            bench.hear(
                [self._sound.render(RATE_HZ, rpm=rpm, fault=fault, severity=worn, load=load)]
            )
            target_k = 10 + 14 * load if load else 0
            self._rise_k += (target_k - self._rise_k) * -math.expm1(-hop_s / 900)
            if bench.time_s >= self._frame_due_s:
                self._frame_due_s += bench.config.thermal.period_s
                room_c = 20 - 7.5 * math.cos(2 * math.pi * bench.time_s / DAY_S)
                heat = {"rise_k": self._rise_k, "fault": fault, "fault_rise_k": 16 * worn}
                bench.call("see", housing_frame(self._random, room_c=room_c, **heat))
            self.wrong_s += hop_s * ((bench.status.state == "stopped") == bool(load))
            bench.diagnoses.clear()

    def shifts(self, duration_s):
        """Spells of 20 to 90 minutes, beginning with a stop, at loads from half to full."""
        end_s, loads = self.bench.time_s + duration_s, []
        while (left_s := end_s - self.bench.time_s) > 0:
            loads = loads or [*self._random.permutation([0.5, 0.75, 1.0]), 0]
            self.run(min(self._random.uniform(1200, 5400), left_s), load=loads.pop())

    def learn(self):
        while any(it.progress < 1 for it in self.bench.status.baselines.values()):
            self.shifts(4 * 3600)

    def wear_out(self):
        """A day at full load, in which an outer-race defect grows from nothing to full size."""
        start_s = self.bench.time_s
        self.run(DAY_S, load=1, wear=lambda time_s: (time_s - start_s) / DAY_S)
