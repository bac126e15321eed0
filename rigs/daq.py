"""A stand-in for NI's gRPC Device Server with an IEPE device, for the real nidaqmx client."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from nidaqmx._stubs import nidaqmx_pb2 as messages
from nidaqmx._stubs import nidaqmx_pb2_grpc as service
from nidaqmx.constants import ChannelType

from rigs.processes import free_port

RATE_HZ = 25_600
RANGE_V = 5


class Daq(service.NiDAQmxServicer):
    """Channel n hears n Pa RMS at 1 kHz. Like the device, it has its own rate and range."""

    def __init__(self):
        self.port = free_port()
        self.table = {
            "plugin": "nidaq",
            "inputs": "Dev1/ai0:1",
            "sensitivity_mv_per_pa": 50,
            "sample_rate": 24_000,
            "server": f"127.0.0.1:{self.port}",
        }
        self.microphone = None
        self.error = None
        self._started, self._position = 0.0, 0

    def GetSystemInfoAttributeUInt32(self, request, context):
        return messages.GetSystemInfoAttributeUInt32Response(value=24)

    def CreateTask(self, request, context):
        return messages.CreateTaskResponse(task={"name": request.session_name})

    def ClearTask(self, request, context):
        self.microphone = None
        return messages.ClearTaskResponse()

    def GetTaskAttributeString(self, request, context):
        if request.attribute_raw == messages.TASK_ATTRIBUTE_NAME:
            return messages.GetTaskAttributeStringResponse(value=request.task.name)
        if request.attribute_raw == messages.TASK_ATTRIBUTE_DEVICES:
            return messages.GetTaskAttributeStringResponse(value="Dev1")
        names = "Dev1/ai0, Dev1/ai1" if self.microphone else ""
        return messages.GetTaskAttributeStringResponse(value=names)

    def CreateAIMicrophoneChan(self, request, context):
        if self.microphone:
            _abort(context, -200489, "A channel with the same name is already in the task.")
        self.microphone = request
        return messages.CreateAIMicrophoneChanResponse()

    def GetDeviceAttributeDoubleArray(self, request, context):
        return messages.GetDeviceAttributeDoubleArrayResponse(value=[0, 0.0021])

    def SetChanAttributeDouble(self, request, context):
        self.microphone.current_excit_val = request.value
        return messages.SetChanAttributeDoubleResponse()

    def CfgSampClkTiming(self, request, context):
        return messages.CfgSampClkTimingResponse()

    def GetTimingAttributeDouble(self, request, context):
        return messages.GetTimingAttributeDoubleResponse(value=RATE_HZ)

    def GetChanAttributeInt32(self, request, context):
        return messages.GetChanAttributeInt32Response(value_raw=ChannelType.ANALOG_INPUT.value)

    def GetChanAttributeDouble(self, request, context):
        pascals = RANGE_V * 1000 / self.microphone.mic_sensitivity
        return messages.GetChanAttributeDoubleResponse(value=pascals)

    def StartTask(self, request, context):
        self._started, self._position, self.error = time.monotonic(), 0, None
        return messages.StartTaskResponse()

    def StopTask(self, request, context):
        return messages.StopTaskResponse()

    def ReadAnalogF64(self, request, context):
        if self.error:
            _abort(context, self.error, "The read failed.")
        count = request.num_samps_per_chan
        times = (self._position + np.arange(count)) / RATE_HZ
        self._position += count
        time.sleep(max(0, self._started + times[-1] - time.monotonic()))
        pascals = np.outer([1, 2], np.sqrt(2) * np.sin(2 * np.pi * 1000 * times))
        return messages.ReadAnalogF64Response(
            read_array=pascals.ravel().tolist(), samps_per_chan_read=count
        )


def _abort(context, code, text):
    context.set_trailing_metadata([("ni-error", str(code))])
    context.abort(grpc.StatusCode.UNKNOWN, text)


@contextlib.contextmanager
def serving_daq():
    daq, server = Daq(), grpc.server(ThreadPoolExecutor(2))
    service.add_NiDAQmxServicer_to_server(daq, server)
    server.add_insecure_port(f"127.0.0.1:{daq.port}")
    server.start()
    try:
        yield daq
    finally:
        server.stop(0).wait()
