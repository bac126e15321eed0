"""Twelve days in a noisy hall, on seeds that no setting was chosen with."""

import shutil
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from rigs import damage_trials as trials

SEEDS = range(100, 110)


def both_runs(job):
    data, folder, machine, fault, seed = job
    trials.mix_plant(data, folder, machine, fault, seed)
    runs = {log: trials.plant(folder, machine, log=log) for log in (True, False)}
    shutil.rmtree(folder)
    return runs


def run(data, folder):
    jobs = [
        (data, folder / f"{machine}-{fault}-{seed}", machine, fault, seed)
        for seed in SEEDS
        for machine, faults in trials.PLANT_FAULTS.items()
        for fault in (None, *faults)
    ]
    groups = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for (*_, machine, fault, seed), runs in zip(jobs, pool.map(both_runs, jobs), strict=True):
            for log, found in runs.items():
                groups[machine, fault, log].append(found)
                if misses := trials.plant_misses(found, fault, log=log):
                    print(f"{machine} {fault} seed {seed} log {log} misses {misses}", flush=True)
    print("| Machine | Fault | Speed log | First alert, day | Most alerts | Most notices | Named |")
    for (machine, fault, log), runs in groups.items():
        days = [it.first_s() / trials.DAY_S for it in runs]
        names = [name for it in runs for name in {alert["fault"] for alert in it.alerts} - {None}]
        print(
            f"| {machine} | {fault} | {log} | {min(days):.2f} to {max(days):.2f} |",
            f"{max(len(it.alerts + it.sensor_alerts) for it in runs)} |",
            f"{max(len(it.notices) for it in runs)} |",
            f"{names.count(fault)} rightly, {len(names) - names.count(fault)} wrongly |",
        )
