"""The state folder of a plant with a made-up past, in which people's text holds markup."""

import json
import math
from dataclasses import replace

from monitor.alarms.records import Damage, SensorStatus
from monitor.detectors.contract import Diagnosis
from monitor.outputs.payloads import timestamp
from monitor.records import Moment
from monitor.storage.database import write_records
from monitor.storage.events import identified
from monitor.storage.history_database import DAY_S
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.history_sums import Collector
from rigs.scenes import status

MARKUP = '<img src=x onerror="alert(1)"> & 泵'
FORMULA = '=HYPERLINK("x");+1'
DAYS, OFF_HOURS, DEAF_HOURS = 10, 3, 5
_GROWTH = {1: 0.62, 2: 1.5, 3: 0.55, 9: 2.6, 20: 0.8, 33: 0.2}
"""In dB a day, by the asset's number."""
_DETAIL = "regular knocking at 105.8 Hz, with a depth of 0.73, matches the outer race of 6205"


def write_plant(folder, count, now_s):
    """Assets p0, p1 and so on. p1 to p3 wear, p4 was deaf, and once the monitor was off."""
    (state_dir := folder / "state").mkdir(parents=True)
    end_s, batch, states, tables = int(now_s // 300 * 300), Batch(), {}, []
    for number in range(count):
        name, growth = f"p{number}", _GROWTH.get(number, 0)
        place = MARKUP if number == 2 else f"Hall {number % 3 + 1}, conveyor drive"
        tables.append(
            f'[sources.{name}]\nplugin = "simulator"\n[assets.{name}]\n'
            f'acoustic.source = "{name}"\nlocation = {json.dumps(place)}\n'
        )
        for hour in range(24 * DAYS):
            start_s = end_s - DAYS * DAY_S + 3600 * hour
            if not 120 <= hour < 120 + OFF_HOURS:
                sums = _sums(number, hour, growth)
                batch.parts += [(name, start_s + it, sums) for it in range(0, 3600, 300)]
        if stage := _stage(growth * DAYS):
            finding = {"sensor": "acoustic", "cause": "line", "fault": "outer_race", "raised": True}
            finding |= {"stage": stage, "detail": _DETAIL, "since_wall_s": now_s - 4 * DAY_S}
            state = {"findings": [finding], "acknowledged_by": MARKUP * (number == 2)}
            states["state", name] = json.dumps(state).encode()
            for kind, level, rise_db in ("notice", "ok", 5), ("machine", "warning", 6):
                when = timestamp(end_s - DAY_S * (DAYS - rise_db / growth))
                text = f"{name} ({place}): The sound has risen by {rise_db} dB. Run `accept`."
                alert = {"kind": kind, "state": level, "message": text, "location": place}
                batch.events.append(identified(alert | {"asset": name, "time": when, "who": kind}))
    teardowns = [
        (2, "replaced", "outer_race", ["outer_race"]),
        (2.5, "inspected", "outer_race", ["outer_race"]),
        (3, "greased", None, []),
        (4, "replaced", "ball", []),
        (30, "replaced", "inner_race", ["outer_race"]),
    ]
    for days, work, label, faults in teardowns:
        action = {"kind": "action", "asset": "p0", "time": timestamp(now_s - days * DAY_S)}
        action |= {"who": MARKUP, "command": f"log {work}", "work": work, "note": f"\x1b{MARKUP}"}
        action |= {"found": label, "label": label, "faults": faults, "stage": 3 * len(faults)}
        batch.events.append(
            identified(
                action | {"findings_since": faults and timestamp(now_s - DAY_S * (int(days) + 5))}
            )
        )
    HistoryFile(state_dir).write(batch)
    write_records(state_dir / "state.db", states)
    (config := folder / "config.toml").write_text(
        'monitor = { node = "line1", timezone = "Asia/Kolkata" }\n' + "".join(tables)
    )
    return config


def _stage(rise_db):
    return sum(rise_db >= it for it in (5, 6, 12, 24))


def _sums(number, hour, growth):
    rise_db, deaf = growth * hour / 24, number == 4 and 200 <= hour < 200 + DEAF_HOURS
    stage, running = _stage(rise_db), number % 5 != 0 or hour % 24 < 16
    calm = "unknown" if deaf else "ok" if running else "stopped"
    sensors = {"acoustic": SensorStatus(health="failed" if deaf else "ok")}
    verdict = status((calm, calm, "warning", "alarm", "alarm")[stage])
    collector = Collector()
    collector.hold(replace(verdict, sensors=sensors, damage=Damage(stage)), 300)
    values = {"level_dbfs": -33 + rise_db / 3 + math.sin(hour) - 30 * (not running)}
    values |= {"rise_db": rise_db, "growth_db_per_day": growth, "impact_depth": rise_db / 15}
    values |= {"label": FORMULA, "probabilities": {FORMULA: 1}, "anomaly": 0.5 + rise_db / 4}
    if not deaf:
        rpm = 1480 + 90 * math.sin(hour / 9)
        collector.measure(
            Diagnosis(
                sensor="acoustic",
                at=Moment(0, 0),
                duration_s=300,
                running=running,
                rpm=rpm,
                values=values,
            )
        )
    return collector.sums()
