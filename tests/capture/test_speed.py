import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.capture.speed import parse_speed
from monitor.config.assets import Speed


@pytest.mark.parametrize(
    ("payload", "keys", "expected"),
    [
        (b"1770\r\n", {}, (1770, True)),
        (b"-29.5", {"scale": 60}, (1770, True)),
        (b"0", {}, (0, False)),
        (b"ON", {}, (None, True)),
        (b"1", {"run_state": True}, (None, True)),
        (b'{"drive": {"hz": [5, "25"]}}', {"field": "drive.hz.1", "scale": 60}, (1500, True)),
        (b'{"Line1.Run": false}', {"field": "Line1.Run"}, (None, False)),
    ],
)
def test_speeds_and_run_states_as_drives_send_them(payload, keys, expected):
    assert parse_speed(payload, Speed(topic="t", **keys)) == expected


@pytest.mark.parametrize("payload", [b"", b"nan", b"1e99", b"1,770", b'{"rpm": null}', b"{}"])
@pytest.mark.parametrize("field", [None, "rpm"])
def test_an_unreadable_speed_never_means_stopped(payload, field):
    with pytest.raises(ValueError, match="the "):
        parse_speed(payload, Speed(topic="t", field=field))


@given(st.binary() | st.floats().map(lambda x: repr(x).encode()), st.sampled_from([None, "a.0"]))
def test_any_payload_gives_a_finite_speed_or_a_reason(payload, field):
    with contextlib.suppress(ValueError):
        rpm, _ = parse_speed(payload, Speed(topic="t", field=field))
        assert rpm is None or (math.isfinite(rpm) and rpm >= 0)
