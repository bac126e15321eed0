"""Pictures from an RTSP or HTTP camera. No message here holds more of the URL than its host."""

import ctypes
import os
import re
import socket
import ssl
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from monitor.contract import Pixels, SourceError

_OPEN_TIMEOUT_S = 30  # opening waits for a key frame; the host gives up sooner where it can
_READ_TIMEOUT_S = 5
_SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
# A pasted password may hold @, / or #, so it runs to the last @.
_URL = re.compile(
    r"(?P<scheme>(?i:rtsps?|https?))://"
    r"(?:(?P<user>[^/:\[]*)(?::(?!\d+/)(?P<password>.*))?@)?"
    r"(?P<host>(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?)(?P<rest>[/?].*)?"
)
_CAUSES = {
    "(failed:|error) 401": "refuses the user name or password",
    "(failed:|error) 403": "does not let this user see the stream",
    "(failed:|error) 404": "has no stream at this path",
    "Connection refused": "refuses the connection. Check the port, and that streaming is on",
    "Failed to resolve": "has a name that does not resolve",
}


def check_url(url: str, *, has_password_file: bool) -> None:
    parts = _URL.fullmatch(url.strip())
    if parts is None:
        raise ValueError(
            "url must look like rtsp://user:password@host:554/path, or start with http. Write a / "
            "in a password as %2F. A USB camera takes device, and a file takes the replay plugin"
        )
    if has_password_file and (not parts["user"] or parts["password"]):
        raise ValueError("with password_file, url names the user alone: rtsp://user@host/path")


def pictures(
    url: str, password_file: Path | None, ca_file: Path | None, interval_s: float
) -> Iterator[Pixels]:
    """The newest picture, about every `interval_s`."""
    parts = _URL.fullmatch(url.strip())
    assert parts
    address, host = _address(parts, password_file), parts["host"]
    # Measuring the frame rate, which nothing uses, would take seconds.
    options = os.environ.get("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|fpsprobesize;0")
    if parts["scheme"].lower().endswith("s"):
        options += f"|tls_verify;1|ca_file;{_trusted(parts['scheme'].lower(), host, ca_file)}"
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = options
    while True:
        video = _open(address, host)
        started = time.monotonic()
        first = video.retrieve()[1] if _grab(video, host) else None
        if first is None:
            raise SourceError(f"The camera at {host} sends no picture that can be decoded.")
        if not address.startswith("http") or _grab(video, host):
            break
        yield first  # the address gives one snapshot for each request
        video.release()
        time.sleep(max(0.0, started + 5 * interval_s - time.monotonic()))
    due = time.monotonic() + 0.2  # the frames that queued up while opening are old
    while _grab(video, host):
        if time.monotonic() >= due and (pixels := video.retrieve()[1]) is not None:
            due = time.monotonic() + interval_s
            yield pixels
    raise SourceError(f"The camera at {host} closed the stream.")


def _address(parts: re.Match[str], password_file: Path | None) -> str:
    password = quote(parts["password"] or "", safe="%")
    if password_file is not None:
        try:
            password = quote(password_file.read_text("utf-8-sig").rstrip("\r\n"), safe="")
        except OSError as error:
            raise SourceError(f"{password_file} cannot be read ({error.strerror}).") from None
        except UnicodeError:
            raise SourceError(f"{password_file} is not UTF-8 text. Save it as UTF-8.") from None
    login = f"{quote(parts['user'], safe='%')}:{password}@" if parts["user"] else ""
    return f"{parts['scheme'].lower()}://{login}{parts['host']}{parts['rest'] or ''}"


def _trusted(scheme: str, host: str, ca_file: Path | None) -> str:
    """A name for the authorities' file, once they are seen to vouch for the camera.

    The FFmpeg in OpenCV's wheel looks for them where no system has them, and hides why it fails.
    """
    path = ca_file or ssl.get_default_verify_paths().cafile or _SYSTEM_AUTHORITIES
    try:
        context = ssl.create_default_context(cafile=path)
    except OSError as error:
        raise SourceError(f"{path} is no readable PEM file ({error.strerror}).") from None
    try:
        place = urlsplit(f"//{host}")
        address = place.hostname or "", place.port or {"https": 443, "rtsps": 322}[scheme]
        with socket.create_connection(address, _READ_TIMEOUT_S) as plain:
            context.wrap_socket(plain, server_hostname=address[0]).close()
    except ssl.SSLCertVerificationError as error:
        raise SourceError(
            f"The camera at {host} has a certificate that is not trusted ({error.verify_message}). "
            "Give its authority as ca_file, and use a name that the certificate holds."
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or "no answer"
        raise SourceError(
            f"The camera at {host} gives no encrypted connection ({cause}). Check the port."
        ) from None
    return f"/proc/self/fd/{os.open(path, os.O_RDONLY)}"  # its own name may hold a separator


def _open(address: str, host: str) -> Any:
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "24"  # an HTTP status is only a warning
    import cv2

    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 1000 * _OPEN_TIMEOUT_S),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, 1000 * _READ_TIMEOUT_S),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread holds a frame back
    ]
    # OpenCV reports only failure. The cause is in what FFmpeg prints.
    with os.fdopen(os.memfd_create("ffmpeg"), "w+", errors="replace") as printed:
        stdout = os.dup(1)
        os.dup2(printed.fileno(), 1)
        try:
            video = cv2.VideoCapture(address, cv2.CAP_FFMPEG, options)
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(stdout, 1)
            os.close(stdout)
        if video.isOpened():
            return video
        printed.seek(0)
        log = printed.read()
    causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, log))
    cause = next(causes, "gives no stream. Check its power, its cable, the url and the password")
    raise SourceError(f"The camera at {host} {cause}.")


def _grab(video: Any, host: str) -> bool:
    started = time.monotonic()
    grabbed = video.grab()
    # A read that times out can still succeed, with an old frame.
    if time.monotonic() - started >= _READ_TIMEOUT_S - 0.1:
        raise SourceError(f"The camera at {host} sent nothing for {_READ_TIMEOUT_S} s.")
    return grabbed
