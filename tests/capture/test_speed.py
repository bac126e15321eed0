import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.capture.speed import read_speed
from monitor.capture.speed_log import read_speed_log
from monitor.config.assets import Asset
from monitor.errors import InputError
from monitor.records import Moment

BY_NAME = {"query": "values[?id=='a' && q].v | [0]"}


def asset(rpm=1480, **keys):
    return Asset(rpm=rpm, acoustic={"source": "mic"}, speed={"topic": "t"} | keys)


def read(payload, **keys):
    return read_speed("pump", asset(**keys), payload, Moment(0, 0))


def tags(*values):
    return json.dumps({"values": [dict(zip(("id", "v", "q"), it, strict=True)) for it in values]})


@pytest.mark.parametrize(
    ("payload", "keys", "expected"),
    [
        ("1770\r\n", {}, (1770, True)),
        ("-29.5", {"scale": 60}, (1770, True)),
        ("0", {}, (0, False)),
        ("ON", {}, (None, True)),
        ("1", {"run_state": True}, (None, True)),
        ('{"drive": {"hz": [5, "25"]}}', {"field": "drive.hz.1", "scale": 60}, (1500, True)),
        ('{"Line1.Run": false}', {"field": "Line1.Run"}, (None, False)),
        ("0.3", {}, (0, False)),
        ("-1", {"rpm": None}, (0, False)),
        ("0.4", {"run_state": True}, (None, False)),
        ("4", {"run_state": True, "stopped_below": 5}, (None, False)),
        ("20", {"stopped_below": 5}, (20, True)),
        ("1480 rpm", {}, (1480, True)),
        ("49,8", {"scale": 30}, (1494, True)),
        ("[1480]", {}, (1480, True)),
        (tags(("b", 0, True), ("a", 1480, True)), BY_NAME, (1480, True)),
        (tags(("a", 0, True), ("b", 900, True)), BY_NAME, (0, False)),
        ('{"d": {"DB1.Speed": 1480}}', {"query": 'd."DB1.Speed"'}, (1480, True)),
    ],
)
def test_speeds_and_run_states_as_drives_send_them(payload, keys, expected):
    report = read(payload.encode(), **keys)
    assert (report.rpm, report.running, report.problem) == (*expected, None)


@pytest.mark.parametrize(
    "payload", ["", "nan", "1e99", "1,770", "64056", "65535", "[1480, 0]", "50 Hz", "{}"]
)
def test_an_unreadable_or_implausible_speed_is_quoted_and_never_means_stopped(payload):
    assert f"the message {payload!r} " in read(payload.encode()).problem


@pytest.mark.parametrize(
    ("payload", "keys"),
    [
        ('{"amps": 3}', {"field": "rpm"}),
        ('{"rpm": null}', {"field": "rpm"}),
        (tags(("b", 0, True)), BY_NAME),
        (tags(("a", 0, False)), BY_NAME),
    ],
)
def test_a_message_about_something_else_or_of_bad_quality_is_ignored(payload, keys):
    assert read(payload.encode(), **keys) is None


@given(
    st.binary() | st.floats().map(lambda x: repr(x).encode()),
    st.sampled_from([{}, {"field": "a.0"}, BY_NAME]),
)
def test_any_payload_gives_a_finite_speed_or_a_reason(payload, keys):
    report = read(payload, **keys)
    assert not (report and report.rpm) or (math.isfinite(report.rpm) and report.rpm > 0)


@pytest.mark.parametrize(
    "saved",
    [
        b"time_s,rpm\n0,1480.5\n60,0",
        b"\xef\xbb\xbftime_s;rpm\r\n0;1480,5\r\n60;0\r\n;\r\n",
        b'\n"RPM", "Time_s", note\r1480.5, 0, a\r0, 60, b\r',
        b"time_s\trpm\n0\t1480.5\n\n60\t0\n",
    ],
)
def test_a_speed_log_as_people_save_it(tmp_path, saved):
    (path := tmp_path / "speed.csv").write_bytes(saved)
    assert list(read_speed_log(path, asset())) == [(0, 1480.5, True), (60, 0, False)]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (b"", "lacks the column"),
        (b"time_s,rpm\n", "no rows"),
        (b"time_s,rpm\n60,1\n0,1", "earlier than"),
        (b"time_s,rpm\n0,1480,5", "is not a time"),
        (b"time_s,rpm\n08:00,1480", "is not a time"),
        (b"time_s,rpm\n0,65535", "implausible"),
        ("time_s,rpm\n0,1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_speed_log_names_its_cause(tmp_path, saved, words):
    (path := tmp_path / "speed.csv").write_bytes(saved)
    with pytest.raises(InputError, match=words):
        list(read_speed_log(path, asset()))
