"""Taking evidence on the event loop: at each machine alert, at the end of learning, and daily."""

import asyncio
import time
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

from monitor.alarms.records import Alert
from monitor.clock import within
from monitor.config.load import Config
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis
from monitor.outputs.contract import Host, Output
from monitor.outputs.evidence.entries import ALERTS, healthy
from monitor.outputs.evidence.files import Scene
from monitor.outputs.evidence.folder import FINDINGS, EvidenceFolder, evidence_folder, folder_name
from monitor.outputs.evidence.schedule import Schedule
from monitor.outputs.evidence.writer import Done, Writer
from monitor.outputs.overview import AssetOverview
from monitor.outputs.payloads import Payload, timestamp
from monitor.outputs.recent import join
from monitor.records import RATE_HZ

AFTER_S = 2.0
MAX_WAITING = 128
PROBLEM_S = 86_400.0
RETRY_S = 3600.0
CLOSE_S = 1.0
SETTLE_S = 10.0
LOOK_S = 0.5
CLIPS_AT_ONCE = 4
"""So few that clips never crowd out an alert."""


class EvidenceOutput(Output):
    """Files appear just after their alert, and the audio is lengthened AFTER_S later."""

    def __init__(self, name: str, settings: None, config: Config, host: Host) -> None:
        super().__init__(name, settings, config, host)
        self._folder, self._schedule = evidence_folder(config), Schedule()
        self._writer = Writer(self._folder, self._schedule.know)
        self._sequels: dict[str, tuple[asyncio.TimerHandle, Scene]] = {}
        self._expiry: asyncio.TimerHandle | None = None
        self._clips_from_s = 0.0

    @classmethod
    def configured(cls, config: Config) -> dict[str, None]:
        return {"evidence": None}

    async def run(self) -> None:
        self._writer.submit(EvidenceFolder.by_asset)
        while True:
            await asyncio.sleep(LOOK_S)
            self._take_clips()

    async def stop(self) -> None:
        """Write what is waiting, but do not wait long for a slow disk."""
        for name in list(self._sequels):
            self._lengthen(name)
        await self._writer.close(CLOSE_S)

    async def settled(self) -> None:
        """Wait until all so far is written, or the disk has stalled."""
        await within(self._writer.idle, SETTLE_S)

    def attachments(self, alert_id: str, asset: str, alert: Alert) -> dict[str, str]:
        if not self.config.evidence.enabled or alert.kind not in ALERTS:
            return {}
        entry, latest = self.host.overview().assets[asset], self.host.recent.of(asset)
        sound = latest.live_sound() if "acoustic" in entry.latest else []
        scene = Scene(
            asset=asset,
            thermal=entry.config.thermal,
            wall_s=alert.at.wall_s,
            alert=alert,
            sound=sound,
            view=entry.view if sound else None,
            frame=latest.live_frame() if "thermal" in entry.latest else None,
        )
        if not scene.files or not self._has_room(MAX_WAITING):
            return {}
        said = {
            key: getattr(alert, key) for key in ("kind", "state", "previous", "fault", "message")
        }
        name = self._keep(alert_id, scene, said, partial(self._note, "An alert's evidence"))
        if sound:
            timer = asyncio.get_running_loop().call_later(AFTER_S, self._lengthen, name)
            self._sequels[name] = timer, scene
        return {key: str(self._folder / name / file) for key, file in scene.files.items()}

    def diagnosis(self, asset: str, diagnosis: Diagnosis) -> None:
        self._schedule.observe(asset, diagnosis)

    def action(self, asset: str, event: Payload) -> None:
        """Note a replacement, or what was found, among the entries that it explains."""
        if event["work"] != "replaced" and not event["label"]:
            return
        name = folder_name(f"work-{uuid.uuid4().hex[:8]}", asset, time.time())
        limits = self._limits()

        def write(folder: EvidenceFolder) -> None:
            if folder.by_asset().get(asset):
                folder.put(name, event | {"kind": "work"}, {}, **limits)

        self._writer.submit(write, partial(self._note, "The note that labels the recordings"))

    def renamed(self, old: str, new: str) -> None:
        done = partial(self._note, "The new name of an asset's evidence")
        self._writer.submit(lambda folder: folder.rename(old, new), done)

    def _take_clips(self) -> None:
        assets, wall_s = self.host.overview().assets, time.time()
        due = [
            (asset, sensor, kind)
            for asset, entry in assets.items()
            for sensor in entry.latest
            if (kind := self._schedule.due(asset, sensor, entry.status, wall_s))
        ]
        # While a job is unfinished, the schedule may not know all that the folder holds.
        is_free = not self._writer.unfinished and time.monotonic() >= self._clips_from_s
        for asset, sensor, kind in due if self.config.evidence.enabled and is_free else ():
            if self._writer.unfinished < CLIPS_AT_ONCE:
                self._take_clip(asset, assets[asset], sensor, kind)

    def _take_clip(self, asset: str, entry: AssetOverview, sensor: Kind, kind: str) -> None:
        scene = Scene(asset=asset, thermal=entry.config.thermal, wall_s=time.time())
        latest = self.host.recent.of(asset)
        if sensor == "thermal":
            scene = replace(scene, frame=latest.live_frame())
        else:
            steady = self._schedule.run(asset, sensor).since(None)
            scene = replace(scene, sound=latest.live_sound()[-steady:])

        def done(cause: str | None) -> None:
            self._note(f"A {kind} clip", cause)
            if cause:
                self._clips_from_s = time.monotonic() + RETRY_S
            elif kind == "healthy":
                self._schedule.took_healthy(asset, sensor)

        if scene.files:
            said = {"kind": kind, "sensor": sensor, "state": entry.status.state}
            self._keep(f"{kind}-{uuid.uuid4().hex[:8]}", scene, said, done)

    def _keep(self, entry_id: str, scene: Scene, said: Payload, done: Done) -> str:
        """Queue a new entry, and give its name."""
        overview, asset, limits = self.host.overview(), scene.asset, self._limits()
        name = folder_name(entry_id, asset, scene.wall_s)
        record = {"id": entry_id, "node": overview.node, "asset": asset}
        record |= {"time": timestamp(scene.wall_s)} | said | self._conditions(scene)

        def write(folder: EvidenceFolder) -> None:
            own = [] if said["kind"] == "healthy" else folder.by_asset().get(asset, [])
            files, scales = scene.encode(healthy(own, "thermal"))
            folder.put(name, record | scales, files, **limits)

        self._writer.submit(write, done)
        return name

    def _conditions(self, scene: Scene) -> Payload:
        """What `export` must know to label a scene."""
        status = self.host.overview().assets[scene.asset].status
        sensors: dict[Kind, object] = {"acoustic": scene.sound, "thermal": scene.frame}
        runs = {it: self._schedule.run(scene.asset, it) for it, data in sensors.items() if data}
        counts = {it: run.since(status.findings_since_wall_s) for it, run in runs.items()}
        usable = scene.sound[-count:] if (count := counts.get("acoustic")) else ()
        return {
            "stage": status.damage.stage,
            "finding_sensors": list(status.finding_sensors),
            "running_sensors": [sensor for sensor, count in counts.items() if count],
            "running_from_s": (len(join(scene.sound)) - len(join(usable))) / RATE_HZ
            if usable
            else 0,
            "rpm": next((run.rpm for run in runs.values() if run.rpm), None),
        }

    def _lengthen(self, name: str) -> None:
        timer, before = self._sequels.pop(name)
        timer.cancel()
        heard, limits = self.host.recent.of(before.asset).live_sound(), self._limits()
        after = [piece for piece in heard if piece.number > before.sound[-1].number]
        scene = replace(before, sound=[*before.sound, *after], view=None, frame=None)

        def write(folder: EvidenceFolder) -> None:
            if (self._folder / name).is_dir():
                folder.put(name, {"asset": scene.asset}, scene.encode(None)[0], **limits)

        # Sequels take only half of the queue, so that they never crowd out an alert.
        if after and self._has_room(MAX_WAITING // 2):
            self._writer.submit(write)

    def _has_room(self, most: int) -> bool:
        self.host.problems.dropped["evidence"] += (full := self._writer.unfinished >= most)
        return not full

    def _limits(self) -> dict[str, Any]:
        assets = self.host.overview().assets
        return {
            "quota_bytes": self.config.evidence.quota_mb * 10**6,
            "assets": set(assets),
            "open_assets": {name for name, it in assets.items() if it.status.state in FINDINGS},
        }

    def _note(self, what: str, cause: str | None) -> None:
        if self._expiry:
            self._expiry.cancel()
        if cause:
            self.host.problems.dropped["evidence"] += 1
            # The next write, which would show that all is well again, may be months away.
            self._expiry = asyncio.get_running_loop().call_later(PROBLEM_S, self._note, what, None)
        self.host.problems.report("evidence", cause and f"{what} was not kept: {cause}.")
