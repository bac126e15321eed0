"""Reading thermal frames from image and video files."""

import mmap
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from monitor.capture.image_files import read_flir, read_images, refuse_oversized
from monitor.capture.listing import FLIR, TABLES, VIDEO
from monitor.capture.temperature_tables import Unit, read_temperatures
from monitor.contract import Frame
from monitor.errors import InputError

# FFmpeg's tags for pixel formats.
_GREY_8 = b"Y800"
_GREY_16 = b"Y1\x00\x10"


def read_frames(
    path: Path,
    *,
    period_s: float = 1.0,
    kelvin_per_count: float | None = None,
    unit: Unit | None = None,
) -> Iterator[Frame]:
    """An image's pages, or a video's frames, `period_s` apart.

    `kelvin_per_count` serves for 16-bit files that do not state their own scale, and `unit` for
    temperatures that do not state theirs.
    """
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError(f"{path}: the file is empty. Copy or record it again.")
            # OpenCV reads patterns and protocols into names, and cannot take all that Linux allows.
            alias = f"/proc/self/fd/{file.fileno()}"
            frames: Iterable[Frame]
            if (suffix := path.suffix.lower()) in VIDEO:
                frames = _read_video(path, alias, period_s)
            elif suffix in FLIR:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                frames = read_flir(path, content, period_s)
            elif suffix in TABLES:
                frames = [read_temperatures(path, unit)]
            else:
                frames = read_images(path, alias, period_s, unit)
            for frame in frames:
                if frame.pixels.dtype == np.uint16 and frame.kelvin_per_count is None:
                    frame = Frame(frame.pixels, kelvin_per_count, frame.offset_s)
                yield frame
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def _read_video(path: Path, alias: str, period_s: float) -> Iterator[Frame]:
    video = cv2.VideoCapture(alias, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        if video.isOpened():
            _keep_depth(path, video)
            width, height = map(video.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            refuse_oversized(path, int(width), int(height))
        frame_s = 1 / rate if (rate := video.get(cv2.CAP_PROP_FPS)) > 0 else period_s
        due_s, offset_s = 0.0, -frame_s
        while video.grab():
            stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            offset_s = stamp_s if stamp_s > offset_s else offset_s + frame_s
            # Time stamps are rounded to milliseconds.
            if offset_s + 0.001 >= due_s and (pixels := video.retrieve()[1]) is not None:
                due_s = ((offset_s + 0.001) // period_s + 1) * period_s
                yield Frame(pixels, offset_s=offset_s)  # type: ignore[arg-type]
        if not due_s:
            raise InputError(
                f"{path}: not readable as video. It is damaged, cut off or in a rare format. "
                "Use H.264 or FFV1 in Matroska (.mkv)."
            )
    finally:
        video.release()


def _keep_depth(path: Path, video: cv2.VideoCapture) -> None:
    """Stop OpenCV from turning grey frames into 8-bit colour, as it does unasked."""
    tag = (int(video.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) % 2**32).to_bytes(4, "little")
    if tag in (_GREY_8, _GREY_16):
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    elif tag.startswith(b"Y1\x00") or tag.endswith(b"\x001Y"):
        raise InputError(
            f"{path}: this kind of deep grey video would be cut to 8 bits. "
            "Convert it with: ffmpeg -i FILE -c:v ffv1 -pix_fmt gray16le NEW.mkv"
        )
