"""The alarms' published figures: `python -m benchmarks.alarms DATA [--hop-s 1]`."""

import argparse
import copy
import time
from pathlib import Path

import numpy as np

from monitor.acoustic.training import train
from monitor.records import RATE_HZ
from rigs import alarm_trials as trials
from rigs.bench import Bench, as_window


def timeline(bench, start_s=0, unit_s=1):
    return [
        f"{(it.at.time_s - start_s) / unit_s:.3g} {it.kind} {it.state} {it.fault or ''}".strip()
        for it in bench.alerts
    ]


def baselines(data):
    recording = trials.run_to_failure(data)
    for rpm in (2000, 1940, 2060):
        bench = Bench(learn_s=144, **trials.IMS | {"rpm": rpm}).hear(recording)
        print(f"Run to failure at a nameplate of {rpm} rpm:", timeline(bench))
    firsts = [trials.passing_noises(data, seed).alerts[0].at.time_s for seed in range(30)]
    print(f"Passing noises, 30 seeds: first alert at {min(firsts):.0f} to {max(firsts):.0f} s")

    bench, healthy = trials.learned_speeds(data), trials.recordings(data, "healthy")
    for seconds in healthy:
        bench.hear(trials.looped(seconds[9:], 60))
    warned = [
        copy.deepcopy(bench).hear(trials.looped(trials.at_level(faulty, trials.rms(usual)), 60))
        for label in trials.fault_labels(data)
        for faulty, usual in zip(trials.recordings(data, label), healthy, strict=True)
    ]
    print(
        f"Three speeds: {len(bench.alerts)} alerts while healthy; one alert each for",
        f"{sum(len(it.alerts) == 1 for it in warned)} of {len(warned)} faults",
    )
    right = [bench.told() == [("alarm", label)] for label, bench in trials.other_rig(data)]
    print(f"Another rig: one alarm with the right race for {sum(right)} of {len(right)}")
    calm = [label for label, bench in trials.motor_video(data).items() if not bench.alerts]
    print("Motor video, classes without a warning:", calm)


def neighbours(data):
    for kind, clips in trials.interference(data).items():
        heard = trials.new_noise(data, clips, 1, ambient=True, end_s=750, **trials.IMS)
        unheard = trials.new_noise(data, clips, 1, ambient=False, **trials.IMS)
        print(f"{kind}: with an ambient microphone {timeline(heard)}; without {timeline(unheard)}")


def model(data):
    trained = train(trials.early_examples(data))
    clips = [clip for kind in trials.interference(data).values() for clip in kind]
    for snr_db in (6, 0):
        named, calm, delays_s = [], [], []
        for random in map(np.random.default_rng, range(3)):
            for label in trials.fault_labels(data):
                for seconds in trials.recordings(data, label):
                    noise = trials.steady_noise(clips, 120, 1, random)
                    bench = trials.with_model(trained, seconds, noise, snr_db)
                    named.append(bench.status.faults == (label,))
                    delays_s += [it.at.time_s for it in bench.alerts if it.fault][:1]
            for seconds in trials.recordings(data, "healthy"):
                white = random.standard_normal((300, RATE_HZ), np.float32)
                for noise in (white, trials.steady_noise(clips, 300, 1, random)):
                    calm.append(not trials.with_model(trained, seconds, noise, snr_db).alerts)
        print(
            f"Model at {snr_db} dB SNR, 3 seeds: {sum(named)} of {len(named)} faults named, after",
            f"{np.median(delays_s):.0f} s (median) to {max(delays_s):.0f} s;",
            f"{sum(calm)} of {len(calm)} healthy streams without an alert",
        )


def days(hop_s):
    plant = trials.Plant(2, hop_s=hop_s, period_s=max(9, hop_s))
    plant.learn()
    plant.wrong_s = 0
    plant.shifts(trials.DAY_S)
    print(f"A simulated day: {timeline(plant.bench)}; run state wrong for {plant.wrong_s:.0f} s")
    start_s = plant.bench.time_s
    plant.wear_out()
    print("A day of wear, in hours:", timeline(plant.bench, start_s, 3600))


def cost(data):
    bench = Bench(learn_s=384, acoustic={"source": "mic", "hop_s": 0.5}, **trials.IMS)
    spent_ms = []
    for window in map(as_window, np.repeat(trials.run_to_failure(data), 2, axis=0)):
        bench.time_s += 0.5
        start_s = time.process_time()
        bench.call("hear", window)
        spent_ms.append(1000 * (time.process_time() - start_s))
    print(
        f"CPU time of a window at a 0.5 s hop: {np.mean(spent_ms[:767]):.2f} ms while learning,",
        f"{np.mean(spent_ms[768:]):.2f} ms afterwards; longest call {max(spent_ms):.0f} ms",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real recordings")
    parser.add_argument("--hop-s", type=float, default=30, help="of the simulated days")
    arguments = parser.parse_args()
    for part in (baselines, neighbours, model, cost):
        part(arguments.data)
    days(arguments.hop_s)
