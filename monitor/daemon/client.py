"""Reaching the running daemon through its control socket."""

import asyncio
import contextlib
import hashlib
import json
import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from monitor.capture.wire import Outage, receive
from monitor.config.load import Config, load_config, state_dir_of
from monitor.contract import Item
from monitor.errors import InputError

SOCKET = "control.sock"
ANSWER_S = 30.0


class NotRunning(InputError):
    """No daemon answers on this config's state directory."""


@contextlib.contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """A short name for the socket, whose real path may pass the kernel's 107 bytes."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET}"
    finally:
        os.close(folder)


def fingerprint(config: Config, source: str) -> str:
    """Equal for two configs that open a source in the same way."""
    settings = type(config.sources[source]), asdict(config.sources[source]), config.demand(source)
    return hashlib.sha256(repr(settings).encode()).hexdigest()


@contextlib.asynccontextmanager
async def _ask(
    state_dir: Path, message: dict[str, Any]
) -> AsyncIterator[tuple[dict[str, Any], asyncio.StreamReader]]:
    path = state_dir / SOCKET
    try:
        with socket_address(state_dir) as address:
            reader, writer = await asyncio.open_unix_connection(address, limit=2**26)
    except PermissionError:
        raise InputError(
            f"{path}: permission denied. Use sudo, or join the daemon's group."
        ) from None
    except OSError:
        raise NotRunning(
            f"{path}: no daemon answers. Start it, or name its config with --config."
        ) from None
    try:
        writer.write(json.dumps({**message, "sudo": os.environ.get("SUDO_USER")}).encode() + b"\n")
        try:
            answer = json.loads(await asyncio.wait_for(reader.readline(), ANSWER_S))
        except (OSError, ValueError):
            raise InputError(f"{path}: the daemon gave no answer. See its log.") from None
        if "error" in answer:
            raise InputError(answer["error"])
        yield answer, reader
    finally:
        writer.close()


async def request(path: Path, command: str, **arguments: object) -> dict[str, Any]:
    """To the daemon of this config file."""
    try:
        async with _ask(state_dir_of(path), {"command": command, **arguments}) as (answer, _):
            return answer
    except NotRunning:
        load_config(path)  # a slip in it may be the cause
        raise


def flush(path: Path) -> str | None:
    """Have this config's daemon, if one runs, write all that it holds. Says why it could not."""

    async def ask() -> str | None:
        async with _ask(state_dir_of(path), {"command": "flush"}) as (answer, _):
            return answer["problem"]

    try:
        return asyncio.run(ask())
    except NotRunning:
        return None


@contextlib.asynccontextmanager
async def tap(config: Config, source: str) -> AsyncIterator[AsyncIterator[Item | Outage]]:
    """A copy of all that a source gives the daemon from now on."""

    async def items(reader: asyncio.StreamReader) -> AsyncIterator[Item | Outage]:
        try:
            while True:
                yield await receive(reader)
        except (asyncio.IncompleteReadError, ConnectionError):
            yield Outage("The daemon stopped, or closed this source.", final=True)

    message = {"command": "tap", "source": source, "settings": fingerprint(config, source)}
    async with _ask(config.monitor.state_dir, message) as (answer, reader):
        if not answer["open"]:
            raise NotRunning(f"The running daemon does not use {source} with these settings.")
        yield items(reader)
