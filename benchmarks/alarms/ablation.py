"""Each rule switched off in turn, by a threshold at which it never applies."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

from monitor.assets.running_sound import RunningSound
from monitor.baselines.sound import SoundBaseline
from monitor.detectors.change import Change
from monitor.detectors.impacts import Impacts
from monitor.detectors.level_rise import LevelRise
from monitor.detectors.persistence import Persistence
from rigs import damage_trials, naming_trials

OFF = {
    LevelRise: {"calm_db": 6, "fast_db": 99, "halving_db": 1e6, "sudden_db": 99},
    Persistence: {
        "lull_ratio": 0,
        "longest_lull_s": 1e9,
        "fading": 1,
        "idle_fading": 0,
        "wait_s": 0,
    },
    SoundBaseline: {
        "usual_quantile": 0.5,
        "common_share": 0,
        "least_share": 1,
        "lost_db": -99,
        "speed_law_db": 0,
        "speed_margin_db": 99,
    },
    RunningSound: {"gone_db": 99, "comparable_db": 99, "own_share": 2},
    Change: {"gain_db": 0},
    Impacts: {
        "deep": 0,
        "explained": 0,
        "deep_knock": 0,
        "sharp": 0,
        "clear_db": 0,
        "siblings": 99,
        "close": 1,
        "in_step": 0,
    },
}
PLANTS = (("bearing-speeds", None, True), ("bearing-sound", "ball", False))


def naming(data):
    cases = naming_trials.cases(data, seed=1)
    said = [
        naming_trials.verdict(naming_trials.windows_of(it.path), it.rpm, it.bearing) for it in cases
    ]
    counts = naming_trials.tally(cases, said)
    clips = naming_trials.noise_clips(*(data / it for it in naming_trials.NOISES))
    noises = [
        naming_trials.verdict(it, rpm, "6205")
        for it in map(naming_trials.windows_of, clips)
        for rpm in naming_trials.NOISE_RPMS
    ]
    named = sum(it not in (None, "damage") for it in noises)
    return {"errors, misnamed": (naming_trials.errors(counts), counts["race wrong"])} | {
        "noises named, unnamed": (named, noises.count("damage"))
    }


def timelines(data, mixes):
    """The hour and stage of each alert, and the number of notices."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = {it: damage_trials.life(data, folder, it)[0] for it in damage_trials.LIVES}
        runs["run to failure"] = damage_trials.run_to_failure(data, folder)
        for machine, _, log in PLANTS:
            for file in (mixes / machine).iterdir():
                (folder / file.name).unlink(missing_ok=True)
                (folder / file.name).symlink_to(file)
            runs[machine] = damage_trials.plant(folder, machine, log=log)
    return {
        title: (
            [(round(it["offset_s"] / 3600, 1), it["stage"]) for it in run.alerts],
            len(run.notices),
        )
        for title, run in runs.items()
    }


def results(job):
    data, mixes, owner, change = job
    with mock.patch.object(owner, "thresholds", replace(owner.thresholds, **change)):
        return naming(data) if owner is Impacts else timelines(data, mixes)


def run(data, folder):
    for machine, fault, _ in PLANTS:
        damage_trials.mix_plant(data, folder / machine, machine, fault, seed=0)
    jobs = [(data, folder, owner, {}) for owner in (LevelRise, Impacts)]
    jobs += [(data, folder, owner, dict([it])) for owner, off in OFF.items() for it in off.items()]
    with ProcessPoolExecutor() as pool:
        every = pool.map(results, jobs)
        usual = next(every) | next(every)
        print("With all rules:", usual)
        for (*_, owner, change), found in zip(jobs[2:], every, strict=True):
            changed = {title: it for title, it in found.items() if it != usual[title]}
            print(f"{owner.__name__} {change}: {changed or 'no change'}", flush=True)
