import contextlib
import http.server
import itertools
import ssl
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from monitor.contract import Demand, Frame, Gap, SourceError
from plugins import usb_camera
from plugins.opencv import OpenCvCamera
from rigs.devices import RtspServer, certificate, write_h264
from rigs.streams import collect, only


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either url"),
        ({"url": "/dev/video0"}, "USB camera takes device"),
        ({"url": "me:hunter2@127.0.0.1/cam"}, "must look like"),
        ({"url": "rtsp://me:hunter2@127.0.0.1/a", "password_file": Path("p")}, "user alone"),
        ({"url": "rtsp://127.0.0.1/a", "kelvin_per_count": 0.01}, "no temperatures"),
        ({"url": "rtsp://127.0.0.1/a", "ca_file": Path("a")}, "https or rtsps"),
        ({"device": Path("a"), "password_file": Path("p")}, "network camera's url"),
        ({"device": Path("a"), "raw": False, "kelvin_per_count": 0.01}, "needs raw"),
    ],
)
def test_bad_setting_is_named_without_the_password(settings, cause):
    with pytest.raises(ValueError, match=cause) as error:
        OpenCvCamera(**settings)
    assert "hunter2" not in str(error.value)


def test_rtsp_password_comes_from_a_file_and_refusals_are_named(tmp_path):
    frames = [np.full((48, 64, 3), 20 * index, np.uint8) for index in range(10)]
    with RtspServer(write_h264(tmp_path / "a.mkv", frames), tmp_path) as server:
        url = f"rtsp://{server.USER}@{server.address}"
        source = OpenCvCamera(url=url, password_file=tmp_path / "password")
        source.password_file.write_text("wrong")
        assert "refuses the connection" in collect(source)[0].reason
        server.start()
        assert "refuses the user name or password" in collect(source)[0].reason
        source.password_file.write_text(server.PASSWORD + "\r\n", "utf-8-sig")
        assert collect(source, lambda items: only(Frame, items))[-1].pixels.shape == (48, 64, 3)


class Webcam(http.server.BaseHTTPRequestHandler):
    """The grey level of each picture is the time at which it was taken."""

    def do_GET(self):
        if self.path[1:].isdecimal():
            self.send_response(int(self.path[1:]))
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        if self.path == "/snapshot.jpg":
            self.send_header("Content-Length", str(len(picture := self.picture())))
            self.end_headers()
            self.wfile.write(picture)
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with contextlib.suppress(OSError):
            while picture := self.picture():
                head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}"
                self.wfile.write(head.encode() + b"\r\n\r\n" + picture + b"\r\n")
                time.sleep(0.1)

    def picture(self):
        return cv2.imencode(".jpg", np.full((48, 64, 3), grey_now(), np.uint8))[1].tobytes()


def grey_now():
    return int(time.monotonic() * 10) % 256


@pytest.mark.parametrize("path", ["snapshot.jpg", "video"])
def test_http_camera_gives_its_newest_picture(path):
    ages_s = []

    def until(items):
        ages_s.extend(
            (grey_now() - frame.pixels.mean() + 5) % 256 / 10 - 0.5
            for frame in items[len(ages_s) :]
        )
        return len(items) >= 4

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        collect(
            OpenCvCamera(url=f"http://127.0.0.1:{server.server_port}/{path}"), until, period_s=0.7
        )
        server.shutdown()
    assert min(ages_s[2:]) < 0.8


@contextlib.contextmanager
def webcam(folder=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        if folder:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(folder / "camera.pem", folder / "camera.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"{'https' if folder else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_http_refusals_are_named():
    with webcam() as url:
        assert "user name or password" in collect(OpenCvCamera(url=f"{url}/401"))[0].reason
        assert "no stream at this path" in collect(OpenCvCamera(url=f"{url}/404"))[0].reason


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_an_encrypted_camera_works_only_with_a_trusted_certificate(tmp_path, scheme, monkeypatch):
    def first(**keys):
        return collect(
            OpenCvCamera(url=url, **keys),
            lambda got: only(Frame, got) or got[3:] or (got and "not trusted" in got[0].reason),
        )[-1]

    certificate(tmp_path, "camera")
    certificate(tmp_path, "other")
    with contextlib.ExitStack() as stack:
        if scheme == "https":
            url = stack.enter_context(webcam(tmp_path)) + "/snapshot.jpg"
        else:
            video = write_h264(tmp_path / "a.mkv", [np.zeros((48, 64, 3), np.uint8)] * 10)
            server = stack.enter_context(RtspServer(video, tmp_path, encrypted=True))
            server.start()
            url = server.secure_url
        assert isinstance(first(ca_file=tmp_path / "camera.pem"), Frame)
        assert "certificate that is not trusted" in first(ca_file=tmp_path / "other.pem").reason
        assert "certificate that is not trusted" in first().reason
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "camera.pem"))
        assert isinstance(first(), Frame)


class Lepton:
    """OpenCV's view of a USB camera, which gives counts only in Y16 without RGB conversion."""

    def __init__(self, counts, offers_y16=True):
        self._counts, self._offers_y16, self._properties = counts, offers_y16, {}

    def isOpened(self):
        return True

    def set(self, name, value):
        if accepted := name != cv2.CAP_PROP_FOURCC or self._offers_y16:
            self._properties[name] = value
        return accepted

    def get(self, name):
        return self._properties.get(name, 1)

    def read(self):
        y16 = self.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"Y16 ", "little")
        is_raw = y16 and not self.get(cv2.CAP_PROP_CONVERT_RGB)
        return True, self._counts if is_raw else np.zeros((120, 160, 3), np.uint8)


@pytest.mark.parametrize(
    ("shape", "padding"),
    [((120, 160), (0, 0)), ((120, 160), (0, 2)), ((256, 320), (2, 0)), ((256, 320), (0, 2))],
)
def test_usb_counts_come_without_telemetry_rows(tmp_path, monkeypatch, shape, padding):
    counts = np.random.default_rng(0).integers(29_000, 31_000, shape, np.uint16)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: Lepton(np.pad(counts, (padding, (0, 0)))))
    camera = OpenCvCamera(device=tmp_path, kelvin_per_count=0.01)
    for frame in itertools.islice(camera.stream(Demand()), 2):
        np.testing.assert_array_equal(frame.pixels, counts, strict=True)
        assert frame.kelvin_per_count == 0.01


def test_a_torn_frame_is_spoiled_and_shifts_no_later_one(tmp_path, monkeypatch):
    counts = np.random.default_rng(0).integers(29_000, 31_000, (120, 160), np.uint16)
    whole = np.pad(counts, ((0, 2), (0, 0)))
    device = Lepton(sent := np.roll(whole, 2, axis=0))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: device)
    stream = OpenCvCamera(device=tmp_path).stream(Demand())
    assert isinstance(next(stream), Gap)
    sent[:] = whole
    np.testing.assert_array_equal(next(stream).pixels, counts)


class InfiRay(Lepton):
    def get(self, name):
        size = {cv2.CAP_PROP_FRAME_WIDTH: 256, cv2.CAP_PROP_FRAME_HEIGHT: 384}
        return size.get(name) or super().get(name)

    def read(self):
        assert not self.get(cv2.CAP_PROP_CONVERT_RGB)
        return True, self._counts.astype("<u2").view(np.uint8).reshape(384, 256, 2)


def test_a_tc001_gives_degrees_and_refuses_another_scale(tmp_path, monkeypatch):
    counts = np.repeat([0x8080, 300 * 64], 192 * 256)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: InfiRay(counts, offers_y16=False))
    frame = next(OpenCvCamera(device=tmp_path).stream(Demand()))
    np.testing.assert_array_equal(frame.pixels * frame.kelvin_per_count, np.full((192, 256), 300))
    with pytest.raises(SourceError, match="scale of its own"):
        next(OpenCvCamera(device=tmp_path, kelvin_per_count=0.01).stream(Demand()))


def test_display_video_never_carries_degrees(tmp_path, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: Lepton(None, offers_y16=False))
    with pytest.raises(SourceError, match="8-bit video"):
        next(OpenCvCamera(device=tmp_path, kelvin_per_count=0.01).stream(Demand()))


def test_usb_camera_is_listed_once_by_its_stable_name(tmp_path):
    for index in (0, 1):
        node = tmp_path / f"sys/class/video4linux/video{index}"
        node.mkdir(parents=True)
        (node / "name").write_text("Boson: FLIR Video\n")
        (node / "index").write_text(f"{index}\n")
    link = tmp_path / "dev/v4l/by-id/usb-FLIR_Boson-video-index0"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../video0")
    (device,) = usb_camera.discover(tmp_path)
    assert (device.description, device.settings) == ("Boson: FLIR Video", {"device": str(link)})


def test_codecs_are_no_cameras_and_twins_are_listed_by_their_ports(tmp_path):
    names = ["PureThermal", "PureThermal", "bcm2835-codec-decode", "bcm2835-isp-capture0", "pispbe"]
    for number, name in enumerate(names):
        (node := tmp_path / f"sys/class/video4linux/video{number}").mkdir(parents=True)
        (node / "name").write_text(name)
        (node / "index").write_text("0")
    for link, number in {"by-id/usb-PT": 1, "by-path/port1": 0, "by-path/port2": 1}.items():
        (path := tmp_path / "dev/v4l" / link).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(f"../../video{number}")
    found = [Path(it.settings["device"]).name for it in usb_camera.discover(tmp_path)]
    assert found == ["port1", "port2"]
