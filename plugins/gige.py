"""FLIR's A35 and other GigE Vision cameras, through Aravis."""

import contextlib
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.contract import Demand, Device, Frame, Gap, Item, Source, SourceError

_CONTROL_PORT = 3956
_BUFFERS = 8
_SOCKET_BYTES = 8 * 2**20
_TIMEOUT_S = 5
_HEARTBEAT_S = 4
_STOP_S = 0.5
_AX5_BITS = 0x3FFF  # in Mono16, an Ax5 always sets the top two bits
_AX5_TOP_K = (408, 823)
_SHOWN = (
    "SensorGainMode", "IRFormat", "NUCMode", "ObjectEmissivity", "ReflectedTemperature",
    "ExtOpticsTransmission", "WindowTransmission",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class GigeCamera(Source):
    """A GigE Vision camera. A FLIR is set to linear temperature. Needs the `gige` extra."""

    kinds = frozenset({"thermal"})

    address: str
    """The camera's IPv4 address or host name. `devices --network` finds it."""
    wide_range: bool = False
    """Coarser steps for a wider range. An Ax5 then measures up to 550 °C, not 135 °C."""
    kelvin_per_count: float | None = None
    """The scale of a camera that is not a FLIR, if you have set it to linear temperature."""

    def __post_init__(self) -> None:
        if not self.address.strip() or set(self.address) & set("/:@"):
            raise ValueError('address must be a bare address or name, such as "192.168.0.20"')
        if self.kelvin_per_count is not None and not 0 < self.kelvin_per_count <= 1:
            raise ValueError("kelvin_per_count must be above 0 and at most 1")

    def stream(self, demand: Demand) -> Iterator[Item]:
        aravis = _driver()
        from gi.repository import GLib

        try:
            camera = self._connect(aravis)
            # A killed client leaves the camera acquiring, and sending to that client's port.
            with contextlib.suppress(GLib.Error):  # an idle camera may refuse the command
                camera.stop_acquisition()
            time.sleep(_STOP_S)
            is_ax5 = camera.is_feature_available("TemperatureLinearMode")
            self._choose_format(camera, is_ax5)
            scale, settings = self._set_up(camera, is_ax5), _settings(camera)
            top = round(_AX5_TOP_K[self.wide_range] / scale) if is_ax5 and scale else None
            camera.gv_set_stream_options(aravis.GvStreamOption.PACKET_SOCKET_DISABLED)
            stream = camera.create_stream(None, None)
            # The automatic size is one frame, without room for the kernel's overhead.
            stream.set_property("socket-buffer", aravis.GvStreamSocketBuffer.FIXED)
            stream.set_property("socket-buffer-size", _SOCKET_BYTES)
            for _ in range(_BUFFERS):
                stream.push_buffer(aravis.Buffer.new_allocate(camera.get_payload()))
            camera.set_acquisition_mode(aravis.AcquisitionMode.CONTINUOUS)
            camera.start_acquisition()
        except GLib.Error as error:
            raise SourceError(
                f"The camera at {self.address} does not open ({error.message}). "
                "Check its power, its cable and its address."
            ) from None
        # The camera is not stopped at the end: that blocks when it is gone.
        while buffer := stream.timeout_pop_buffer(_TIMEOUT_S * 10**6):
            item: Item = Gap("a frame lost packets on the network")
            if buffer.get_status() == aravis.BufferStatus.SUCCESS:
                shape = buffer.get_image_height(), buffer.get_image_width()
                counts = np.frombuffer(buffer.get_data(), "<u2", shape[0] * shape[1])
                pixels = (counts & _AX5_BITS if is_ax5 else counts).reshape(shape)
                item = Frame(pixels, scale, top_count=top, settings=settings)
            stream.push_buffer(buffer)
            yield item
        raise SourceError(
            f"The camera at {self.address} sent nothing for {_TIMEOUT_S} s. "
            "Check its cable, and that no firewall blocks UDP from it."
        )

    def _connect(self, aravis: Any) -> Any:
        """Go straight to the address. Opening a camera by name would broadcast on each attempt."""
        from gi.repository import Gio

        try:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
                route.connect((self.address.strip(), _CONTROL_PORT))
                ends = route.getsockname()[0], route.getpeername()[0]
        except OSError as error:
            raise SourceError(f"{self.address} cannot be reached ({error.strerror}).") from None
        # A camera stays reserved for a killed client until it misses that client's heartbeat.
        deadline = time.monotonic() + _HEARTBEAT_S
        while True:
            device = aravis.GvDevice.new(*map(Gio.InetAddress.new_from_string, ends))
            if device.is_controller():
                return aravis.Camera.new_with_device(device)
            if time.monotonic() > deadline:
                raise SourceError(f"The camera at {self.address} is in use by another program.")
            time.sleep(0.5)

    def _choose_format(self, camera: Any, is_ax5: bool) -> None:
        offered = camera.dup_available_pixel_formats_as_strings()
        wanted = ("Mono14", "Mono16") if is_ax5 else ("Mono16", "Mono14", "Mono12")
        chosen = next((name for name in wanted if name in offered), None)
        if chosen is None:
            raise SourceError(f"The camera at {self.address} offers none of {', '.join(wanted)}.")
        camera.set_pixel_format_from_string(chosen)

    def _set_up(self, camera: Any, is_ax5: bool) -> float | None:
        """Set a FLIR to linear temperature, and give the kelvin per count."""
        wide, scale = self.wide_range, self.kelvin_per_count
        # Without its shutter's corrections, a camera drifts by several kelvin.
        optional, needed = {"NUCMode": "Automatic"}, {}
        if is_ax5:
            # Firmware releases differ in which of these they have.
            optional |= {"CMOSBitDepth": "bit14bit", "DigitalOutput": "bit14bit"}
            optional["SensorGainMode"] = "LowGainMode" if wide else "HighGainMode"
            needed["TemperatureLinearMode"] = "On"
            needed["TemperatureLinearResolution"] = "Low" if wide else "High"
            scale = 0.4 if wide else 0.04
        elif camera.is_feature_available("IRFormat"):
            scale = 0.1 if wide or scale == 0.1 else 0.01
            needed["IRFormat"] = f"TemperatureLinear{round(1000 * scale)}mK"
        elif wide:
            raise SourceError(f"The camera at {self.address} has no wide_range. Remove that key.")
        if self.kelvin_per_count not in (None, scale):
            raise SourceError(
                f"The camera at {self.address} counts {scale} K. Remove kelvin_per_count."
            )
        offered = {name: optional[name] for name in filter(camera.is_feature_available, optional)}
        for name, value in (offered | needed).items():
            camera.set_string(name, value)
            if camera.get_string(name) != value:
                raise SourceError(f"The camera at {self.address} refuses {name} = {value}.")
        return scale

    @classmethod
    def discover(cls, *, network: bool) -> list[Device]:
        if not network:
            return []
        aravis = _driver()
        aravis.update_device_list()
        return [
            Device(aravis.get_device_id(index), {"address": aravis.get_device_address(index)})
            for index in range(aravis.get_n_devices())
            if aravis.get_device_protocol(index) == "GigEVision"
        ]


def _settings(camera: Any) -> str:
    names = filter(camera.is_feature_available, _SHOWN)
    device = camera.get_device()
    return ", ".join(f"{it} = {device.get_feature(it).get_value_as_string()}" for it in names)


def _driver() -> Any:
    try:
        import gi

        gi.require_version("Aravis", "0.8")
        from gi.repository import Aravis
    except (ImportError, ValueError):
        raise SourceError(
            "GigE cameras need the gir1.2-aravis-0.8 package, and an extra. "
            "In the checkout, run systemd/install.sh --extras gige, or pip install '.[gige]'"
        ) from None
    return Aravis
