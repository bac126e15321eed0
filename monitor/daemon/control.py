"""The control socket. Whoever may write to its file is an operator."""

import asyncio
import contextlib
import json
import pwd
import socket
import struct
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from monitor.capture.wire import Outage, encode
from monitor.config.problems import explain
from monitor.contract import Gap, Item
from monitor.daemon.client import SOCKET, socket_address
from monitor.daemon.commands import Commands, Request
from monitor.daemon.feeds import Feeds
from monitor.errors import InputError
from monitor.problems import Problems

TAP_BACKLOG_BYTES = 32 * 2**20


class Control:
    def __init__(self, commands: Commands, feeds: Feeds, problems: Problems) -> None:
        self._commands, self._feeds, self._problems = commands, feeds, problems
        self._clients: set[asyncio.StreamWriter] = set()

    @contextlib.asynccontextmanager
    async def listening(self, state_dir: Path) -> AsyncIterator[None]:
        path, server = state_dir / SOCKET, None
        try:
            with socket_address(state_dir) as address:
                server = await asyncio.start_unix_server(self._serve, address)
            path.chmod(0o660)
        except OSError as error:
            self._problems.report(
                "control",
                f"{path} cannot be made ({error.strerror}), so operator commands are off. "
                "Mend the disk and restart.",
            )
        try:
            yield
        finally:
            if server:
                server.close()
                with contextlib.suppress(OSError):
                    path.unlink()
            for writer in self._clients:
                writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        try:
            request = Request.model_validate_json(await asyncio.wait_for(reader.readline(), 10))
            if request.command == "tap":
                await self._tap(request, reader, writer)
            else:
                _answer(writer, await self._commands.run(request, _who(writer, request)))
        except ValidationError as error:
            _answer(writer, {"error": " ".join(explain(error, None)).removeprefix(": ")})
        except (InputError, ValueError) as error:
            _answer(writer, {"error": str(error)})
        except (OSError, asyncio.CancelledError):
            pass  # the client left or never spoke, or the daemon stops: Python 3.11 would log that
        finally:
            self._clients.remove(writer)
            writer.close()

    async def _tap(
        self, request: Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        feed = self._feeds.find(request.source, request.settings)
        _answer(writer, {"open": feed is not None})
        if feed is None:
            return
        behind = False

        def copy(item: Item | Outage) -> None:
            nonlocal behind
            if writer.is_closing():
                return
            if writer.transport.get_write_buffer_size() < TAP_BACKLOG_BYTES:
                writer.write(encode(item))
                behind = False
                return
            self._problems.dropped["taps"] += 1
            if not behind:
                writer.write(encode(Gap("the reader fell behind the daemon")))
            behind = True

        with feed.observed(copy):
            while self._feeds.find(request.source, request.settings) is feed:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(reader.read(1), 1)
                    return


def _answer(writer: asyncio.StreamWriter, answer: dict[str, Any]) -> None:
    writer.write(json.dumps(answer).encode() + b"\n")


def _who(writer: asyncio.StreamWriter, request: Request) -> str:
    """The kernel names the caller. Only root is believed about who ran sudo."""
    peer = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    _, uid, _ = struct.unpack("iII", peer)
    if uid == 0 and request.sudo:
        return request.sudo
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"
