"""Writing a sensor's items to lossless files, each of which `train` can use."""

import itertools
import math
import os
from abc import ABC, abstractmethod
from datetime import UTC, datetime
from pathlib import Path

import soundfile

from monitor.capture import health
from monitor.capture.image_files import encode_image
from monitor.contract import AudioBlock, Frame, Item, Samples
from monitor.records import Region

_MAX_FILE_S = 600  # keeps a WAV file under its 4 GB at every rate
_SHORTEST_S = 1


class Recorder(ABC):
    """One sensor's recording. Its methods raise OSError when a file cannot be written."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.files: list[Path] = []
        self.recorded_s = 0.0
        self.useful_s: float | None = None
        """When data was last kept."""
        self.trouble = "the source gives none"
        """Why the latest data was left out."""
        self._folder, self._seconds = folder, seconds
        self._stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        self._numbers = itertools.count(1)

    @property
    def done(self) -> bool:
        return self.recorded_s >= self._seconds

    @abstractmethod
    def add(self, item: Item, time_s: float) -> None:
        """Take an item that arrived at this time."""

    @abstractmethod
    def cut(self) -> None:
        """End the unbroken stretch."""

    def _new_file(self, suffix: str) -> Path:
        """An empty file under a name that nobody had, and that sorts by time."""
        self._folder.mkdir(parents=True, exist_ok=True)
        while True:
            path = self._folder / f"{self._stamp}-{next(self._numbers):04}{suffix}"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path


class SoundRecorder(Recorder):
    """One channel as 32-bit float WAV, with a new file after each gap."""

    def __init__(self, folder: Path, seconds: float, channel: int) -> None:
        super().__init__(folder, seconds)
        self._channel = channel
        self._file: soundfile.SoundFile | None = None
        self._path: Path | None = None
        self._closed_s = 0.0

    def add(self, item: Item, time_s: float) -> None:
        if isinstance(item, Frame):
            return
        if not isinstance(item, AudioBlock):
            self._skip(item.reason)
        elif not (samples := item.samples[:, self._channel - 1 : self._channel]).size:
            self._skip(f"the source has only {item.samples.shape[1]} channel(s)")
        elif health.invalid_channels(samples) is not None or health.flat_channels(samples)[0]:
            self._skip("the channel is a flat line")
        else:
            self._write(item, samples, time_s)

    def _skip(self, reason: str) -> None:
        self.trouble = reason
        self.cut()

    def _write(self, block: AudioBlock, samples: Samples, time_s: float) -> None:
        rate_hz = block.rate_hz
        if self._file is not None and (
            block.spliced
            or rate_hz != self._file.samplerate
            or self._file.frames >= _MAX_FILE_S * rate_hz
        ):
            self.cut()
        wanted = math.ceil(max(self._seconds - self._closed_s, _SHORTEST_S) * rate_hz)
        try:
            if self._file is None:
                self._path = self._new_file(".wav")
                self._file = soundfile.SoundFile(os.fsencode(self._path), "w", rate_hz, 1, "FLOAT")
            self._file.write(samples[: wanted - self._file.frames])
        except (soundfile.LibsndfileError, AssertionError):  # it asserts that all was written
            raise OSError(0, "the disk is full or failing") from None
        if self._file.frames >= _SHORTEST_S * rate_hz:
            self.useful_s = time_s
            self.recorded_s = self._closed_s + self._file.frames / rate_hz
        if self._file.frames == wanted:
            self.recorded_s = max(self.recorded_s, self._seconds)

    def cut(self) -> None:
        if self._file is not None:
            self._file.close()
        if self._path is not None:
            if self.recorded_s > self._closed_s:
                self.files.append(self._path)
            else:  # too short for a window
                self._path.unlink()
        self._file, self._path, self._closed_s = None, None, self.recorded_s


class FrameRecorder(Recorder):
    """Each new picture as a file of its own. A frozen or unusable picture is left out."""

    def __init__(self, folder: Path, seconds: float, regions: list[Region]) -> None:
        super().__init__(folder, seconds)
        self._regions = regions
        self._last: Frame | None = None
        self._last_s: float | None = None

    def add(self, item: Item, time_s: float) -> None:
        if isinstance(item, AudioBlock):
            return
        if not isinstance(item, Frame):
            self.trouble = item.reason
        elif health.is_repeat(item, self._last):
            self.trouble = "the picture is frozen"
        elif defect := health.frame_defect(item, self._regions):
            self.trouble = defect
        else:
            self._write(item)
            self.useful_s = time_s
            self.recorded_s += 0 if self._last_s is None else time_s - self._last_s
            self._last, self._last_s = item, time_s

    def _write(self, frame: Frame) -> None:
        suffix, content = encode_image(frame)
        path = self._new_file(suffix)
        try:
            path.write_bytes(content)
        except OSError:
            path.unlink()
            raise
        self.files.append(path)

    def cut(self) -> None:
        self._last_s = None
