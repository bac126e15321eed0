"""Single recordings of real bearings and of noises, judged as `inspect` judges them."""

import csv
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monitor.capture.audio_files import read_windows
from monitor.capture.listing import recordings_in
from monitor.inspection.recording import checked, excerpts, judge

RPM_ERROR = 0.015
NOISES = ("noises", "interference", "hall")
NOISE_RPMS = (600, 900, 1200, 1770, 2950)


@dataclass(frozen=True)
class Case:
    rig: str
    path: Path
    label: str
    rpm: float
    bearing: object


def cases(data, seed):
    """Each with its speed given up to 1.5% off."""
    found = []
    with (data / "bearing-faults" / "index.csv").open() as file:
        for row in csv.DictReader(file):
            rig = "ADI" if row["file"].startswith("adi") else "CWRU"
            orders = {key: float(row[key]) for key in ("bpfo", "bpfi", "bsf", "ftf")}
            path = data / "bearing-faults" / row["file"]
            found.append(Case(rig, path, row["label"], float(row["rpm"]), orders))
    for rig, folder, size, labels in (
        ("HIT-SM", "bearing-vibration", "6205", ("healthy", "inner_race", "outer_race")),
        ("FSTF", "bearing-sound", "6004", ("healthy", "inner_race", "ball")),
    ):
        for label in labels:
            for path in recordings_in(data / folder / label, "acoustic"):
                found.append(Case(rig, path, label, float(path.parent.name[:-3]), size))
    errors = np.random.default_rng(seed).uniform(-RPM_ERROR, RPM_ERROR, len(found))
    return [replace(it, rpm=it.rpm * (1 + error)) for it, error in zip(found, errors, strict=True)]


def noise_clips(*folders):
    return [it for folder in folders for it in recordings_in(folder, "acoustic")]


def windows_of(path):
    return list(read_windows(path, hop_s=1))


def verdict(windows, rpm, bearing, **thresholds):
    """The fault's name, "damage" without one, or None."""
    finder, speeds = checked(rpm, bearing, ())
    finder = replace(finder, thresholds=replace(finder.thresholds, **thresholds))
    found = judge(excerpts(windows, finder, speeds), finder.parts, speeds, "")
    return found.fault or ("damage" if found.verdict == "damage" else None)


def tally(every, verdicts):
    counts = Counter()
    for case, said in zip(every, verdicts, strict=True):
        kind = "race" if case.label.endswith("race") else case.label
        counts[kind] += 1
        if kind == "healthy":
            counts["false"] += said is not None
        else:
            counts[f"{kind} right"] += said == case.label
            counts[f"{kind} wrong"] += said not in (case.label, "damage", None)
            counts[f"{kind} unnamed"] += said == "damage"
    return counts


def errors(counts):
    """Race faults that are not named rightly, and healthy recordings that are called damaged."""
    return counts["race"] - counts["race right"] + counts["false"]
