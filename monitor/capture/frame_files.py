"""Reading thermal frames from image and video files."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from monitor.capture.listing import VIDEO
from monitor.contract import Frame
from monitor.errors import InputError


def read_frames(
    path: Path, *, period_s: float = 1.0, kelvin_per_count: float | None = None
) -> Iterator[Frame]:
    """An image as one frame, or a video's frames `period_s` apart."""
    if path.suffix.lower() in VIDEO:
        video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        step = max(1, round(period_s * video.get(cv2.CAP_PROP_FPS)))
        index = 0
        while video.grab():
            if index % step == 0:
                yield Frame(video.retrieve()[1], offset_s=index / video.get(cv2.CAP_PROP_FPS))
            index += 1
        return
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise InputError(f"{path}: not readable as an image. Use PNG, BMP, JPEG or TIFF.")
    yield Frame(pixels, kelvin_per_count if pixels.dtype == np.uint16 else None)
