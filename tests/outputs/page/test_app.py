import asyncio
import base64
import json
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from aiohttp.test_utils import TestClient, TestServer
from yarl import URL

from monitor.alarms.records import SensorStatus
from monitor.outputs.page.app import create_app
from monitor.outputs.page.guard import MAX_GUESSES, Guard
from rigs.scenes import Scene, frame, hear, look, status

FOLDER = "20270115T080000Z_pump_1"
PATHS = [
    "/",
    "/static/main.js",
    "/api/overview",
    "/api/detail?asset=pump",
    "/api/frame?asset=pump",
    "/api/spectrogram?asset=pump",
    f"/evidence/{FOLDER}/audio.wav",
]


class Site(Scene):
    def __init__(self, folder):
        super().__init__("pump", "fan")
        self.folder = folder
        self.password = None
        for asset in self.assets:
            hear(self.recent, asset, 0, 0.5)
            look(self.recent, asset)
        (folder / FOLDER).mkdir(parents=True)
        (folder / FOLDER / "audio.wav").write_text("sound")

    def fetch(self, *paths, method="GET", **headers):
        async def run():
            app = create_app(self.host, self.folder, Guard(self.password))
            async with TestClient(TestServer(app)) as client:
                for path in paths:
                    reply = await client.request(method, URL(path, encoded=True), headers=headers)
                    replies.append((reply.status, reply.headers, await reply.read()))

        replies = []
        asyncio.run(run())
        return replies

    def codes(self, *paths, **options):
        return [code for code, _, _ in self.fetch(*paths, **options)]

    def json(self, path):
        return json.loads(self.fetch(path)[0][2])


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "evidence")


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def test_every_reply_forbids_outside_content_and_caching(site):
    for code, headers, _ in site.fetch(*PATHS):
        assert code == 200
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert headers["Cache-Control"] == "no-store"


def test_nothing_can_be_changed(site):
    assert set(site.codes(*PATHS, method="POST")) == {405}


@pytest.mark.parametrize(
    ("host", "code"),
    [("localhost:1", 200), ("[::1]:1", 200), ("site.example", 403), ("127.0.0.1.example", 403)],
)
def test_without_a_password_only_loopback_names_are_served(site, host, code):
    assert set(site.codes(*PATHS, Host=host)) == {code}


def test_a_password_guards_every_path(site):
    site.password = "gehe:im ü"
    assert set(site.codes(*PATHS)) == {401}
    for wrong in (basic("gehe"), basic(""), "Basic ???", "Bearer x"):
        assert set(site.codes(*PATHS, Authorization=wrong)) == {401}
    assert set(site.codes(*PATHS, Authorization=basic(site.password), Host="box.example")) == {200}


def test_guessing_is_cut_short(site):
    site.password = "secret"
    codes = site.codes(*["/"] * (MAX_GUESSES + 1), Authorization=basic("guess"))
    assert codes == [401] * MAX_GUESSES + [429]


def test_only_evidence_is_served_from_the_state_folder(site):
    (site.folder.parent / "audio.wav").write_text("private")
    paths = ["%2E%2E/audio.wav", f"{FOLDER}/..%2F..%2Faudio.wav", f"{FOLDER}/frame.png"]
    assert site.codes(*(f"/evidence/{path}" for path in paths)) == [404] * 3


def test_the_worst_asset_comes_first(site):
    site.set_status("fan", status("alarm"))
    assert [asset["asset"] for asset in site.json("/api/overview")["assets"]] == ["fan", "pump"]


def test_a_stalled_analysis_shows_no_old_ok_but_keeps_an_alarm(site, monkeypatch):
    site.set_status("fan", status("alarm"))
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 60)
    fan, pump = site.json("/api/overview")["assets"]
    assert (fan["state"], pump["state"]) == ("alarm", "unknown")
    assert set(fan["sensors"].values()) == {"stale"}
    detail = site.json("/api/detail?asset=pump")
    assert detail["sound"] is detail["frame"] is detail["spectrum"] is None
    assert site.codes("/api/frame?asset=pump", "/api/spectrogram?asset=pump") == [404, 404]


def test_a_failed_sensor_shows_nothing_unless_its_frames_still_arrive(site):
    failed = dict.fromkeys(("acoustic", "thermal"), SensorStatus(health="failed"))
    site.set_status("pump", replace(status("unknown"), sensors=failed))
    detail = site.json("/api/detail?asset=pump")
    assert detail["sound"] is detail["frame"] is None
    site.recent.see("pump", frame())
    assert site.json("/api/detail?asset=pump")["frame"]["width"] == 320


def test_a_dead_pixel_does_not_set_the_colour_scale(site):
    spotted = frame()
    spotted.pixels[3, 3], spotted.pixels[9, 9] = 0, 16_383
    site.recent.see("pump", spotted)
    ((_, headers, body),) = site.fetch("/api/frame?asset=pump")
    assert [round(float(value)) for value in headers["X-Span-Celsius"].split()] == [20, 60]
    assert cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_COLOR).shape == (256, 320, 3)
