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

VIEWABLE = {"audio": "audio.wav", "spectrum": "spectrum.png", "frame": "frame.png"}
"""The files that a browser can show, by their key in an alert's `evidence`."""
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
    def files(self) -> dict[str, str]:
        """The name of each file, by its key in the alert's `evidence`."""
        sources = {"audio": self.sound, "spectrum": self.view, "frame": self.frame}
        files = {key: VIEWABLE[key] for key, source in sources.items() if source}
        if self.frame:
            files["raw_frame"] = "raw.tiff" if self.frame.kelvin_per_count else "raw.png"
        return files

    def encode(self) -> dict[str, bytes]:
        """The content of each file, by its name."""
        contents = {}
        if self.view:
            sheet = draw_sheet(self.asset, self.alert, self.view)
            contents["spectrum"] = pictures.encode(sheet, ".png")
        if self.frame:
            contents["frame"] = pictures.encode(_viewable(self.frame, self.thermal), ".png")
            contents["raw_frame"] = _lossless(self.frame)
        if self.sound:
            contents["audio"] = _wav(self.sound)
        return {self.files[key]: content for key, content in contents.items()}


def _wav(sound: Sequence[Piece]) -> bytes:
    import soundfile  # most runs raise no alert

    file = io.BytesIO()
    soundfile.write(file, join(sound), RATE_HZ, "FLOAT", format="WAV")
    return file.getvalue()


def _lossless(frame: Frame) -> bytes:
    from monitor.capture.image_files import encode_image

    return encode_image(frame)[1]


def _viewable(frame: Frame, thermal: Thermal | None) -> pictures.Picture:
    shown = pictures.show_frame(frame)
    zoom = max(1, _FRAME_WIDTH // shown.picture.shape[1])
    picture = shown.picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
    if thermal:
        pictures.mark_regions(picture, frame, thermal)
    if shown.span_c:
        picture = add_scale(picture, *shown.span_c)
    return picture
