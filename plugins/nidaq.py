"""IEPE microphones on National Instruments hardware, through NI-DAQmx."""

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.contract import AudioBlock, Demand, Device, Gap, Item, Source, SourceError

_BLOCK_S = 0.05
_BUFFER_S = 4
_READ_TIMEOUT_S = 4.0
_OVERRUNS = frozenset({-200279, -200361})  # of the driver's buffer, and of the device's own


@dataclass(frozen=True, kw_only=True)
class NiDaq(Source):
    """IEPE microphones on an NI device, such as an NI 9234. Needs the `nidaq` extra."""

    kinds = frozenset({"acoustic"})

    inputs: str
    """NI's name for the inputs, such as "cDAQ1Mod1/ai0:3". The first is channel 1."""
    sensitivity_mv_per_pa: float
    """From the microphone's calibration sheet. It makes levels dB SPL."""
    sample_rate: int = 51_200
    """The rate to ask for, in Hz. The device takes the nearest that it has."""
    max_spl_db: float = 130
    """The highest peak level to expect, from which the device picks its input range."""
    excitation_ma: float = 2
    """The IEPE current to ask for. The device takes the nearest that it offers."""
    server: str | None = None
    """The host:port of an NI gRPC Device Server; by default the driver on this machine."""

    def __post_init__(self) -> None:
        for key, low, high in (
            ("sensitivity_mv_per_pa", 0.01, 10_000),
            ("sample_rate", 4_000, 768_000),
            ("max_spl_db", 60, 200),
            ("excitation_ma", 0.5, 20),
        ):
            if not low <= getattr(self, key) <= high:
                raise ValueError(f"{key} must be {low} to {high}")

    def stream(self, demand: Demand) -> Iterator[Item]:
        driver = _driver()
        try:
            yield from self._read(driver, self._task(driver))
        except driver.errors.Error as error:
            raise _failure(driver, error) from None

    def _task(self, driver: Any) -> Any:
        if self.server is None:
            return driver.Task()
        import grpc

        channel = grpc.insecure_channel(self.server, [("grpc.enable_http_proxy", 0)])
        name = "bearing-monitor-" + re.sub(r"\W", "-", self.inputs)
        options = driver.GrpcSessionOptions(channel, name)
        task = driver.Task(name, grpc_options=options)
        if task.channel_names:
            # The server keeps the task of a client that was killed, and with it the device.
            task.close()
            task = driver.Task(name, grpc_options=options)
        return task

    def _read(self, driver: Any, task: Any) -> Iterator[Item]:
        from nidaqmx.stream_readers import AnalogMultiChannelReader

        channels = task.ai_channels.add_ai_microphone_chan(
            self.inputs,
            mic_sensitivity=self.sensitivity_mv_per_pa,
            max_snd_press_level=self.max_spl_db,
            current_excit_val=self.excitation_ma / 1000,
        )
        # The driver checks the current only when the task starts. A USB-4431 has 2.1 mA, not 2.
        with contextlib.suppress(driver.errors.Error):  # not every device lists its currents
            offered = [it for it in task.devices[0].ai_current_int_excit_discrete_vals if it]
            if offered:
                channels.ai_excit_val = min(
                    offered, key=lambda it: abs(1000 * it - self.excitation_ma)
                )
        task.timing.cfg_samp_clk_timing(
            self.sample_rate,
            sample_mode=driver.constants.AcquisitionType.CONTINUOUS,
            samps_per_chan=_BUFFER_S * self.sample_rate,
        )
        # The device rounds both the rate and the range to what it has.
        rate_hz = round(task.timing.samp_clk_rate)
        full_scale_pa = max(channel.ai_max for channel in task.ai_channels)
        pascals = np.empty((len(task.channel_names), math.ceil(_BLOCK_S * rate_hz)))
        reader = AnalogMultiChannelReader(task.in_stream)
        reader.verify_array_shape = False  # saves a call to the driver for each block
        task.start()
        while True:
            try:
                reader.read_many_sample(pascals, pascals.shape[1], _READ_TIMEOUT_S)
            except driver.DaqError as error:
                if error.error_code not in _OVERRUNS:
                    raise
                yield Gap("the DAQ's buffer overflowed")
                task.stop()
                task.start()
            else:
                samples = (pascals.T / full_scale_pa).astype(np.float32)
                yield AudioBlock(samples, rate_hz, full_scale_pa)

    @classmethod
    def discover(cls, *, network: bool) -> list[Device]:
        driver = _driver()
        try:
            return [
                Device(
                    f"{device.product_type}, inputs {names[0]} to {names[-1]}. "
                    "Take the sensitivity from the microphone's sheet",
                    {"inputs": names[0], "sensitivity_mv_per_pa": 50},
                )
                for device in driver.system.System.local().devices
                if (names := device.ai_physical_chans.channel_names)
                and driver.constants.UsageTypeAI.SOUND_PRESSURE_MICROPHONE in device.ai_meas_types
            ]
        except driver.errors.Error as error:
            raise _failure(driver, error) from None


def _failure(driver: Any, error: Exception) -> SourceError:
    if isinstance(error, driver.errors.DaqNotFoundError):
        return SourceError(
            "The NI-DAQmx driver is missing, and NI has none for Debian or Raspberry Pi OS. There, "
            "run NI's gRPC Device Server on a Windows or Ubuntu machine, and name it as `server`."
        )
    # The task's name changes with each attempt, and would make each failure look new.
    return SourceError("NI-DAQmx: " + re.sub(r"Task Name: .*", "", str(error)))


def _driver() -> Any:
    try:
        import nidaqmx
        import nidaqmx.system
    except ImportError:
        raise SourceError(
            "NI devices need an extra. "
            "In the checkout, run systemd/install.sh --extras nidaq, or pip install '.[nidaq]'"
        ) from None
    return nidaqmx
