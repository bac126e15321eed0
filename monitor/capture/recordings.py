"""Playing files one after another as a single stream."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from monitor.capture.listing import recordings_in
from monitor.contract import AudioBlock, Demand, Frame, Kind, SourceError
from monitor.errors import InputError


def play(
    paths: Sequence[Path], demand: Demand, *, kelvin_per_count: float | None
) -> Iterator[AudioBlock | Frame]:
    """The sound, or else the frames, in these files. Still images come one period apart."""
    kind: Kind = "acoustic" if demand.period_s is None else "thermal"
    if demand.channels and demand.period_s is not None:
        raise SourceError("Recordings give sound or frames, not both. Use a source for each.")
    try:
        files = [file for path in paths for file in recordings_in(path, kind)]
        if not files:
            raise InputError(f"{', '.join(map(str, paths))}: holds no {kind} recordings.")
        if demand.period_s is None:
            yield from _sound(files)
        else:
            yield from _frames(files, demand.period_s, kelvin_per_count)
    except InputError as error:
        raise SourceError(str(error)) from None


def _sound(files: list[Path]) -> Iterator[AudioBlock]:
    from monitor.capture.audio_files import read_blocks

    for file in files:
        yield from read_blocks(file, block_s=0.05)


def _frames(files: list[Path], period_s: float, kelvin_per_count: float | None) -> Iterator[Frame]:
    from monitor.capture.frame_files import read_frames

    start_s = offset_s = 0.0
    for file in files:
        for frame in read_frames(file, period_s=period_s, kelvin_per_count=kelvin_per_count):
            offset_s = start_s + frame.offset_s
            yield replace(frame, offset_s=offset_s)
        start_s = offset_s + period_s
