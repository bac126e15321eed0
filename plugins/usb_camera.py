"""Frames from a V4L2 camera, in 16 bits where it offers them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.contract import Device, Frame, Gap, Pixels, SourceError

# The picture's rows, by the shape of a frame with telemetry.
_LEPTON_ROWS = {(63, 80): 60, (122, 160): 120}
_BOSON_ROWS = {(258, 320): 256, (514, 640): 512}
_INFIRAY_SHAPE, _INFIRAY_KELVIN = (384, 256), 1 / 64
"""A Topdon TC001 or InfiRay P2 Pro sends video above, and temperatures below."""
_NO_CAMERA = re.compile(
    r"codec|\bisp|pisp|rpivid|hevc|[-_ ]dec(oder?)?\b|[-_ ]enc(oder?)?\b", re.IGNORECASE
)


def frames(
    device: Path, size: tuple[int, int] | None, raw: bool, kelvin_per_count: float | None
) -> Iterator[Frame | Gap]:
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
    shape = video.get(cv2.CAP_PROP_FRAME_HEIGHT), video.get(cv2.CAP_PROP_FRAME_WIDTH)
    if infiray := raw and shape == _INFIRAY_SHAPE:
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if kelvin_per_count not in (None, _INFIRAY_KELVIN):
            raise SourceError(f"{device} has a scale of its own. Remove kelvin_per_count.")
    header_votes = 0
    while (pixels := video.read()[1]) is not None:
        counts: Pixels = pixels  # type: ignore[assignment]
        if infiray:
            counts, kelvin_per_count = np.frombuffer(counts.tobytes(), "<u2"), _INFIRAY_KELVIN
            counts = counts.reshape(_INFIRAY_SHAPE)[_INFIRAY_SHAPE[0] // 2 :]
        elif kelvin_per_count is not None and counts.dtype != np.uint16:
            raise SourceError(
                f"{device} gives 8-bit video, which holds no temperatures. Remove kelvin_per_count."
            )
        if rows := _LEPTON_ROWS.get(counts.shape[:2]):
            counts = counts[:rows]  # PureThermal's firmware always puts telemetry last
        elif rows := _BOSON_ROWS.get(counts.shape[:2]):
            header_votes += _header_vote(counts, rows)
            counts = counts[-rows:] if header_votes > 0 else counts[:rows]
        # No scene counts 0, but telemetry and lost packets are full of it.
        torn = counts.dtype == np.uint16 and (counts == 0).mean(axis=1).max() > 0.25
        yield Gap("a frame was torn") if torn else Frame(counts, kelvin_per_count)
    raise SourceError(f"{device} gives no frames. It was unplugged, or another program has it.")


def _header_vote(pixels: Pixels, rows: int) -> int:
    """A Boson can be set to put its telemetry first or last. It is the end that fits worse."""
    extra = len(pixels) - rows
    top = np.abs(pixels[:extra].astype(int) - pixels[extra]).mean()
    return int(np.sign(top - np.abs(pixels[rows:].astype(int) - pixels[rows - 1]).mean()))


def discover(root: Path = Path("/")) -> list[Device]:
    """Each camera's first node, under its most stable name. Nothing is opened."""
    names = {
        node.name: (node / "name").read_text(errors="replace").strip()
        for node in sorted(root.glob("sys/class/video4linux/video*"))
        if (node / "index").read_text().strip() == "0"
    }
    by_path, by_id = (
        {link.resolve().name: link for link in root.glob(f"dev/v4l/{folder}/*")}
        for folder in ("by-path", "by-id")
    )
    devices = []
    for node, name in names.items():
        # Identical cameras without serial numbers take turns at one by-id link.
        alone = list(names.values()).count(name) == 1
        path = (alone and by_id.get(node)) or by_path.get(node) or root / "dev" / node
        if node in by_id or not _NO_CAMERA.search(name):
            devices.append(Device(name, {"device": str(path)}))
    return devices
