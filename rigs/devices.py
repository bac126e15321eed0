"""Real servers in place of a sound card, a network camera and a GigE camera."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from rigs.processes import free_port, is_listening, program, running, wait_for

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Server:
    """A device that can be plugged in, pulled out and frozen. It starts absent."""

    def __init__(self):
        self._programs = contextlib.ExitStack()
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def _run(self, name, *arguments, **options):
        return self._programs.enter_context(running(program(name), *arguments, **QUIET, **options))

    def kill(self):
        self._programs.close()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class SoundServer(Server):
    """PulseAudio, playing a file into the PortAudio input named `pulse`."""

    def __init__(self, recording, rate_hz, channels=1):
        super().__init__()
        self.recording, self._format = recording, f"rate={rate_hz} channels={channels}"
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        home = self._folder.name
        self._socket = Path(home, "s")
        Path(home, "client.conf").write_text("autospawn = no\n")
        self.env = {
            "HOME": home,
            "XDG_RUNTIME_DIR": home,
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_SOURCE": "mic.monitor",
            "PULSE_CLIENTCONFIG": f"{home}/client.conf",
        }
        self.table = {"plugin": "sounddevice", "device": "pulse", "sample_rate": rate_hz}

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        self._socket.unlink(missing_ok=True)
        env = os.environ | self.env
        self.process = self._run(
            "pulseaudio",
            *["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
            *["--disable-shm=yes", "--realtime=no", "--high-priority=no"],
            *["-L", f"module-null-sink sink_name=mic {self._format} format=s32le norewinds=1"],
            *["-L", f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"],
            env=env,
        )
        wait_for(self._socket.exists, what="PulseAudio")
        self._run("paplay", "-d", "mic", self.recording, env=env)


class RtspServer(Server):
    """mediamtx, showing a looped H.264 file to one user."""

    USER = "viewer"
    PASSWORD = "s3cr@t#Word"

    def __init__(self, video, folder, *, encrypted=False):
        """If `encrypted`, it also serves RTSPS, with camera.pem and camera.key in the folder."""
        super().__init__()
        self.video, self._folder, self.port = video, folder, free_port()
        self.address = f"127.0.0.1:{self.port}/cam"
        url = f"rtsp://{self.USER}:{self.PASSWORD}@{self.address}"
        self.table = {"plugin": "opencv", "url": url}
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": self.USER, "pass": self.PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",  # or it would drop its publisher on waking from a freeze
            "authInternalUsers": users,
            "paths": {"cam": {}},
        }
        if encrypted:
            secure = f"127.0.0.1:{free_port()}"
            self.secure_url = f"rtsps://{self.USER}:{self.PASSWORD}@{secure}/cam"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": secure}
            settings |= {"rtspServerKey": "camera.key", "rtspServerCert": "camera.pem"}
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def start(self):
        self.process = self._run("mediamtx", "mediamtx.yml", cwd=self._folder)
        wait_for(lambda: is_listening(self.port), what="mediamtx")
        self._run(
            "ffmpeg",
            *["-nostdin", "-re", "-stream_loop", "-1", "-i", self.video, "-c", "copy"],
            *["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://{self.address}"],
        )


def write_h264(path, frames, rate=5):
    """Encode BGR frames once, so that serving them costs nearly nothing."""
    height, width = frames[0].shape[:2]
    options = (
        f"-v error -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {rate} -i - "
        f"-c:v libx264 -preset ultrafast -tune zerolatency -crf 12 -g {rate} -pix_fmt yuv420p"
    )
    content = b"".join(frame.tobytes() for frame in frames)
    subprocess.run([program("ffmpeg"), *options.split(), path], input=content, check=True)
    return path


def source_table(name, settings):
    """TOML for one source."""
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
    return f"[sources.{name}]\n{''.join(lines)}"


def certificate(folder, name, address="127.0.0.1"):
    command = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN={name} -addext subjectAltName=IP:{address} -keyout {name}.key -out {name}.pem"
    )
    subprocess.run(
        [program("openssl"), *command.split()], cwd=folder, check=True, capture_output=True
    )
