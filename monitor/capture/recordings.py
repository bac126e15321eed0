"""Playing files one after another as a single stream."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from monitor.capture.health import flat_channels
from monitor.capture.listing import recordings_in
from monitor.capture.temperature_tables import Unit
from monitor.contract import AudioBlock, Demand, Frame, Kind, SourceError
from monitor.errors import InputError

MAX_SNAPSHOT_S = 600
_BLOCK_S = 0.05
_FULL_SPEED_S = 4
"""Where no one waits for a block, it lasts up to a second, and this long in all its channels."""
Snapshots = tuple[float | None, float]
"""Their length, or None for one a file, and the time from one to the next."""


class Unstated(NamedTuple):
    """What some files do not say of themselves."""

    kelvin_per_count: float | None
    unit: Unit | None
    sample_rate: int | None


def play(
    paths: Sequence[Path],
    demand: Demand,
    unstated: Unstated,
    snapshots: Snapshots | None,
) -> Iterator[AudioBlock | Frame]:
    """The sound, or else the frames, in these files. Still images come one period apart."""
    kind: Kind = "acoustic" if demand.period_s is None else "thermal"
    if demand.channels and demand.period_s is not None:
        raise SourceError("Recordings give sound or frames, not both. Use a source for each.")
    if snapshots and kind == "thermal":
        raise SourceError("snapshot_s and interval_s are for sound. Images come period_s apart.")
    try:
        files = [file for path in paths for file in recordings_in(path, kind)]
        if not files:
            raise InputError(f"{', '.join(map(str, paths))}: holds no {kind} recordings.")
        if demand.period_s is None:
            longest_s = min(_FULL_SPEED_S / max(demand.channels, 1), 1) * demand.once
            parts = max(round(longest_s / _BLOCK_S), 1)
            yield from _sound(files, snapshots, unstated.sample_rate, parts)
        else:
            yield from _frames(files, demand.period_s, unstated)
    except InputError as error:
        raise SourceError(str(error)) from None


def _sound(
    files: list[Path], snapshots: Snapshots | None, sample_rate: int | None, parts: int
) -> Iterator[AudioBlock]:
    from monitor.capture.audio_files import read_blocks

    for file in files:
        if snapshots is None:
            for block in read_blocks(file, block_s=parts * _BLOCK_S, sample_rate=sample_rate):
                yield from _split_at_dropouts(block) if parts > 1 else [block]
            continue
        length_s, interval_s = snapshots
        longest_s = min(interval_s, MAX_SNAPSHOT_S)
        for whole in read_blocks(
            file, block_s=length_s or longest_s + 0.01, sample_rate=sample_rate
        ):
            heard_s = len(whole.samples) / whole.rate_hz
            if length_s is None and not 1 <= heard_s <= longest_s:
                raise InputError(
                    f"{file}: as one snapshot, it must last 1 to {longest_s:g} s. If it holds "
                    "several, give their length as snapshot_s."
                )
            if heard_s >= 1:  # the end of a file may be too short for a window
                yield from _snapshot(whole, min(heard_s, interval_s), interval_s)


def _split_at_dropouts(block: AudioBlock) -> list[AudioBlock]:
    """Only a whole block counts as flat, so a long one would hide what the daemon would see."""
    samples, length = block.samples, round(_BLOCK_S * block.rate_hz)
    parts = samples[: len(samples) // length * length].reshape(-1, length, samples.shape[1])
    flat = flat_channels(parts.swapaxes(0, 1))
    if (flat == flat[:1]).all():
        return [block]
    return [
        AudioBlock(samples[at : at + length], block.rate_hz, spliced=block.spliced and not at)
        for at in range(0, len(samples), length)
    ]


def _snapshot(whole: AudioBlock, length_s: float, interval_s: float) -> Iterator[AudioBlock]:
    samples, rate_hz = whole.samples, whole.rate_hz
    yield AudioBlock(samples[:rate_hz], rate_hz, None, True, length_s, interval_s)
    for start in range(rate_hz, len(samples), rate_hz):
        yield AudioBlock(samples[start : start + rate_hz], rate_hz)


def _frames(files: list[Path], period_s: float, unstated: Unstated) -> Iterator[Frame]:
    from monitor.capture.frame_files import read_frames

    start_s = offset_s = 0.0
    for file in files:
        for frame in read_frames(
            file, period_s=period_s, kelvin_per_count=unstated.kelvin_per_count, unit=unstated.unit
        ):
            offset_s = start_s + frame.offset_s
            yield replace(frame, offset_s=offset_s)
        start_s = offset_s + period_s
