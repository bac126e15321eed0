"""What is kept of one alert, and how each file is encoded."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.alarms.records import Alert, SpectrumView
from monitor.config.assets import Thermal
from monitor.contract import Frame
from monitor.outputs import pictures
from monitor.outputs.evidence.sheet import add_scale, draw_sheet
from monitor.outputs.recent import Piece, join
from monitor.records import RATE_HZ

FILES = {
    "audio": "audio.wav",
    "spectrum": "spectrum.png",
    "frame": "frame.png",
    "raw_frame": "frame.tiff",
}
"""The file behind each key of an alert's `evidence`."""
_FRAME_WIDTH = 640


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    """What the sensors held at an alert. A dead sensor contributes nothing."""

    asset: str
    alert: Alert
    sound: Sequence[Piece] = ()
    view: SpectrumView | None = None
    frame: Frame | None = None
    thermal: Thermal | None = None

    @property
    def keys(self) -> list[str]:
        sources = {
            "audio": self.sound,
            "spectrum": self.view,
            "frame": self.frame,
            "raw_frame": self.frame,
        }
        return [key for key, source in sources.items() if source]

    def encode(self) -> dict[str, bytes]:
        """The content of each file, by its name."""
        contents = {}
        if self.view:
            sheet = draw_sheet(self.asset, self.alert, self.view)
            contents["spectrum"] = pictures.encode(sheet, ".png")
        if self.frame:
            contents["frame"] = pictures.encode(_viewable(self.frame, self.thermal), ".png")
            contents["raw_frame"] = _tiff(self.frame)
        if self.sound:
            contents["audio"] = _wav(self.sound)
        return {FILES[key]: content for key, content in contents.items()}


def _wav(sound: Sequence[Piece]) -> bytes:
    import soundfile  # most runs raise no alert

    file = io.BytesIO()
    soundfile.write(file, join(sound), RATE_HZ, "FLOAT", format="WAV")
    return file.getvalue()


def _tiff(frame: Frame) -> bytes:
    import tifffile

    file = io.BytesIO()
    pixels = frame.pixels[..., ::-1] if frame.pixels.ndim == 3 else frame.pixels
    metadata = {"kelvin_per_count": frame.kelvin_per_count}
    tifffile.imwrite(file, pixels, compression="zlib", metadata=metadata)
    return file.getvalue()


def _viewable(frame: Frame, thermal: Thermal | None) -> pictures.Picture:
    shown = pictures.show_frame(frame)
    zoom = max(1, _FRAME_WIDTH // shown.picture.shape[1])
    picture = shown.picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
    if thermal:
        pictures.mark_regions(picture, frame, thermal)
    if shown.span_c:
        picture = add_scale(picture, *shown.span_c)
    return picture
