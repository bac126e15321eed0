"""How items cross a pipe or a local socket: two lengths, a JSON header, and raw numbers."""

import json
import struct
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from monitor.contract import AudioBlock, Frame, Gap, Item

if TYPE_CHECKING:
    import asyncio  # costs each child 5 MB

MAX_BYTES = 128 * 2**20
_LENGTHS = struct.Struct("<II")
KEEP_ALIVE = _LENGTHS.pack(0, 0)
"""Says that a paced source is waiting for its next item's time, and has not hung."""


@dataclass(frozen=True, slots=True)
class Outage:
    """The source gives no data, until its next item says otherwise."""

    reason: str
    final: bool = False
    """A recording ended, so nothing follows."""


_TYPES = {kind.__name__: kind for kind in (AudioBlock, Frame, Gap, Outage)}


def parts(item: Item | Outage) -> tuple[bytes, memoryview]:
    """A message in two pieces, so that large arrays need no copy."""
    header: dict[str, Any] = {"type": type(item).__name__, "fields": {}}
    numbers = memoryview(b"")
    for field in fields(item):
        value = getattr(item, field.name)
        if isinstance(value, np.ndarray):
            header["array"] = [field.name, value.dtype.str, value.shape]
            numbers = np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        else:
            header["fields"][field.name] = value
    text = json.dumps(header).encode()
    return _LENGTHS.pack(len(text), len(numbers)) + text, numbers


def encode(item: Item | Outage) -> bytes:
    return b"".join(parts(item))


async def next_message(reader: "asyncio.StreamReader") -> Item | Outage | None:
    """The next item, whose array is read-only, or None for a keep-alive."""
    header_size, array_size = _LENGTHS.unpack(await reader.readexactly(_LENGTHS.size))
    if not header_size:
        return None
    if max(header_size, array_size) > MAX_BYTES:
        raise ValueError("the stream of items is garbled")
    header = json.loads(await reader.readexactly(header_size))
    if "array" in header:
        name, dtype, shape = header["array"]
        numbers = await reader.readexactly(array_size)
        header["fields"][name] = np.frombuffer(numbers, dtype).reshape(shape)
    return _TYPES[header["type"]](**header["fields"])


async def receive(reader: "asyncio.StreamReader") -> Item | Outage:
    """The next item. Raises IncompleteReadError at the end of the stream."""
    while (item := await next_message(reader)) is None:
        pass
    return item
