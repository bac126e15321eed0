"""The real page, history and evidence folder over a prepared plant, with no sensors or analysis."""

import asyncio
import itertools
import math
import threading
import time
import uuid
from collections import Counter
from dataclasses import replace

import numpy as np

from monitor.alarms.messages import HOW_SOON, addressed
from monitor.alarms.records import Alert, Damage, SensorStatus
from monitor.config.load import load_config
from monitor.contract import Frame
from monitor.detectors.contract import Diagnosis
from monitor.detectors.fault_lines import FaultLine
from monitor.errors import InputError
from monitor.outputs.contract import Host
from monitor.outputs.evidence.files import Scene
from monitor.outputs.evidence.folder import EvidenceFolder, evidence_folder, folder_name
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.page.app import PageOutput
from monitor.outputs.payloads import alert_payload, timestamp
from monitor.outputs.recent import Piece, Recent
from monitor.problems import Problems
from monitor.records import RATE_HZ, Moment, Window
from monitor.storage.history import History
from monitor.storage.history_database import DAY_S
from monitor.storage.history_file import Batch, HistoryFile
from rigs import scenes
from rigs.processes import free_port

WORN, HOT, BLIND = "pump 7", "kiln fan", "conveyor 2"
"""An acknowledged alarm with a year of history, an overheat, and an asset whose camera is dead."""
OUTER_RACE = "The outer race of the fan-end bearing knocks at 104 Hz."
QUIET = scenes.SOUND[: 8 * RATE_HZ] * 0.28  # -51 dBFS
_KNOCKS = np.arange(8 * RATE_HZ) % 192
LOUD = QUIET + (0.05 * np.exp(-_KNOCKS / 25) * np.sin(1.1 * _KNOCKS)).astype(np.float32)
_PLACES = ("Hall A, drive end", "Hall B, behind the mixer", "Roof, east stair", "Cellar")
_KINDS = ("blower", "gearbox", "mixer", "screw", "compressor", "dryer")
_VALUES = {
    "acoustic": {"level_dbfs": -37.2, "rise_db": 14.2, "anomaly": 4.1, "impact_depth": 0.6},
    "thermal": {"hot_spot_c": 60.0, "rise_over_baseline_k": 8.0, "anomaly": 0.8},
}


def housing(hot_c):
    """At x 160, y 128 in a room at 20 °C, with a pipe at 160 °C outside the region."""
    rows, columns = np.mgrid[:256, :320]
    celsius = 20 + (hot_c - 20) * np.exp(-((rows - 128) ** 2 + (columns - 160) ** 2) / 2000)
    celsius[:, 290:305] = 160
    return Frame(((celsius + 273.15) / 0.04).round().astype(np.uint16), 0.04)


def verdict(state="ok", stage=0, reason="No sign of damage.", *, rise_db=0.4, growth=0, **more):
    damage = Damage(stage, None, rise_db, growth)
    since_s = time.time() - 20 * DAY_S
    fields = {"since_wall_s": since_s, "reason": reason, "damage": damage}
    if stage:
        fields["advice"] = f"{HOW_SOON[stage]} Check the grease, the alignment and the load."
        fields["findings_since_wall_s"] = since_s if stage >= 2 else None
    return replace(scenes.status(state), **fields | more)


def _verdicts():
    dead = SensorStatus(health="failed", reason="no frame has arrived for 10 s")
    yield (
        WORN,
        verdict(
            "alarm",
            3,
            f"{OUTER_RACE} The level has risen 14 dB. Only `baseline reset` can end it.",
            rise_db=14.2,
            growth=0.4,
            faults=("outer_race",),
            acknowledged_by="Ola",
        ),
    )
    yield HOT, verdict("alarm", 4, "The hot spot is at 102 °C, above its limit of 95 °C.")
    sensors = {"acoustic": SensorStatus(health="ok"), "thermal": dead}
    yield BLIND, verdict(sensors=sensors, advice="Get the thermal camera working again.")
    yield "泵 3", verdict("warning", 2, "The level has risen 7 dB.", rise_db=7.1, growth=0.1)
    yield "crusher", verdict("warning", 2, "The level has risen 6 dB.", rise_db=6.3, growth=2)
    yield "winder", verdict("ok", 1, "The sound differs from its baseline, most near 800 Hz.")
    yield "spare pump", verdict("stopped", reason="The machine sounds stopped.")
    yield "new press", verdict("learning", reason="Learning what healthy is: acoustic 40%.")
    for number, kind in enumerate(itertools.cycle(_KINDS), 1):
        yield f"{kind} {number}", verdict()


def life(asset, days):
    """Hourly sums: a bearing wears and is replaced, the box is off for a week, the next wears."""
    noise, last_s = np.random.default_rng(0), int(time.time()) // 3600 * 3600
    for hour in range(days * 24, -1, -1):
        ago_days = hour / 24
        if 100 < ago_days < 107:
            continue
        worn = 26 * math.exp(-(ago_days - 200) / 14) * (ago_days > 200)
        rise_db = worn + 14.2 * math.exp(-ago_days / 23) + abs(noise.normal(0, 0.4))
        stage = sum(rise_db >= limit for limit in (5, 6, 12, 24))
        state = ("ok", "ok", "warning", "alarm", "alarm")[stage]
        means = {
            "acoustic/rise_db": rise_db,
            "acoustic/level_dbfs": rise_db - 51,
            "acoustic/level_db_spl": rise_db + 70,
            "acoustic/anomaly": 0.3 + rise_db / 4,
            "thermal/hot_spot_c": 50 + rise_db * 0.7 + 2 * math.sin(hour / 24 * math.tau),
        }
        sums = {f"running/{key}": [3600 * mean, 3600] for key, mean in means.items()}
        sums |= {f"state/{state}": [0, 3600], f"stage/{stage}": [0, 3600]}
        yield asset, last_s - 3600 * hour, sums


class ServedPage:
    """A context manager. `requests` holds what operators asked, each with the person's name."""

    def __init__(self, folder, count=3, *, page="", days=0):
        self.folder, self.port, self.requests = folder, free_port(), []
        self.url = f"http://127.0.0.1:{self.port}/"
        self.refusal, self.stuck = None, False
        self._verdicts = dict(itertools.islice(_verdicts(), count))
        self.config = self._configured(page)
        self.config.monitor.state_dir.mkdir(exist_ok=True)
        self.problems, self.recent, self._counts = Problems(), Recent(), Counter()
        self.history = History(self.config.monitor.state_dir, self.problems)
        self._evidence = EvidenceFolder(evidence_folder(self.config))
        lines = [
            FaultLine(fault, order * hz, bearing, (fault, bearing) == ("outer_race", "6205"))
            for bearing, hz in (("6308", 25.3), ("6205", 29.5))
            for fault, order in {"outer_race": 3.59, "inner_race": 5.41, "cage": 0.4}.items()
        ]
        view = replace(scenes.view(), lines=tuple(lines))
        latest = {it: replace(scenes.LATEST[it], values=_VALUES[it]) for it in _VALUES}
        self.assets = {
            name: AssetOverview(self.config.assets[name], status, latest, view=view)
            for name, status in self._verdicts.items()
        }
        self._days = days

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        host = Host(
            self._overview, self.recent, self.problems, None, None, self.history, self._operate
        )
        self.output = PageOutput("page", None, self.config, host)
        self.feed()
        if self._days:
            self._remember()
        self.call(self.output.start)
        return self

    def __exit__(self, *_):
        self.call(self.output.stop)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def call(self, function, *arguments):
        """On the page's event loop."""

        async def run():
            result = function(*arguments)
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result(60)

    def feed(self, sound=LOUD, *, running=True):
        """The worn pump's last sound and frame."""
        at = Moment(0, time.time())
        heard = Diagnosis(
            sensor="acoustic", at=at, duration_s=600, running=running, values=_VALUES["acoustic"]
        )
        for second, samples in enumerate(sound.reshape(-1, RATE_HZ)):
            self.call(self.recent.add, WORN, heard, Window(samples, second, RATE_HZ))
        self.call(self.recent.add, WORN, replace(heard, sensor="thermal"), housing(60))
        entry = self.assets[WORN]
        self.assets[WORN] = replace(entry, latest={**entry.latest, "acoustic": heard})

    def set_status(self, name, status):
        self.assets[name] = replace(self.assets[name], status=status)

    def reload(self, page):
        self.call(self.output.reload, self._configured(page))

    def alert(self, name, text, ago_s=0, kind="machine", stage=3, *, evidence=False):
        config, wall_s, alert_id = self.config.assets[name], time.time() - ago_s, str(uuid.uuid4())
        state = "failed" if kind == "sensor" else ("ok", "ok", "warning", "alarm", "alarm")[stage]
        alert = Alert(
            kind=kind,
            at=Moment(0, wall_s),
            state=state,
            previous="ok" if stage else "alarm",
            fault=None,
            message=addressed(name, config, text),
            sensor="thermal" if kind == "sensor" else None,
            damage=Damage(stage),
        )
        sensed = {"alert": alert, "view": self.assets[name].view, "frame": housing(60)}
        files = evidence and self._keep(name, kind, wall_s, LOUD, state=state, **sensed)
        event = alert_payload("line1", name, config, alert, alert_id, files or None)
        self.call(self.history.add_event, event)
        self._counts[name, kind] += 1

    def act(self, name, who, command, ago_s=0, **more):
        event = {"kind": "action", "time": timestamp(time.time() - ago_s), "asset": name}
        event |= {"who": who, "command": command} | more
        self.call(self.history.add_event, event)
        self.call(self.output.action, name, event)

    def _configured(self, page):
        assets = "".join(
            f'[assets."{name}"]\nlocation = "{place}"\nlink = "https://plant.example/{channel}"\n'
            f'acoustic = {{ source = "all", channel = {channel} }}\n'
            'thermal = { source = "all", roi = [100, 80, 120, 96] }\n'
            for channel, name, place in zip(
                itertools.count(1), self._verdicts, itertools.cycle(_PLACES)
            )
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        (path := self.folder / "config.toml").write_text(
            f'[monitor]\nnode = "line1"\n[page]\nport = {self.port}\n{page}\n'
            f'[sources.all]\nplugin = "simulator"\n{assets}'
        )
        return load_config(path)

    def _overview(self):
        counts, problems = dict(self._counts), self.problems.by_part
        return Overview(
            "line1", dict(self.assets), alert_counts=counts, problems=problems, stuck=self.stuck
        )

    async def _operate(self, request, who):
        if self.refusal:
            raise InputError(self.refusal)
        self.requests.append((who, request))

    def _keep(self, name, kind, wall_s, sound=None, *, state="ok", sensor=None, **sensed):
        pieces = [] if sound is None else [Piece(sound, False, 0, RATE_HZ)]
        config = self.config.assets[name]
        scene = Scene(asset=name, thermal=config.thermal, wall_s=wall_s, sound=pieces, **sensed)
        files, scales = scene.encode(None)
        record = {"asset": name, "time": timestamp(wall_s), "kind": kind, "sensor": sensor}
        record |= {"state": state, "previous": "ok"} | scales
        entry = folder_name(str(uuid.uuid4()), name, wall_s)
        self._evidence.put(entry, record, files, quota_bytes=1e9, assets=[name], open_assets=[])
        folder = evidence_folder(self.config) / entry
        return {key: str(folder / file) for key, file in scene.files.items()}

    def _remember(self):
        HistoryFile(self.config.monitor.state_dir).write(Batch(parts=list(life(WORN, self._days))))
        for kind, ago_days, share in ("healthy", 198, 0), ("daily", 9, 0.6):
            wall_s = time.time() - ago_days * DAY_S
            self._keep(WORN, kind, wall_s, QUIET + share * (LOUD - QUIET), sensor="acoustic")
            self._keep(WORN, kind, wall_s, sensor="thermal", frame=housing(45 + 15 * share))
        self.alert(WORN, "Warning. The level has risen 6 dB.", 221 * DAY_S, stage=2)
        self.alert(WORN, "Alarm. The level has risen 12 dB.", 211 * DAY_S)
        self.act(WORN, "kim", "log replaced", 200 * DAY_S, found="inner race", note="Order 4711")
        self.alert(WORN, "The alarm has ended: the bearing was replaced.", 200 * DAY_S - 1, stage=0)
        self.alert(WORN, "Notice. The level has risen 5 dB.", 25 * DAY_S, "notice", 1)
        self.alert(WORN, "Warning. The level has risen 6 dB.", 19 * DAY_S, stage=2)
        self.act(WORN, "kim", "log greased", 12 * DAY_S)
        self.alert(WORN, f"Alarm. {OUTER_RACE}", 4 * DAY_S, evidence=True)
        self.act(WORN, "Ola", "ack", 3 * DAY_S, note="The spare comes on Friday.")
        self.call(self.history.flush)
