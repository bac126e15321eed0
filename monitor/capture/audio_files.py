"""Reading sound files in blocks, through libsndfile."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from monitor.capture.health import flat_channels, invalid_channels
from monitor.capture.validation import MAX_RATE_HZ, MIN_RATE_HZ
from monitor.capture.windows import sliding_windows
from monitor.contract import AudioBlock
from monitor.errors import InputError
from monitor.records import Window

_EMPTY_INPUT = 10 ** (-30 / 20)


def read_blocks(path: Path, *, block_s: float = 1.0) -> Iterator[AudioBlock]:
    """A file's samples at its own rate. The first block is marked as spliced."""
    try:
        with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            rate_hz = sound.samplerate
            if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
                raise InputError(
                    f"{path}: its sample rate is {rate_hz} Hz. "
                    f"Record at {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz."
                )
            position = 0
            while len(samples := sound.read(round(block_s * rate_hz), "float32", always_2d=True)):
                if invalid_channels(samples) is not None:
                    raise InputError(
                        f"{path}: holds NaN, infinite or huge samples after "
                        f"{position / rate_hz:.0f} s. Export it again."
                    )
                yield AudioBlock(samples, rate_hz, spliced=position == 0)
                position += len(samples)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".") if path.stat().st_size else "the file is empty"
        raise InputError(
            f"{path}: not readable as sound ({cause}). Use WAV, FLAC or Ogg."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def read_windows(path: Path, *, hop_s: float = 0.5, channel: int | None = None) -> Iterator[Window]:
    """The windows of one channel, counted from 1: by default the first that is in use."""
    index = _sounding_channel(path, channel)
    window = None
    for window in sliding_windows(read_blocks(path), hop_s=hop_s, channel=index):
        yield window
    if window is None:
        raise InputError(f"{path}: too short. A window needs one second of sound.")


def _sounding_channel(path: Path, channel: int | None) -> int:
    cause = None
    for block in read_blocks(path):
        count = block.samples.shape[1]
        if channel is not None and channel > count:
            raise InputError(f"{path}: has {count} channel(s), so no channel {channel}.")
        levels = np.where(flat_channels(block.samples), 0, block.samples.std(axis=0))
        # An empty input beside the microphone's is not silent: it has its amplifier's noise.
        index = channel - 1 if channel else int(np.argmax(levels > _EMPTY_INPUT * levels.max()))
        if levels[index] > 0:
            return index
        cause = "is silent (a flat line)"
    if cause is None and path.stat().st_size > 10_000:
        raise InputError(
            f"{path}: its header counts no samples, as when a recorder is cut off. "
            "Repair it with: ffmpeg -ignore_length 1 -i FILE NEW.wav"
        )
    raise InputError(
        f"{path}: {cause or 'holds no samples'}. Check the microphone and record it again."
    )
