"""RTSP, HTTP and USB cameras, through OpenCV."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from monitor.contract import Demand, Device, Frame, Item, Source
from plugins import network_camera, usb_camera


@dataclass(frozen=True, kw_only=True)
class OpenCvCamera(Source):
    """A network camera (RTSP, MJPEG or JPEG snapshots) or a USB camera (V4L2)."""

    kinds = frozenset({"thermal"})

    url: str | None = field(default=None, repr=False)
    """The camera's rtsp, rtsps, http or https address, with `user:password@` if it needs them."""
    password_file: Path | None = None
    """A file that holds the password, for a url that names only the user."""
    ca_file: Path | None = None
    """The authority that signed an https or rtsps camera's certificate; by default the system's."""
    device: Path | None = None
    """A USB camera in place of a url. Names under /dev/v4l/by-id survive a reboot."""
    size: tuple[int, int] | None = None
    """The width and height to ask a USB camera for."""
    raw: bool = True
    """Take 16-bit counts from a USB camera that offers them, as Boson and Lepton do."""
    kelvin_per_count: float | None = None
    """The scale of those counts, if the camera is set to linear temperature; often 0.01."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.device is None):
            raise ValueError("give either url, for a network camera, or device, for a USB camera")
        if self.url is not None:
            network_camera.check_url(self.url, has_password_file=self.password_file is not None)
            if self.size or self.kelvin_per_count is not None or not self.raw:
                raise ValueError(
                    "size, raw and kelvin_per_count are for USB cameras. "
                    "A network stream is 8-bit video, which holds no temperatures"
                )
        if self.ca_file and not (self.url or "").strip().lower().startswith(("https", "rtsps")):
            raise ValueError("ca_file is for an https or rtsps url")
        if self.password_file and self.url is None:
            raise ValueError("password_file is for a network camera's url")
        if self.kelvin_per_count is not None and not self.raw:
            raise ValueError("kelvin_per_count needs raw counts. Remove it, or raw = false")
        if self.kelvin_per_count is not None and not 0 < self.kelvin_per_count <= 1:
            raise ValueError("kelvin_per_count must be above 0 and at most 1")

    def stream(self, demand: Demand) -> Iterator[Item]:
        # Every frame is taken off the stream, or old ones would queue up. Few need converting.
        interval_s = min(demand.period_s or 1.0, 1.0) / 5
        if self.url is not None:
            login = self.url, self.password_file, self.ca_file
            yield from map(Frame, network_camera.pictures(*login, interval_s))
        elif self.device is not None:
            yield from usb_camera.frames(self.device, self.size, self.raw, self.kelvin_per_count)

    @classmethod
    def discover(cls, *, network: bool) -> list[Device]:
        return usb_camera.discover()
