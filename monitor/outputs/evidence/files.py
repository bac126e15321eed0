"""What is kept of one alert or clip, and how each file is encoded."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from monitor.alarms.records import Alert, SpectrumView
from monitor.config.assets import Thermal
from monitor.contract import Frame, Samples
from monitor.outputs import pictures
from monitor.outputs.evidence.entries import FILES, Entry
from monitor.outputs.evidence.frame_sheet import draw_frames
from monitor.outputs.evidence.sheet import draw_sheet
from monitor.outputs.evidence.sound import listening_copy, listening_gain
from monitor.outputs.recent import Piece, join
from monitor.records import RATE_HZ


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    """What the sensors held at one time. A dead sensor contributes nothing."""

    asset: str
    thermal: Thermal | None
    wall_s: float
    alert: Alert | None = None
    sound: Sequence[Piece] = ()
    view: SpectrumView | None = None
    frame: Frame | None = None

    @property
    def files(self) -> dict[str, str]:
        """The name of each file, by its key in an alert's `evidence`.

        A clip's own files are smaller, and need no further library: its record holds their scales.
        """
        raw = "raw.tiff" if self.alert and self.frame and self.frame.kelvin_per_count else "raw.png"
        sources = {
            "audio.wav": self.alert and self.sound,
            "listen.wav": self.sound,
            "spectrum.png": self.alert and self.view,
            "frame.png": self.frame,
            raw: self.frame,
        }
        return {FILES[name]: name for name, source in sources.items() if source}

    def encode(self, healthy: Entry | None) -> tuple[dict[str, bytes], dict[str, Any]]:
        """The content of each file by its name, and what the record must say of them."""
        contents: dict[str, bytes] = {}
        scales: dict[str, Any] = {}
        if self.view and self.alert:
            sheet = draw_sheet(self.asset, self.alert, self.view)
            contents["spectrum"] = pictures.encode(sheet, ".png")
        if frame := self.frame:
            before = healthy and healthy.frame()
            frames = [(healthy.wall_s, before)] if healthy and before else []
            sheet = draw_frames(self.asset, self.thermal, [*frames, (self.wall_s, frame)])
            contents["frame"] = pictures.encode(sheet, ".png")
            contents["raw_frame"] = _lossless(frame, self.files["raw_frame"])
            scales["kelvin_per_count"] = frame.kelvin_per_count
        if self.sound:
            samples = join(self.sound)
            contents["listen"] = listening_copy(samples, gain := listening_gain(samples))
            scales["source_rate_hz"] = self.sound[-1].source_rate_hz
            if self.alert:
                contents["audio"] = _float_wav(samples)
            else:
                scales["gain_db"] = 20 * math.log10(gain)
        return {self.files[key]: content for key, content in contents.items()}, scales


def _float_wav(samples: Samples) -> bytes:
    import soundfile  # most runs raise no alert

    file = io.BytesIO()
    soundfile.write(file, samples, RATE_HZ, "FLOAT", format="WAV")
    return file.getvalue()


def _lossless(frame: Frame, name: str) -> bytes:
    if name == "raw.png":
        return pictures.encode(frame.pixels, ".png")
    from monitor.capture.image_files import encode_image

    return encode_image(frame)[1]
