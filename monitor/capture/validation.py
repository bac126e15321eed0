"""Holding what a plugin yields to the contract, before it leaves the plugin's process."""

import math
from numbers import Real

import numpy as np

from monitor.capture.wire import MAX_BYTES
from monitor.contract import AudioBlock, Demand, Frame, Gap, Item, SourceError
from monitor.redact import redact

MIN_RATE_HZ = 4_000
MAX_RATE_HZ = 768_000
MAX_CHANNELS = 1024
MAX_PIXELS = 25_000_000
_PIXEL_LAYOUTS = {("uint8", ()), ("uint16", ()), ("uint8", (3,))}


def validated(item: object, demand: Demand) -> Item:
    """The item with plain types and no unused channels. SourceError names a plugin's mistake."""
    match item:
        case AudioBlock():
            return _sound(item, demand)
        case Frame():
            return _frame(item)
        case Gap():
            return Gap(str(item.reason))
    raise _mistake(f"a value of type {type(item).__name__}", "an AudioBlock, a Frame or a Gap")


def _sound(block: AudioBlock, demand: Demand) -> AudioBlock:
    samples, rate_hz = block.samples, block.rate_hz
    if not (
        isinstance(samples, np.ndarray)
        and samples.dtype.kind == "f"
        and samples.ndim == 2
        and 1 <= samples.shape[1] <= MAX_CHANNELS
    ):
        raise _mistake(
            f"samples of {_describe(samples)}",
            f"floats shaped (time, channel), with at most {MAX_CHANNELS} channels",
        )
    if not (_is_positive(rate_hz) and MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ):
        raise _mistake(f"a rate of {rate_hz!r} Hz", f"{MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    # The second channel shows whether a microphone is plugged into the wrong side.
    kept = max(demand.channels, 2) if demand.channels else None
    samples = np.ascontiguousarray(samples[:, :kept], np.float32)
    if samples.nbytes > MAX_BYTES:
        raise _mistake(f"a block of {samples.nbytes >> 20} MiB", f"at most {MAX_BYTES >> 20} MiB")
    full_scale_pa = _scale("full_scale_pa", block.full_scale_pa)
    times_s = _scale("snapshot_s", block.snapshot_s), _scale("interval_s", block.interval_s)
    if any(times_s) and not 1 <= (times_s[0] or 0) <= (times_s[1] or 0):
        raise _mistake(f"snapshot_s and interval_s of {times_s}", "1 <= snapshot_s <= interval_s")
    spliced = bool(block.spliced) or any(times_s)
    return AudioBlock(samples, round(float(rate_hz)), full_scale_pa, spliced, *times_s)


def _frame(frame: Frame) -> Frame:
    pixels = frame.pixels
    if not (
        isinstance(pixels, np.ndarray)
        and pixels.ndim >= 2
        and (str(pixels.dtype), pixels.shape[2:]) in _PIXEL_LAYOUTS
    ):
        raise _mistake(
            f"pixels of {_describe(pixels)}",
            "uint8 or uint16 shaped (row, column), or uint8 shaped (row, column, 3)",
        )
    rows, columns = pixels.shape[:2]
    if not 0 < rows * columns <= MAX_PIXELS:
        raise _mistake(f"a frame of {columns} x {rows}", f"1 to {MAX_PIXELS:,} pixels")
    if frame.offset_s != 0 and not _is_positive(frame.offset_s):
        raise _mistake(f"offset_s = {frame.offset_s!r}", "a number of seconds from 0")
    scale, top = (
        _scale("kelvin_per_count", frame.kelvin_per_count),
        _scale("top_count", frame.top_count),
    )
    settings = redact(str(frame.settings))[:1000]
    return Frame(pixels, scale, float(frame.offset_s), round(top) if top else None, settings)


def _scale(name: str, value: float | None) -> float | None:
    if value is not None and not _is_positive(value):
        raise _mistake(f"{name} = {value!r}", "a positive number or None")
    return None if value is None else float(value)


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _describe(array: object) -> str:
    if isinstance(array, np.ndarray):
        return f"{array.dtype} shaped {array.shape}"
    return f"type {type(array).__name__}"


def _mistake(given: str, wanted: str) -> SourceError:
    return SourceError(f"The plugin yielded {given}. It must yield {wanted}.")
