"""Whole lives of real bearings, and a simulated year."""

from rigs import damage_trials as trials


def timeline(run, unit_s):
    return ", ".join(
        f"stage {it['stage']} {it['fault'] or ''} at {it['offset_s'] / unit_s:.1f}"
        for it in run.alerts
    )


def run(data, folder):
    for name in trials.LIVES:
        found, life_s = trials.life(data, folder, name)
        print(f"Life {name}, of {life_s // 100} snapshots:", timeline(found, 100))
    for title, keys in {"": {}, " from snapshot 720": {"start": 720}}.items():
        found = trials.run_to_failure(data, folder, **keys)
        falls = found.stages != sorted(found.stages)
        print(f"Run to failure{title}:", timeline(found, 600), "; the stage falls" * falls)
    print("Above 10 kHz, from day 2:", timeline(trials.high_band(folder, 48_000), trials.DAY_S))
    for pickup in ("air", "contact"):
        found = trials.year(folder, pickup=pickup)
        print(f"A year, {pickup}: {len(found.alerts)} alerts, {len(found.notices)} notices")
        found = trials.year(folder, days=120, wear_from_day=40, pickup=pickup)
        wear_db = (found.first_s() / trials.DAY_S - 40) / 7
        print(f"Wear of 1 dB a week, {pickup}: the first alert at {wear_db:.1f} dB", flush=True)
