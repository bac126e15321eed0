"""Pictures and sounds: the present ones, the kept ones beside them, and an alert's evidence."""

import asyncio
import json
import math
import re
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar, get_args
from urllib.parse import quote

from aiohttp import web

from monitor.alarms.messages import clock_time
from monitor.config.assets import Thermal
from monitor.contract import Frame, Kind, Samples
from monitor.outputs import pictures
from monitor.outputs.contract import Host
from monitor.outputs.evidence import entries
from monitor.outputs.evidence.entries import FILES, FOLDER_PATTERN, Entry
from monitor.outputs.evidence.sound import listening_copy, listening_gain
from monitor.outputs.page import views
from monitor.outputs.page.queries import asset_in, choice, reply
from monitor.outputs.recent import SOUND_S, join
from monitor.records import RATE_HZ

_STOP_DB = 25
"""With no healthy sound to set the scale, a stopped machine is drawn this far below its top."""
_STEP_DB, _STEP_K = 5, 2
"""Scales end on multiples of these, so that they do not twitch."""
_TAKES = 8
"""Pairs of clips that are held for players, which ask for them in parts. Each is under 1 MB."""
_Result = TypeVar("_Result")


class Media:
    """`beside` names a kept entry, and `side` says whether that or the present is wanted."""

    def __init__(self, host: Host, folder: Path, is_kept: Callable[[], bool]) -> None:
        self._host, self._folder, self._is_kept = host, folder, is_kept
        # However many people look, they take at most one thread from the diagnosis.
        self._turn = asyncio.Lock()
        self._entries: dict[str, Entry] = {}
        self._takes: dict[tuple[str | None, ...], dict[str, bytes]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/kept", self._kept),
            web.get("/api/spectrogram", self._spectrogram),
            web.get("/api/frame", self._frame),
            web.get("/api/clip", self._clip),
            web.get(f"/evidence/{{folder:{FOLDER_PATTERN}}}/{{file}}", self._evidence),
        ]

    async def _kept(self, request: web.Request) -> web.Response:
        name, asset = asset_in(request, self._host)
        sensor: Kind = choice(request, "sensor", get_args(Kind))
        own = await self._in_turn(self._entries_of, name, self._host.overview().assets)
        healthy = entries.healthy(own, sensor)
        clips = [it for it in reversed(own) if it.sensor == sensor and it.files]
        baseline = asset.status.baselines.get(sensor)
        if not self._is_kept():
            absent = "Nothing is kept, since evidence is switched off."
        elif baseline and baseline.progress < 1:
            absent = "This is kept once the baseline is learned."
        else:
            absent = "None has been kept of this bearing while it was healthy."
        return reply(
            {
                "healthy": healthy and healthy.name,
                "entries": [{"name": it.name, "label": _label(it, healthy)} for it in clips],
                "absent": absent,
            }
        )

    async def _spectrogram(self, request: web.Request) -> web.Response:
        name, asset = asset_in(request, self._host)
        heard = asset.latest.get("acoustic")
        stopped = heard is not None and not heard.running
        sounds = await self._sounds(request, name)
        return await self._in_turn(_spectrogram, sounds, _side(request, sounds), stopped)

    async def _frame(self, request: web.Request) -> web.Response:
        name, asset = asset_in(request, self._host)
        then = await self._in_turn(self._beside, request, Entry.frame)
        frames = _present(then=then, now=self._host.recent.of(name).live_frame())
        return await self._in_turn(_frame, frames, _side(request, frames), asset.config.thermal)

    async def _clip(self, request: web.Request) -> web.Response:
        name, _ = asset_in(request, self._host)
        take = name, request.query.get("beside"), request.query.get("take")
        side = choice(request, "side", ("now", "then"))
        if side not in (clips := self._takes.get(take, {})):
            made = await self._in_turn(_at_one_gain, await self._sounds(request, name))
            clips = self._takes[take] = made | self._takes.get(take, {})
            if len(self._takes) > _TAKES:
                del self._takes[next(iter(self._takes))]
        return _in_parts(request, clips[_side(request, clips)])

    async def _evidence(self, request: web.Request) -> web.StreamResponse:
        folder, file = self._folder / request.match_info["folder"], request.match_info["file"]
        if file not in FILES:
            raise web.HTTPNotFound
        entry = await asyncio.to_thread(entries.read_entry, folder)
        when = time.strftime("%Y-%m-%d_%H-%M-%S", time.localtime(entry.wall_s))
        name = f"{entry.asset[:60]}_{when}_{file}" if entry.asset else f"{folder.name}_{file}"
        safe = quote(re.sub(r"[^\w.-]+", "-", name).lstrip(".-"))
        return web.FileResponse(
            folder / file, headers={"Content-Disposition": f"inline; filename*=UTF-8''{safe}"}
        )

    async def _in_turn(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        async with self._turn:
            return await asyncio.to_thread(work, *arguments)

    async def _sounds(self, request: web.Request, name: str) -> dict[str, Samples]:
        live = views.live_sound(self._host.overview().assets[name], self._host.recent.of(name))
        then = await self._in_turn(self._beside, request, Entry.sound)
        return _present(then=then, now=join(live)[-SOUND_S * RATE_HZ :] if live else None)

    def _beside(self, request: web.Request, read: Callable[[Entry], _Result]) -> _Result | None:
        name = request.query.get("beside", "")
        if not re.fullmatch(FOLDER_PATTERN, name):
            return None
        return read(entries.read_entry(self._folder / name))

    def _entries_of(self, asset: str, assets: Collection[str]) -> list[Entry]:
        """As `entries.kept`, but of thousands of records it reads only those that may have changed.

        That is one that was still being written, or whose asset has been renamed.
        """
        known = {name: it for name, it in self._entries.items() if it.asset in assets}
        try:
            names = entries.entry_names(self._folder)
        except OSError:  # the evidence output reports why
            names = []
        self._entries = {
            name: known.get(name) or entries.read_entry(self._folder / name) for name in names
        }
        own = (entry for entry in self._entries.values() if entry.asset == asset)
        return sorted(own, key=lambda entry: entry.sequence)


def _label(entry: Entry, healthy: Entry | None) -> str:
    when = clock_time(entry.wall_s)
    if entry.kind == "healthy":
        return f"Healthy, {when}" if entry is healthy else f"Earlier baseline, {when}"
    return f"{when}, {entry.record.get('state', 'daily')}"


def _present(**sides: _Result | None) -> dict[str, _Result]:
    return {side: it for side, it in sides.items() if it is not None}


def _side(request: web.Request, sides: dict[str, Any]) -> str:
    if (side := choice(request, "side", ("now", "then"))) not in sides:
        raise web.HTTPNotFound(text="It is not arriving." if side == "now" else "It is not kept.")
    return side


def _spectrogram(sounds: dict[str, Samples], side: str, stopped: bool) -> web.Response:
    top_db = max(map(pictures.loudest_db, sounds.values()))
    top_db += _STOP_DB if stopped and "then" not in sounds else 0
    top_db = _STEP_DB * math.ceil(top_db / _STEP_DB)
    scales = {"span": [top_db - pictures.RANGE_DB, top_db], "length_s": SOUND_S}
    picture = pictures.spectrogram(sounds[side], SOUND_S, top_db)
    return _picture(picture, scales | {"top_hz": RATE_HZ // 2})


def _frame(frames: dict[str, Frame], side: str, thermal: Thermal | None) -> web.Response:
    if span := pictures.shared_span(frames.values(), thermal):
        span = _STEP_K * math.floor(span[0] / _STEP_K), _STEP_K * math.ceil(span[1] / _STEP_K)
    shown = pictures.show_frame(frames[side], thermal, span)
    height, width = frames[side].pixels.shape[:2]
    facts = {"span": shown.span_c, "hot_spot": shown.hot_spot, "width": width, "height": height}
    regions = thermal.model_dump(include={"roi", "reference_roi"}) if thermal else {}
    return _picture(shown.picture, facts | regions)


def _picture(picture: pictures.Picture, facts: dict[str, Any]) -> web.Response:
    body, headers = pictures.encode(picture, ".jpg"), {"X-Picture": json.dumps(facts)}
    return web.Response(body=body, content_type="image/jpeg", headers=headers)


def _at_one_gain(sounds: dict[str, Samples]) -> dict[str, bytes]:
    """So that the louder one sounds louder."""
    gain = min(map(listening_gain, sounds.values()), default=1)
    return {side: listening_copy(samples, gain) for side, samples in sounds.items()}


def _in_parts(request: web.Request, wav: bytes) -> web.Response:
    """iOS plays sound only from a server that honours Range."""
    headers = {"Accept-Ranges": "bytes", "Content-Type": "audio/wav"}
    if "Range" not in request.headers:
        return web.Response(body=wav, headers=headers)
    try:
        part = range(len(wav))[request.http_range]
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{len(wav)}"
    except (ValueError, IndexError):
        raise web.HTTPRequestRangeNotSatisfiable from None
    return web.Response(status=206, body=wav[part.start : part.stop], headers=headers)
