"""Naming faults from single recordings, beside a kurtogram and the highest envelope line."""

import itertools
import subprocess
from dataclasses import replace

import numpy as np
from scipy import fft

from monitor.inspection.recording import checked
from monitor.records import RATE_HZ
from rigs import naming_trials as trials

GRID = [
    {"deep": deep, "explained": explained, "close": close}
    for deep, explained, close in itertools.product(
        (0.45, 0.6, 0.75), (0.15, 0.25, 0.4), (0.7, 0.85)
    )
]


def peer(windows, rpm, bearing):
    """The part with the highest line in the band of greatest kurtosis, and the line's height.

    The bands are those of Antoni's fast kurtogram, in halves and thirds, down to 600 Hz.
    """
    samples = np.concatenate([it.samples for it in windows])
    top = min(windows[0].source_rate_hz, RATE_HZ) // 2 * len(windows)
    spectrum, envelopes = fft.rfft(samples)[:top], []
    for count in (1, 2, 3, 4, 6, 8, 12, 16):
        envelopes += [
            np.abs(fft.ifft(it, 2 * len(it))) ** 2 for it in np.array_split(spectrum, count)
        ]
    edge = np.s_[20:-20]
    envelope = max(envelopes, key=lambda it: it[edge].var() / it[edge].mean() ** 2)
    power, heights = np.abs(fft.rfft(envelope - envelope.mean())) ** 2, {}
    for part in checked(rpm, bearing, ())[0].parts:
        at = part.low * rpm / 60 * len(windows)
        near, around = (
            power[round(at * (1 - it)) : round(at * (1 + it)) + 1] for it in (0.02, 0.4)
        )
        if part.fault != "cage" and len(near):
            heights[part.fault] = 10 * np.log10(near.max() / np.median(around))
    return max(heights.items(), key=lambda it: it[1])


def best_peer(cases, sounds):
    lines = [peer(sound, it.rpm, it.bearing) for it, sound in zip(cases, sounds, strict=True)]
    tallies = (
        trials.tally(cases, [name if height >= least else None for name, height in lines])
        for least in np.arange(5, 40, 0.5)
    )
    return min(tallies, key=trials.errors)


def row(title, counts):
    balls = f"{counts['ball right']}, {counts['ball unnamed']}, {counts['ball wrong']}"
    print(
        f"| {title} | {counts['race right']} of {counts['race']} | {counts['race wrong']} |",
        f"{counts['false']} of {counts['healthy']} | {trials.errors(counts)} |",
        f"{balls} of {counts['ball']} |",
        flush=True,
    )


def with_noise(windows, clips, random):
    """A clip of everyday noise as loud as the recording, in the band that the recording has."""
    clip = clips[random.integers(len(clips))]
    gain = np.std([it.samples for it in windows]) / np.std([it.samples for it in clip])
    pairs = zip(windows, itertools.cycle(clip))
    return [
        replace(it, samples=it.samples + np.float32(gain) * noise.samples) for it, noise in pairs
    ]


def through_aac(path, folder, rate_hz):
    """Both methods are told the first rate, or the peer would choose the empty bands above it."""
    command = ["ffmpeg", "-v", "error", "-y", "-i", path, "-ar", "44100", "-b:a", "64k"]
    subprocess.run([*command, folder / "a.m4a"], check=True)
    return [replace(it, source_rate_hz=rate_hz) for it in trials.windows_of(folder / "a.m4a")]


def run(data, folder):
    cases = trials.cases(data, seed=1)
    clean = [trials.windows_of(it.path) for it in cases]

    def verdicts(sounds, **settings):
        pairs = zip(cases, sounds, strict=True)
        return np.array(
            [trials.verdict(sound, it.rpm, it.bearing, **settings) for it, sound in pairs]
        )

    print("| | Races named rightly | Wrongly | Healthy called damaged | Errors |", end=" ")
    print("Balls: named, unnamed damage, misnamed |\n|---|---|---|---|---|---|")
    grid, every = [verdicts(clean, **it) for it in GRID], np.array(cases)
    left_out = np.empty(len(cases), object)
    for rig in sorted({it.rig for it in cases}):
        own = np.array([it.rig == rig for it in cases])
        tallies = [trials.tally(every[~own], said[~own]) for said in grid]
        costs = np.array([trials.errors(it) + it["race wrong"] for it in tallies])
        ties = np.flatnonzero(costs == costs.min())
        chosen = ties[len(ties) // 2]
        left_out[own] = grid[chosen][own]
        row(
            f"{rig}, left out {list(GRID[chosen].values())}",
            trials.tally(every[own], left_out[own]),
        )
    row("All four, each left out", trials.tally(cases, left_out))

    clips = [trials.windows_of(it)[:10] for it in trials.noise_clips(data / "noises")]
    random = np.random.default_rng(0)
    for title, sounds in {
        "clean": clean,
        "noise at 0 dB": [with_noise(it, clips, random) for it in clean],
        "AAC at 64 kbit/s": [
            through_aac(it.path, folder, sound[0].source_rate_hz)
            for it, sound in zip(cases, clean, strict=True)
        ],
    }.items():
        row(f"Defaults, {title}", trials.tally(cases, verdicts(sounds)))
        row(f"Peer, {title}", best_peer(cases, sounds))

    noises = [
        trials.windows_of(it) for it in trials.noise_clips(*(data / it for it in trials.NOISES))
    ]
    said = [trials.verdict(it, rpm, "6205") for it in noises for rpm in trials.NOISE_RPMS]
    named = sum(it not in (None, "damage") for it in said)
    print(f"Noises: {named} of {len(said)} named, and {said.count('damage')} unnamed damage")
    for title, keys in {
        "the ball count alone": lambda it: (it.rpm, {"elements": ball_count(it)}),
        "a range of speeds": lambda it: ((0.6 * it.rpm, 1.3 * it.rpm), it.bearing),
        "no bearing": lambda it: (it.rpm, ()),
        "no speed": lambda it: (None, ()),
    }.items():
        said = [trials.verdict(sound, *keys(it)) for it, sound in zip(cases, clean, strict=True)]
        counts = trials.tally(cases, said)
        row(f"With {title} ({counts['race unnamed']} more are unnamed damage)", counts)


def ball_count(case):
    outer, inner, *_ = checked(case.rpm, case.bearing, ())[0].parts
    return round(outer.low + inner.low)
