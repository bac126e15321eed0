"""Aravis's fake GigE camera, with the features of a FLIR Ax5, in a network of its own."""

import functools
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from rigs.devices import Server
from rigs.processes import missing, program, running

ROOT = Path(__file__).parents[1]
_AX5 = {
    "TemperatureLinearMode": ("Off", "On"),
    "TemperatureLinearResolution": ("Low", "High"),
    "SensorGainMode": ("LowGainMode", "HighGainMode"),
    "CMOSBitDepth": ("bit8bit", "bit14bit"),
    "NUCMode": ("Manual", "Automatic"),
}
FEATURES = {
    "Ax5": _AX5,
    "A70": {"IRFormat": ("Radiometric", "TemperatureLinear100mK", "TemperatureLinear10mK")},
}
_FIRST_REGISTER = 0x8000
_WIDTH, _HEIGHT, _FRAME_PERIOD_US = 0x100, 0x104, 0x138


def _has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def isolated(test):
    """Run a test again in a namespace with nothing but loopback, since discovery broadcasts."""

    @functools.wraps(test)
    def run(**fixtures):
        if os.environ.get("GIGE_ISOLATED"):
            assert _has_only_loopback()
            return test(**fixtures)
        unshare = [program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
        if subprocess.run([*unshare, "true"], check=False).returncode:
            missing("this user may not make a network namespace")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        inner = [sys.executable, "-m", "pytest", "-qrP", "-p", "no:cacheprovider", name]
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        result = subprocess.run(
            [*unshare, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "-", *inner],
            env=env | {"GIGE_ISOLATED": "1", "CI": "1"},
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        print(result.stdout, result.stderr)
        assert result.returncode == 0
        return None

    return run


class FakeAx5(Server):
    """Serves a moving Mono16 ramp that uses all 16 bits."""

    def __init__(self, folder, lost_packets=0.0, width=64, height=48, rate_hz=5, model="Ax5"):
        super().__init__()
        self._features = FEATURES[model]
        self._arguments = folder / "ax5.xml", model, lost_packets, width, height, 10**6 // rate_hz
        self.table = {"plugin": "gige", "address": "127.0.0.1"}

    def start(self):
        assert _has_only_loopback()
        command = sys.executable, "-m", __name__, *self._arguments
        self.process = self._programs.enter_context(
            running(*command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        )
        self._programs.callback(self.process.stdout.close)
        self._settings()

    def settings(self):
        self.process.send_signal(signal.SIGUSR1)
        return self._settings()

    def _settings(self):
        return dict(zip(self._features, self.process.stdout.readline().split(), strict=True))


def _feature_nodes(features):
    for index, (name, values) in enumerate(features.items()):
        entries = "".join(
            f'<EnumEntry Name="{value}"><Value>{number}</Value></EnumEntry>'
            for number, value in enumerate(values)
        )
        yield (
            f'<Enumeration Name="{name}">{entries}<pValue>{name}Register</pValue></Enumeration>'
            f'<IntReg Name="{name}Register"><Address>{_FIRST_REGISTER + 4 * index}</Address>'
            "<Length>4</Length><AccessMode>RW</AccessMode><pPort>Device</pPort>"
            "<Cachable>NoCache</Cachable><Sign>Unsigned</Sign><Endianess>BigEndian</Endianess>"
            "</IntReg>"
        )


def _serve(path, model, lost_packets, *picture):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    import gi

    gi.require_version("Aravis", "0.8")
    from gi.repository import Aravis

    plain = Aravis.FakeCamera.new("0")
    end = "</RegisterDescription>"
    description = plain.get_genicam_xml()[0].partition(end)[0]
    Path(path).write_text(description + "".join(_feature_nodes(FEATURES[model])) + end)
    server = Aravis.GvFakeCamera.new_full("127.0.0.1", "A35", path)
    server.set_property("gvsp-lost-ratio", float(lost_packets))
    camera = server.get_fake_camera()
    for register, value in zip((_WIDTH, _HEIGHT, _FRAME_PERIOD_US), picture, strict=True):
        camera.write_register(register, int(value))
    while True:
        for index, values in enumerate(FEATURES[model].values()):
            print(values[camera.read_register(_FIRST_REGISTER + 4 * index)[1]], end=" ")
        print(flush=True)
        signal.sigwait([signal.SIGUSR1])


if __name__ == "__main__":
    _serve(*sys.argv[1:])
