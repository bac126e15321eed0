"""What the field does to frames, for testing. None of it shares code with training's copies."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from monitor.capture.frame_files import read_frames
from monitor.capture.listing import recordings_in
from monitor.contract import Frame

Condition = Callable[[Sequence[Frame], np.random.Generator], list[Frame]]


def clean(frames: Sequence[Frame], rng: np.random.Generator) -> list[Frame]:
    return list(frames)


def moved(frames: Sequence[Frame], rng: np.random.Generator) -> list[Frame]:
    """By 10 pixels, each frame in a direction of its own."""
    result = []
    for frame in frames:
        angle = rng.uniform(0, 2 * np.pi)
        x, y = round(10 * np.cos(angle)), round(10 * np.sin(angle))
        padded = cv2.copyMakeBorder(frame.pixels, 10, 10, 10, 10, cv2.BORDER_REFLECT)
        height, width = frame.pixels.shape[:2]
        result.append(Frame(padded[10 + y : 10 + y + height, 10 + x : 10 + x + width]))
    return result


def jpeg(frames: Sequence[Frame], rng: np.random.Generator) -> list[Frame]:
    files = (cv2.imencode(".jpg", f.pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1] for f in frames)
    return [Frame(cv2.imdecode(file, cv2.IMREAD_COLOR)) for file in files]


def noisy(frames: Sequence[Frame], rng: np.random.Generator) -> list[Frame]:
    """The same noise in all three channels, so that the grey image gets the full 2 levels."""
    sums = (f.pixels + rng.normal(0, 2, (*f.pixels.shape[:2], 1)) for f in frames)
    return [Frame(pixels.round().clip(0, 255).astype(np.uint8)) for pixels in sums]


def h264(frames: Sequence[Frame], rng: np.random.Generator) -> list[Frame]:
    """As one stream, through x264 at its default quality and 4:2:0."""
    stack = np.stack([frame.pixels for frame in frames])
    raw = f"-f rawvideo -pix_fmt bgr24 -s {stack.shape[2]}x{stack.shape[1]}"
    data = stack.tobytes()
    for step in (
        f"{raw} -i - -c:v libx264 -crf 23 -pix_fmt yuv420p -threads 1 -f h264 -",
        f"-f h264 -i - {raw} -",
    ):
        command = ["ffmpeg", "-v", "error", *step.split()]
        data = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
    return [Frame(pixels) for pixels in np.frombuffer(data, np.uint8).reshape(stack.shape)]


CONDITIONS: dict[str, Condition] = {
    "Clean": clean,
    "Moved 10 px": moved,
    "JPEG 75": jpeg,
    "Noise of 2 levels": noisy,
    "H.264": h264,
}


def overheated(frame: Frame, factor: float) -> Frame:
    """The same pattern, further from the background colour in the frame's corner."""
    background = frame.pixels[:10, :10].mean(axis=(0, 1))
    return Frame((background + factor * (frame.pixels - background)).clip(0, 255).astype(np.uint8))


def other_scenes(data: Path, like: Sequence[Frame]) -> list[Frame]:
    """FLIR pictures and photographs, each at four spans, in the size and palette of `like`.

    The palette is taken from those frames, so that colour alone gives nothing away.
    """
    colours = np.concatenate([frame.pixels[::4, ::4].reshape(-1, 3) for frame in like])
    greys = cv2.cvtColor(colours[None], cv2.COLOR_BGR2GRAY)[0]
    palette = colours[np.unique(greys, return_index=True)[1]]
    pictures = [
        frame.pixels
        for path in recordings_in(data / "flir-files", "thermal")
        for frame in read_frames(path)
    ] + [getattr(skimage.data, name)() for name in ("camera", "coins", "moon", "clock", "coffee")]
    scenes = []
    for picture in pictures:
        grey = np.atleast_3d(picture).mean(axis=2)
        grey = cv2.resize(grey, like[0].pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
        shares = (grey - grey.min()) / np.ptp(grey)
        for span in (0.1, 0.25, 0.5, 1):
            scenes.append(Frame(palette[(shares * span * (len(palette) - 1)).round().astype(int)]))
    return scenes
