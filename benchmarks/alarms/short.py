"""Trials on short recordings, with short timers."""

import numpy as np

from monitor.acoustic.training import train
from monitor.records import RATE_HZ
from rigs import alarm_trials as trials


def timeline(bench, start_s=0, unit_s=1):
    return [
        f"{(it.at.time_s - start_s) / unit_s:.3g} {it.kind} {it.state} {it.fault or ''}".strip()
        for it in bench.alerts
    ]


def video(data):
    calm = [label for label, bench in trials.motor_video(data).items() if not bench.alerts]
    print("Motor video, classes that show no change:", calm)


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


def run(data, folder):
    for part in (video, neighbours, model):
        part(data)
