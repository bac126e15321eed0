"""The contract between the monitor and a source plugin: all that a plugin imports.

A plugin opens a device and yields data. The host owns retries, deadlines, pacing and health.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["acoustic", "thermal"]
Samples = NDArray[np.float32]
Pixels = NDArray[np.uint8] | NDArray[np.uint16]


class SourceError(Exception):
    """The device cannot be used now. The message, shown to people, gives the cause and the fix."""


@dataclass(frozen=True, slots=True)
class AudioBlock:
    """The next samples, shaped (time, channel), with full scale at 1. About 50 ms suits."""

    samples: Samples
    rate_hz: int
    full_scale_pa: float | None = None
    """The sound pressure of a sample of 1, if the device knows it."""
    spliced: bool = False
    """This block starts another recording, so no window may reach back across it."""
    snapshot_s: float | None = None
    interval_s: float | None = None
    """With both, this block starts a snapshot of `snapshot_s`, which stands for `interval_s`."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture: (row, column) of 8 or 16 bits, or (row, column, BGR) of 8."""

    pixels: Pixels
    kelvin_per_count: float | None = None
    """Set only when a pixel times this is an absolute temperature."""
    offset_s: float = 0.0
    """When a source that is not live shows this frame, counted from its start."""
    top_count: int | None = None
    """Where the camera's range ends, if that is below the top of its bits."""
    settings: str = ""
    """The camera's own settings that bear on its readings, for `check` to show."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Samples were lost or a frame was spoiled here, and the device carries on."""

    reason: str


Item = AudioBlock | Frame | Gap


@dataclass(frozen=True, slots=True)
class Demand:
    """What the assets need from a source."""

    channels: int = 0
    """The highest audio channel in use, counted from 1; 0 when no asset listens."""
    period_s: float | None = None
    """The shortest time between analysed frames; None when no asset looks."""
    once: bool = False
    """A recording must end instead of looping."""


@dataclass(frozen=True, slots=True)
class Device:
    """Something that a plugin could open, and the config keys that would open it."""

    description: str
    settings: dict[str, str | int | float | bool]


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """Base of every plugin: a frozen dataclass whose fields are its config keys.

    The host checks the keys against the fields' types, and starts each `Path` at the config
    file. `__post_init__` may raise ValueError for a bad setting, and must contact nothing.
    Import drivers inside the methods: the daemon imports the plugin's module too.
    """

    kinds: ClassVar[frozenset[Kind]]
    """The kinds of sensor that this plugin can serve."""
    live: ClassVar[bool] = True
    """A live source yields as the device delivers, and is reopened when it ends.

    Any other yields as fast as it can: the host paces it, and leaves it ended.
    """

    @property
    def endless(self) -> bool:
        """Whether a failure part way calls for opening it again."""
        return self.live

    @abstractmethod
    def stream(self, demand: Demand) -> Iterator[Item]:
        """Open the device and yield its data, raising SourceError when that fails.

        This runs in a process of its own, which may be killed at any moment. It may block.
        """

    @classmethod
    def discover(cls, *, network: bool) -> list[Device]:
        """List what could be opened. Send nothing to the network unless `network` is true."""
        return []
