"""Frames from a V4L2 camera, in 16 bits where it offers them."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.contract import Device, Frame, Pixels, SourceError

# The picture's rows, by the shape of a Lepton's or Boson's frame with telemetry.
_PICTURE_ROWS = {(63, 80): 60, (122, 160): 120, (258, 320): 256, (514, 640): 512}


def frames(
    device: Path, size: tuple[int, int] | None, raw: bool, kelvin_per_count: float | None
) -> Iterator[Frame]:
    if not device.exists():
        raise SourceError(f"{device} is absent. Plug the camera in, or check the name.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise SourceError(f"{device} may not be opened. This user must be in the video group.")
    import cv2

    video = cv2.VideoCapture(str(device.resolve()), cv2.CAP_V4L2)
    if not video.isOpened():
        raise SourceError(f"{device} does not open. It is in use, or it is not a camera.")
    if size:
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    y16 = cv2.VideoWriter.fourcc("Y", "1", "6", " ")
    if raw and video.set(cv2.CAP_PROP_FOURCC, y16) and video.get(cv2.CAP_PROP_FOURCC) == y16:
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    rows = None
    while (pixels := video.read()[1]) is not None:
        if kelvin_per_count is not None and pixels.dtype != np.uint16:
            raise SourceError(
                f"{device} gives 8-bit video, which holds no temperatures. Remove kelvin_per_count."
            )
        counts: Pixels = pixels  # type: ignore[assignment]
        if rows := rows or _picture_rows(counts):
            yield Frame(counts[rows], kelvin_per_count)
    raise SourceError(f"{device} gives no frames. It was unplugged, or another program has it.")


def _picture_rows(pixels: Pixels) -> slice | None:
    """The rows that are not telemetry, which a camera may be set to put first or last."""
    rows = _PICTURE_ROWS.get(pixels.shape[:2])
    if rows is None:
        return slice(None)
    extra = len(pixels) - rows
    top = np.abs(pixels[:extra].astype(int) - pixels[extra]).mean()
    bottom = np.abs(pixels[rows:].astype(int) - pixels[rows - 1]).mean()
    if top == bottom:  # a blank frame, as at power-up, tells nothing
        return None
    return slice(extra, None) if top > bottom else slice(rows)


def discover(root: Path = Path("/")) -> list[Device]:
    """Each camera's first node, under its most stable name. Nothing is opened."""
    links = [*root.glob("dev/v4l/by-path/*"), *root.glob("dev/v4l/by-id/*")]
    stable = {link.resolve().name: link for link in links}
    return [
        Device(
            (node / "name").read_text(errors="replace").strip(),
            {"device": str(stable.get(node.name, root / "dev" / node.name))},
        )
        for node in sorted(root.glob("sys/class/video4linux/video*"))
        if (node / "index").read_text().strip() == "0"
    ]
