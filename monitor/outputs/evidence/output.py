"""Taking evidence on the event loop, and writing it on a thread of its own."""

import asyncio
import contextlib
import logging
import queue
import threading
from dataclasses import dataclass, replace
from typing import Any

from monitor.alarms.records import Alert
from monitor.config.load import Config
from monitor.outputs.contract import Host, Output
from monitor.outputs.evidence.files import Scene
from monitor.outputs.evidence.folder import (
    FINDINGS,
    EvidenceFolder,
    NoRoom,
    evidence_folder,
    folder_name,
)
from monitor.outputs.payloads import timestamp

_log = logging.getLogger(__name__)

AFTER_S = 2.0
MAX_WAITING = 128
PROBLEM_S = 86_400.0
CLOSE_S = 1.0


@dataclass(frozen=True, slots=True)
class _Job:
    name: str
    record: dict[str, Any]
    scene: Scene
    quota_bytes: float
    is_sequel: bool = False
    """It only lengthens the audio of an alert that is already stored."""


class EvidenceOutput(Output):
    """Files appear just after their alert, and the audio is lengthened AFTER_S later."""

    def __init__(self, name: str, settings: None, config: Config, host: Host) -> None:
        super().__init__(name, settings, config, host)
        self._folder, self._problems, self._recent = (
            evidence_folder(config),
            host.problems,
            host.recent,
        )
        self._files = EvidenceFolder(self._folder)
        self._jobs: queue.SimpleQueue[tuple[_Job, set[str]] | None] = queue.SimpleQueue()
        self._sequels: dict[str, tuple[asyncio.TimerHandle, _Job]] = {}
        self._writer: threading.Thread | None = None
        self._expiry: asyncio.TimerHandle | None = None

    @classmethod
    def configured(cls, config: Config) -> dict[str, None]:
        return {"evidence": None}

    def attachments(self, alert_id: str, asset: str, alert: Alert) -> dict[str, str]:
        settings, overview = self.config.evidence, self.host.overview()
        if not settings.enabled or alert.kind not in ("machine", "worsening"):
            return {}
        history, entry = self._recent.of(asset), overview.assets[asset]
        sound = history.live_sound()
        scene = Scene(
            asset=asset,
            alert=alert,
            sound=sound,
            view=entry.view if sound else None,
            frame=history.live_frame(),
            thermal=entry.config.thermal,
        )
        record = {"id": alert_id, "node": overview.node, "asset": asset} | _describe(alert)
        job = _Job(folder_name(alert_id, asset, alert), record, scene, settings.quota_mb * 10**6)
        if not scene.files or not self._submit(job):
            return {}
        if sound:
            timer = asyncio.get_running_loop().call_later(AFTER_S, self._lengthen, job.name)
            self._sequels[job.name] = timer, job
        return {key: str(self._folder / job.name / file) for key, file in scene.files.items()}

    async def stop(self) -> None:
        """Write what is waiting, but do not wait long for a slow disk."""
        for name in list(self._sequels):
            self._lengthen(name)
        if self._writer:
            self._jobs.put(None)
            await asyncio.to_thread(self._writer.join, CLOSE_S)

    def _lengthen(self, name: str) -> None:
        timer, job = self._sequels.pop(name)
        timer.cancel()
        before = job.scene
        heard = self._recent.of(before.asset).live_sound()
        if after := [piece for piece in heard if piece.number > before.sound[-1].number]:
            scene = Scene(asset=before.asset, alert=before.alert, sound=[*before.sound, *after])
            self._submit(replace(job, scene=scene, is_sequel=True))

    def _submit(self, job: _Job) -> bool:
        # Sequels take only half of the queue, so that they never crowd out an alert.
        if self._jobs.qsize() >= (MAX_WAITING // 2 if job.is_sequel else MAX_WAITING):
            self._problems.dropped["evidence"] += 1
            return False
        open_assets = {
            name
            for name, entry in self.host.overview().assets.items()
            if entry.status.state in FINDINGS
        }
        self._jobs.put((job, open_assets))
        if self._writer is None:
            # A daemon thread, since a hung disk must not keep the process from ending.
            loop = asyncio.get_running_loop()
            self._writer = threading.Thread(
                target=self._write_all, args=(loop,), name="evidence", daemon=True
            )
            self._writer.start()
        return True

    def _write_all(self, loop: asyncio.AbstractEventLoop) -> None:
        for job, open_assets in iter(self._jobs.get, None):
            cause = self._write(job, open_assets)
            if not job.is_sequel:
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(self._note, cause)

    def _write(self, job: _Job, open_assets: set[str]) -> str | None:
        """Why the job failed, or None."""
        try:
            if not job.is_sequel or (self._folder / job.name).is_dir():
                self._files.put(
                    job.name,
                    job.record,
                    job.scene.encode(),
                    quota_bytes=job.quota_bytes,
                    open_assets=open_assets,
                )
        except NoRoom as error:
            return str(error)
        except OSError as error:
            return f"{self._folder} cannot be written ({error.strerror})"
        except Exception as error:
            _log.exception("Evidence could not be made")
            return f"it could not be made ({type(error).__name__})"
        return None

    def _note(self, cause: str | None) -> None:
        if self._expiry:
            self._expiry.cancel()
        if cause:
            self._problems.dropped["evidence"] += 1
            # The next alert, which would show that all is well again, may be months away.
            self._expiry = asyncio.get_running_loop().call_later(PROBLEM_S, self._note, None)
        self._problems.report("evidence", cause and f"An alert's evidence was not kept: {cause}.")


def _describe(alert: Alert) -> dict[str, Any]:
    return {
        "time": timestamp(alert.at.wall_s),
        "kind": alert.kind,
        "state": alert.state,
        "previous": alert.previous,
        "fault": alert.fault,
        "message": alert.message,
    }
