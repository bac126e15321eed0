"""Playing files one after another as a single stream."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from monitor.capture.listing import recordings_in
from monitor.capture.temperature_tables import Unit
from monitor.contract import AudioBlock, Demand, Frame, Kind, SourceError
from monitor.errors import InputError

MAX_SNAPSHOT_S = 600
_BLOCK_S = {False: 0.05, True: 0.25}
"""Played live, and played once at full speed, where no one waits for a block."""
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
            yield from _sound(files, snapshots, unstated.sample_rate, _BLOCK_S[demand.once])
        else:
            yield from _frames(files, demand.period_s, unstated)
    except InputError as error:
        raise SourceError(str(error)) from None


def _sound(
    files: list[Path], snapshots: Snapshots | None, sample_rate: int | None, block_s: float
) -> Iterator[AudioBlock]:
    from monitor.capture.audio_files import read_blocks

    for file in files:
        if snapshots is None:
            yield from read_blocks(file, block_s=block_s, sample_rate=sample_rate)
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
