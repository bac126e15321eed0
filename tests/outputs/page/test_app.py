"""The page's routes, over real HTTP."""

import base64
import contextlib
import http.client
import io
import json
import math
import sqlite3
import time
import wave
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from urllib.parse import quote, unquote

import numpy as np
import pytest

from monitor.alarms.policy import stale_after_s
from monitor.alarms.records import NO_DATA, SensorStatus
from monitor.config.page import Page
from monitor.detectors.contract import Measurement
from monitor.errors import InputError
from monitor.outputs.page import app, charts, guard
from monitor.records import Moment
from monitor.storage import history_sums
from rigs.served_page import BLIND, HOT, LOUD, QUIET, WORN, ServedPage, housing, verdict

PUMP = f"asset={quote(WORN)}"
PATHS = [
    "/",
    "/static/main.js",
    "/api/overview",
    *(
        f"/api/{what}?{PUMP}"
        for what in ("detail", "history", "timeline", "kept", "frame", "spectrogram", "clip")
    ),
]
BOTH = 'password = "viewer"\noperator_password_file = "operator-password"'
ACK = {"command": "ack", "asset": HOT}


class Site(ServedPage):
    def fetch(self, path, body=None, **headers):
        """With a body, a POST. A header that is None is left out."""
        if body is not None:
            headers = {"Origin": self.url[:-1], "Authorization": basic("viewer")} | headers
            body = body if isinstance(body, bytes) else json.dumps(body)
        headers = {name.replace("_", "-"): it for name, it in headers.items() if it is not None}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            reply.body = reply.read()
        return reply

    def codes(self, *paths, **headers):
        return {self.fetch(path, **headers).status for path in paths}

    def json(self, path, **headers):
        return json.loads(self.fetch(f"/api/{path}", **headers).body)

    def sign_in(self, name="Ann", password="operator"):
        reply = self.fetch("/api/sign-in", {"name": name, "password": password})
        return json.loads(reply.body)["token"] if reply.status == 200 else reply.status

    def scale(self, path):
        return json.loads(self.fetch(f"/api/{path}").headers["X-Picture"])


@pytest.fixture
def site(tmp_path):
    (tmp_path / "operator-password").write_text("operator\n")
    with Site(tmp_path, 9) as site:
        yield site


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """Tests only read it."""
    with Site(tmp_path_factory.mktemp("aged"), days=240) as site:
        yield site


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def later(monkeypatch, seconds):
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + seconds)


def test_every_reply_forbids_outside_content_and_caching(site):
    for reply in map(site.fetch, PATHS):
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert reply.headers["Cache-Control"] == "no-store"


def test_without_a_password_only_loopback_names_are_served(site):
    for host in ("localhost:1", "[::1]:1"):
        assert site.codes(*PATHS, Host=host) == {200}
    for host in ("site.example", "127.0.0.1.example", "["):
        assert site.codes(*PATHS, Host=host) == {403}


def test_a_password_guards_every_path(site):
    site.reload('password = "gehe:im ü"')
    assert site.codes(*PATHS) == {401}
    for wrong in (basic("gehe"), basic(""), "Basic ???", "Bearer x"):
        assert site.codes(*PATHS, Authorization=wrong) == {401}
    assert site.codes(*PATHS, Authorization=basic("gehe:im ü"), Host="box.example") == {200}


def test_guessing_is_cut_short_and_leaves_the_signed_in_alone(site, monkeypatch):
    site.reload(BOTH)
    cookie = site.fetch("/", Authorization=basic("viewer")).headers["Set-Cookie"].split(";")[0]
    signed_in = {"Authorization": basic("viewer"), "Cookie": cookie}
    token = site.sign_in()
    for guess in range(guard.MAX_GUESSES):
        assert site.codes("/", Authorization=basic(guess)) == {401}
    assert site.codes("/", Authorization=basic("viewer")) == {429}
    assert site.codes(*PATHS, **signed_in) == {200}
    assert site.fetch("/api/action", ACK, X_Operator=token, **signed_in).status == 200
    # Being signed in is no licence to guess the other password.
    assert site.codes("/", Authorization=basic("operator"), Cookie=cookie) == {429}
    guess = {"name": "Ann", "password": "operator"}
    assert site.fetch("/api/sign-in", guess, **signed_in).status == 429
    assert site.codes("/", Cookie=cookie) == {401}
    later(monkeypatch, guard.GUESS_PERIOD_S)
    assert site.codes("/", Authorization=basic("operator")) == {200}


def test_a_tab_with_a_former_password_locks_nobody_out(site):
    site.reload('password = "old"')
    cookie = site.fetch("/", Authorization=basic("old")).headers["Set-Cookie"].split(";")[0]
    site.reload('password = "new"')
    assert site.codes(*PATHS * 2, Authorization=basic("old"), Cookie=cookie) == {401}
    assert site.codes("/", Authorization=basic("new")) == {200}


def test_without_an_operators_password_nothing_can_be_changed(site):
    assert site.sign_in(password="") == site.sign_in() == 403
    assert site.fetch("/api/action", ACK, X_Operator="").status == 403
    assert not site.json("overview")["allows_actions"]
    assert site.requests == []


def test_a_wrong_origin_or_the_viewers_password_changes_nothing(site):
    site.reload(BOTH)
    assert site.sign_in(password="viewer") == 403
    for headers in (
        {},
        {"X_Operator": "viewer"},
        {"X_Operator": "operator"},
        {"Authorization": basic("operator")},  # a browser would send that for any site
    ):
        assert site.fetch("/api/action", ACK, **headers).status == 403
    token = site.sign_in()
    for headers in (
        {"Origin": "http://site.example"},
        {"Origin": f"http://127.0.0.1:{site.port + 1}"},
        {"Origin": "null"},
        {"Origin": None},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert site.fetch("/api/action", ACK, X_Operator=token, **headers).status == 403
    assert site.codes("/api/action", X_Operator=token, Authorization=basic("viewer")) == {405}
    assert site.requests == []
    proxied = {"Origin": "https://box.example", "Sec_Fetch_Site": "same-origin"}
    for headers in ({}, proxied):
        assert site.fetch("/api/action", ACK, X_Operator=token, **headers).status == 200
    assert [(who, it["command"]) for who, it in site.requests] == [("Ann (page)", "ack")] * 2


def test_signing_in_ends_on_request_after_a_shift_and_with_a_new_password(site, monkeypatch):
    def acts(token):
        return site.fetch("/api/action", ACK, X_Operator=token).status == 200

    site.reload(BOTH)
    ann, bob = site.sign_in(), site.sign_in("Bob")
    site.fetch("/api/sign-out", {}, X_Operator=ann)
    site.reload(BOTH)
    assert (acts(ann), acts(bob)) == (False, True)
    (site.folder / "operator-password").write_text("another")
    site.reload(BOTH)
    assert not acts(bob)
    ann = site.sign_in(password="another")
    assert acts(ann)
    later(monkeypatch, guard.SIGN_IN_S)
    assert not acts(ann)


def test_bad_actions_and_names_are_refused_with_the_cause(site):
    site.reload(BOTH)
    token = site.sign_in()
    for body, status, cause in (
        (ACK | {"command": "reset"}, 400, b"command"),
        (ACK | {"sudo": "root"}, 400, b"sudo"),
        (ACK | {"command": "mute", "duration_s": 1e9}, 400, b"duration_s"),
        (ACK | {"note": "\ud800"}, 400, b"JSON"),
        (b"\xff", 400, b"JSON"),
        (ACK | {"note": "x" * 20_000}, 413, b"16384"),
    ):
        reply = site.fetch("/api/action", body, X_Operator=token)
        assert (reply.status, cause in reply.body) == (status, True)
    assert {site.sign_in(name) for name in ("", " ", "x" * 61, "a\x1b[2J", "a\u202eb")} == {400}
    assert site.requests == []
    assert (
        site.json("overview", X_Operator=site.sign_in("A\nB"), Authorization=basic("viewer"))[
            "operator"
        ]
        == "A B"
    )


def test_one_password_for_viewers_and_operators_is_refused(tmp_path):
    (path := tmp_path / "same").write_text("secret\n")
    table = {"password": "secret", "operator_password_file": str(path)}
    with pytest.raises(InputError, match="every viewer could mute"):
        Page.model_validate(table, context={"folder": tmp_path}).read_passwords()


def test_bad_queries_are_refused(site):
    paths = [f"/api/history?{PUMP}&span=age", f"/api/timeline?{PUMP}&count=-1"]
    assert site.codes(*paths, f"/api/kept?{PUMP}&sensor=..", f"/api/clip?{PUMP}&side=x") == {400}
    assert site.codes(*(path.replace(PUMP, "asset=..") for path in PATHS[3:])) == {404}


def test_only_evidence_is_served_from_the_state_folder(site):
    site.alert(WORN, "Alarm.", evidence=True)
    state = site.config.monitor.state_dir
    (folder,) = (state / "evidence").iterdir()
    (state / "audio.wav").write_text("private")
    paths = ["%2E%2E/audio.wav", f"{folder.name}/..%2F..%2Faudio.wav", f"{folder.name}/alert.json"]
    assert site.codes(*(f"/evidence/{path}" for path in paths)) == {404}
    beside = f"/api/clip?{PUMP}&side=then&beside="
    assert site.codes(beside + folder.name) == {200}
    assert site.codes(f"{beside}../evidence/{folder.name}", f"{beside}{folder}") == {404}


def test_the_list_is_in_the_order_of_visits(site):
    order = [it["asset"] for it in site.json("overview")["assets"]]
    assert order[:7] == [HOT, "crusher", "泵 3", WORN, BLIND, "winder", "blower 1"]
    site.set_status(HOT, replace(site.assets[HOT].status, acknowledged_by="Ann"))
    site.set_status(WORN, replace(site.assets[WORN].status, acknowledged_by=None))
    site.set_status("blower 1", verdict("unknown"))
    order = [it["asset"] for it in site.json("overview")["assets"]]
    assert order[:6] == [HOT, WORN, "crusher", "泵 3", "blower 1", BLIND]


def test_the_policy_alone_says_what_is_stale(site, monkeypatch):
    site.set_status(WORN, verdict())
    later(monkeypatch, stale_after_s(600) - 30)
    assert site.json(f"detail?{PUMP}")["sound"]
    later(monkeypatch, 31)
    detail = site.json(f"detail?{PUMP}")
    assert (detail["state"], detail["sensors"]["acoustic"]) == ("ok", "ok")
    assert detail["sound"] is detail["frame"] is detail["spectrum"] is None
    assert site.codes(f"/api/frame?{PUMP}", f"/api/spectrogram?{PUMP}") == {404}


def test_a_stuck_analysis_shows_no_old_ok_but_keeps_an_alarm(site):
    site.stuck = True
    overview = site.json("overview")
    assert {it["state"] for it in overview["assets"]} == {"alarm", "warning", "unknown"}
    assert "analysis" in overview["problems"]
    assert site.json(f"detail?{PUMP}")["readings"] == {}


def test_a_failed_microphone_shows_nothing_and_says_why(site):
    sensors = {"acoustic": SensorStatus(health="failed", reason="it is frozen"), "thermal": NO_DATA}
    site.set_status(WORN, verdict("unknown", sensors=sensors))
    detail = site.json(f"detail?{PUMP}")
    assert detail["sound"] is detail["spectrum"] is None
    assert site.codes(f"/api/spectrogram?{PUMP}", f"/api/clip?{PUMP}") == {404}
    assert detail["silence"] == "Microphone has failed: it is frozen."
    assert detail["darkness"] == "Thermal camera is starting."


def test_the_frames_scale_ignores_a_dead_pixel_and_a_pipe_outside_the_region(site):
    spotted = housing(59)
    spotted.pixels[90, 110], spotted.pixels[100, 120] = 0, 16_383
    site.call(site.recent.see, WORN, spotted)
    scale = site.scale(f"frame?{PUMP}")
    assert scale["span"] == [22, 60]
    assert scale["hot_spot"] == pytest.approx([160, 128], abs=3)


def test_a_stopped_machine_is_drawn_dark_even_with_no_healthy_clip(site):
    site.feed(QUIET)
    running = site.scale(f"spectrogram?{PUMP}")["span"]
    site.feed(QUIET / 4, running=False)
    assert site.scale(f"spectrogram?{PUMP}")["span"][1] >= running[1]


def test_then_and_now_share_a_scale_and_a_gain(aged):
    def sides(what, sensor):
        healthy = aged.json(f"kept?{PUMP}&sensor={sensor}")["healthy"]
        return [f"{what}?{PUMP}&beside={healthy}&side={side}" for side in ("then", "now")]

    def level_db(path):
        with wave.open(io.BytesIO(aged.fetch(f"/api/{path}").body)) as file:
            return 20 * np.log10(np.frombuffer(file.readframes(10**6), "h").std() / 2**15)

    for what, sensor in ("frame", "thermal"), ("spectrogram", "acoustic"):
        then, now = map(aged.scale, sides(what, sensor))
        assert then["span"] == now["span"]
    then_db, now_db = map(level_db, sides("clip", "acoustic"))
    assert now_db - then_db == pytest.approx(20 * np.log10(LOUD.std() / QUIET.std()), abs=0.1)
    assert then_db > -30


def test_a_clip_comes_in_parts_that_fit_while_the_sound_moves_on(site):
    path = f"/api/clip?{PUMP}&take=1"
    whole = site.fetch(path).body
    site.feed(QUIET)
    first, rest = (site.fetch(path, Range=f"bytes={part}") for part in ("0-1", "2-"))
    assert (first.status, first.headers["Content-Range"]) == (206, f"bytes 0-1/{len(whole)}")
    assert first.body + rest.body == whole != site.fetch(f"{path}0").body
    assert site.codes(path, Range=f"bytes={len(whole)}-") == site.codes(path, Range="x") == {416}


def test_every_file_of_an_alert_is_served_under_the_machines_name_and_time(site, in_berlin):
    site.alert("泵 3", "Alarm.", evidence=True)
    (event,) = site.json(f"timeline?asset={quote('泵 3')}")["events"]
    files = event["evidence"]
    urls = {files["sound"], *files["pictures"].values(), *files["downloads"].values()}
    assert len(urls) == 5
    local = datetime.fromisoformat(event["time"]).astimezone()
    for url in urls:
        reply = site.fetch(f"/{url}")
        name = unquote(reply.headers["Content-Disposition"].partition("''")[2])
        assert (reply.status, name) == (200, f"泵-3_{local:%Y-%m-%d_%H-%M-%S}_{url.split('/')[2]}")


@pytest.mark.parametrize("span", ["hour", "day", "week", "month", "quarter", "year"])
def test_each_span_has_round_local_ticks_of_one_kind(aged, span, in_berlin):
    history = aged.json(f"history?{PUMP}&span={span}")
    times, labels = zip(*history["ticks"], strict=True)
    assert 3 <= len(times) <= 15
    assert all(a <= b for a, b in pairwise([history["since"], *times, history["until"]]))
    clocks = [time.strftime("%H:%M", time.localtime(it)) for it in times]
    assert clocks == (list(labels) if span in ("hour", "day") else ["00:00"] * len(times))


def test_a_year_shows_stages_limits_work_and_the_week_that_the_box_was_off(aged):
    history = aged.json(f"history?{PUMP}&span=year")
    drawn = {chart["name"]: chart for chart in history["charts"]}
    rise = drawn["acoustic/rise_db"]
    assert [name for name in drawn if drawn[name]["main"]] == [rise["name"], "thermal/hot_spot_c"]
    assert [limit["value"] for limit in drawn["thermal/hot_spot_c"]["limits"]] == [80, 95]
    assert drawn["acoustic/level_db_spl"]["unit"] == "dB SPL"
    assert rise["now"] == 14.2
    gap = history["looks"].index(None)
    assert rise["curves"][0]["means"][gap] is None
    assert 5 <= (history["ends"][gap] - history["times"][gap]) / 86_400 <= 7
    assert set(history["looks"]) >= {"ok", "watch", "warning", "alarm", "urgent"}
    work = [mark["title"] for mark in history["marks"] if mark["symbol"] == "work"]
    assert work == ["replaced", "greased"]


def test_the_first_span_suits_the_history_that_there_is(aged, site):
    assert aged.json(f"history?{PUMP}")["span"] == "quarter"
    assert site.json(f"history?{PUMP}")["span"] == "month"  # its finding is 20 days old
    assert site.json("history?asset=winder")["span"] == "hour"


def test_a_locked_or_damaged_history_hides_no_verdict(site, monkeypatch):
    (path := site.config.monitor.state_dir / "history.db").write_bytes(b"not a database" * 500)
    assert "history.db" in site.json(f"timeline?{PUMP}")["trouble"]
    site.call(site.history.flush)
    monkeypatch.setattr(app, "HISTORY_PATIENCE_S", 0.1)
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "slow" in site.json(f"history?{PUMP}")["trouble"]
        assert site.json(f"detail?{PUMP}")["state"] == "alarm"


def test_any_declared_measurement_gets_a_chart_even_if_it_is_no_number_now(site, monkeypatch):
    declared = (
        Measurement("crest_db", "", "Crest"),
        Measurement("teeth_db", "", "Teeth", per="gear"),
        Measurement("mood", "", "Mood"),
    )
    for module in (charts, history_sums):
        monkeypatch.setattr(module, "measurements", lambda sensor: declared)
    entry, at = site.assets[WORN], Moment(0, time.time())
    values = {"crest_db": 9, "teeth_db": {"a": 1, "b": 2}, "mood": "calm"}
    heard = replace(entry.latest["acoustic"], values=values)
    site.call(site.history.add, WORN, entry.status, heard, at)
    latest = {"acoustic": replace(heard, values={"crest_db": math.nan})}
    status = verdict("alarm", 3, rise_db=math.nan)
    site.assets[WORN] = replace(entry, latest=latest, status=status)
    crest, teeth = site.json(f"history?{PUMP}")["charts"]
    assert (crest["curves"], crest["now"]) == ([{"name": "", "means": [9]}], None)
    assert [(it["name"], it["means"]) for it in teeth["curves"]] == [("a", [1]), ("b", [2])]
    assert site.json("overview")["assets"][1]["rise_db"] is None
