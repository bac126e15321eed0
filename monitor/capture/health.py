"""Judging a sensor's health at the capture rate."""

import math

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Frame, Samples
from monitor.records import ZERO_C, Health, Region, inside

FLAT_S = 2.0
# Longer than a Lepton's shutter, which holds the picture for up to 3 s.
FROZEN_S = 5.0
UNUSABLE_S = 5.0
DEGRADED_S = 15.0
CLIPPED_SHARE = 0.001
SATURATED_SHARE = 0.25
# A still scene can leave part of a compressed picture unchanged from one key frame to the next.
FROZEN_REGION_S = 15.0
# A Boson's counts read as about -48 °C when it is not in linear temperature mode.
PLAUSIBLE_C = (-32.0, 700.0)
_JUMP_K, _JUMP_SHARE = 100, 0.02
"""No lens is so sharp that this share of neighbouring pixels differ by so much, both ways."""

Verdict = tuple[Health, str]


class Watch:
    """One sensor's health. It has no verdict until there is usable data or a failure."""

    def __init__(self) -> None:
        self.verdict: Verdict | None = None
        self._flaw = ""
        self._flaw_s = -math.inf
        self._unusable_since_s: float | None = None

    def fail(self, reason: str) -> None:
        self.verdict = "failed", reason

    def flaw(self, reason: str, time_s: float) -> None:
        """Note a blemish that leaves the data usable."""
        self._flaw, self._flaw_s = reason, time_s

    def unusable(self, reason: str, time_s: float, *, patience_s: float) -> None:
        """Note data that was thrown away. The sensor fails once nothing else comes."""
        self.flaw(reason, time_s)
        if self._unusable_since_s is None:
            self._unusable_since_s = time_s
        if time_s - self._unusable_since_s >= patience_s:
            self.fail(reason)

    def usable(self, time_s: float) -> None:
        if self.verdict and self.verdict[0] == "failed" and self._unusable_since_s is not None:
            self._flaw_s = -math.inf
        self._unusable_since_s = None
        recent = time_s - self._flaw_s < DEGRADED_S
        self.verdict = ("degraded", self._flaw) if recent else ("ok", "")


def invalid_channels(samples: Samples) -> NDArray[np.bool_] | None:
    """Which channels hold NaN or numbers too large for any converter, if any does."""
    if samples.min(initial=0) > -(2**32) and samples.max(initial=0) < 2**32:
        return None
    return ~(np.abs(samples).max(axis=0) < 2**32)


def flat_channels(samples: Samples) -> NDArray[np.bool_]:
    """Which channels hold one value, or only the dither of a 16-bit converter around it."""
    flat = np.zeros(samples.shape[1:], np.bool_)
    if len(samples) >= 16:
        # A few samples clear nearly every channel, so the whole block is seldom read.
        few = samples[:: len(samples) // 16]
        for channel in zip(*(few.max(axis=0) - few.min(axis=0) < 1e-4).nonzero(), strict=True):
            column = samples[:, *channel]
            flat[channel] = np.ptp(column) < 1e-4 and len(np.unique(column)) <= 3
    return flat


def is_repeat(frame: Frame, last: Frame | None, region: Region | None = None) -> bool:
    """A live sensor's noise makes every picture differ from the last."""
    part = inside(region)
    return last is not None and np.array_equal(frame.pixels[part], last.pixels[part])


def is_one_colour(frame: Frame) -> bool:
    """A few pixels clear nearly every frame, so the whole is seldom read."""
    sparse = frame.pixels[::4, ::4]
    return bool((sparse == sparse[0, 0]).all() and (frame.pixels == sparse[0, 0]).all())


def frame_defect(frame: Frame, regions: list[Region]) -> str | None:
    """Why nothing can be read from this frame, if so."""
    height, width = frame.pixels.shape[:2]
    for x, y, w, h in regions:
        if x + w > width or y + h > height:
            frame_size = f"{width} x {height}"
            return f"the region {[x, y, w, h]} lies outside the {frame_size} frame. Choose another."
    if is_one_colour(frame):
        return "the picture is blank"
    if frame.kelvin_per_count is not None:
        typical_c = float(np.median(frame.pixels[::4, ::4])) * frame.kelvin_per_count - ZERO_C
        if not PLAUSIBLE_C[0] <= typical_c <= PLAUSIBLE_C[1]:
            return "the temperatures are not plausible; check the camera's mode and its scale"
        counts, jump = frame.pixels.astype(np.int32), _JUMP_K / frame.kelvin_per_count
        across, down = np.diff(counts[::5], axis=1), np.diff(counts[:, ::5], axis=0)
        if all((np.abs(it) > jump).mean() > _JUMP_SHARE for it in (across, down) if it.size):
            return "the picture is a pattern of impossible heat. Restart the camera."
    return None


def is_saturated(frame: Frame, region: Region | None) -> bool:
    """Whether much of the region is at the top of the camera's range, or of 8, 14 or 16 bits."""
    pixels = frame.pixels[inside(region)][::2, ::2]
    if frame.top_count:
        return bool((pixels >= frame.top_count).mean() > SATURATED_SHARE)
    top = int(pixels.max())
    if top not in ((0xFF,) if pixels.dtype == np.uint8 else (0x3FFF, 0xFFFF)):
        return False
    full = pixels == top
    return bool((full.all(axis=2) if full.ndim == 3 else full).mean() > SATURATED_SHARE)
