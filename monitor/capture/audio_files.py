"""Reading sound files in blocks, through FFmpeg's decoders."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from monitor.capture.health import flat_channels, invalid_channels
from monitor.capture.listing import TABLES
from monitor.capture.sample_tables import read_samples
from monitor.capture.validation import MAX_RATE_HZ, MIN_RATE_HZ
from monitor.capture.windows import sliding_windows
from monitor.contract import AudioBlock, Samples
from monitor.errors import InputError
from monitor.records import Window

_EMPTY_INPUT = 10 ** (-30 / 20)
_WAV_PACKET_BYTES = 2**16
"""FFmpeg's own size is too small for one channel, and too large for the cache with hundreds."""


def read_blocks(
    path: Path, *, block_s: float = 1.0, sample_rate: int | None = None
) -> Iterator[AudioBlock]:
    """A file's samples at its own rate. A table without times needs `sample_rate`."""
    held: list[Samples] = []
    held_count, form, spliced, position_s = 0, (0, 0), True, 0.0
    is_table = path.suffix.lower() in TABLES
    try:
        for samples, rate_hz in read_samples(path, sample_rate) if is_table else _decoded(path):
            _check(path, samples, rate_hz, position_s)
            position_s += len(samples) / rate_hz
            if form != (rate_hz, samples.shape[1]):
                if held_count:
                    yield AudioBlock(np.concatenate(held), form[0], spliced=spliced)
                held, held_count, form, spliced = [], 0, (rate_hz, samples.shape[1]), True
            held.append(samples)
            held_count += len(samples)
            if held_count >= (length := round(block_s * rate_hz)):
                joined, held_count = np.concatenate(held), held_count % length
                for start in range(0, len(joined) - held_count, length):
                    yield AudioBlock(joined[start : start + length], rate_hz, spliced=spliced)
                    spliced = False
                held = [joined[len(joined) - held_count :]]
    except av.FFmpegError as error:
        cause = error.strerror if path.stat().st_size else "the file is empty"
        if isinstance(error, av.error.PatchWelcomeError):
            raise InputError(
                f"{path}: changes its format after {position_s:.0f} s, as when unlike files are "
                "joined. Give the files one by one."
            ) from None
        after = f" after {position_s:.0f} s" if position_s else ""
        raise InputError(
            f"{path}: not readable as sound{after} ({cause}). Copy or record it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if held_count:
        yield AudioBlock(np.concatenate(held), form[0], spliced=spliced)


def is_mute_video(path: Path) -> bool:
    try:
        with _opened(path) as container:
            return not container.streams.audio
    except (av.FFmpegError, OSError):
        return False  # reading it will name the cause


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # FFmpeg reads protocols into names, and a playlist in a file must not make it open others.
    with io.FileIO(path) as file:
        file.name = "recording"
        options = {
            "protocol_whitelist": "none",
            "max_size": str(_WAV_PACKET_BYTES),
            "max_probe_packets": "4",  # it would search each WAV file for DTS, for 80 ms
        }
        with av.open(file, "r", options=options) as container:
            yield container


def _decoded(path: Path) -> Iterator[tuple[Samples, int]]:
    with _opened(path) as container:
        if not container.streams.audio:
            raise InputError(f"{path}: has no sound track.")
        for frame in container.decode(audio=0):
            # FFmpeg's own converter takes only 64 channels.
            found = frame.to_ndarray()
            found = found.T if frame.format.is_planar else found.reshape(frame.samples, -1)
            samples = found.astype(np.float32, order="C")
            if found.dtype.kind != "f":
                samples *= 2.0 ** (1 - 8 * found.itemsize)
            if found.dtype.kind == "u":
                samples -= 1
            yield samples, frame.sample_rate


def _check(path: Path, samples: Samples, rate_hz: int, position_s: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{path}: its sample rate is {rate_hz} Hz. Record at {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz."
        )
    if invalid_channels(samples) is not None:
        raise InputError(
            f"{path}: holds NaN or huge samples after {position_s:.0f} s. Export it again."
        )


def read_windows(
    path: Path, *, hop_s: float = 0.5, channel: int | None = None, sample_rate: int | None = None
) -> Iterator[Window]:
    """The windows of one channel, counted from 1: by default the first that is in use."""
    index, blocks = _sounding_channel(path, read_blocks(path, sample_rate=sample_rate), channel)
    window = None
    for window in sliding_windows(
        (_with(it, index, path) for it in blocks), hop_s=hop_s, channel=index
    ):
        yield window
    if window is None:
        raise InputError(f"{path}: too short. A window needs one second of sound.")


def _with(block: AudioBlock, index: int, path: Path) -> AudioBlock:
    if index >= (count := block.samples.shape[1]):
        raise InputError(f"{path}: has {count} channel(s), so no channel {index + 1}.")
    return block


def _sounding_channel(
    path: Path, blocks: Iterator[AudioBlock], channel: int | None
) -> tuple[int, Iterator[AudioBlock]]:
    """The channel's index, and all the blocks again."""
    silence: list[AudioBlock] = []
    for block in blocks:
        _with(block, (channel or 1) - 1, path)
        levels = np.where(flat_channels(block.samples), 0, block.samples.std(axis=0))
        # An empty input beside the microphone's is not silent: it has its amplifier's noise.
        index = channel - 1 if channel else int(np.argmax(levels > _EMPTY_INPUT * levels.max()))
        if levels[index] > 0:
            return index, chain(silence, [block], blocks)
        # It may last for hours, and one sample stands for a flat line.
        flat = np.broadcast_to(block.samples[0].copy(), block.samples.shape)
        silence.append(replace(block, samples=flat))
    cause = "is silent (a flat line)" if silence else "holds no samples"
    raise InputError(f"{path}: {cause}. Check the microphone and record it again.")
