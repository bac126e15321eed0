import pytest
from pydantic import ValidationError

from monitor.cli.operate import parse_duration
from monitor.daemon.commands import Request
from monitor.errors import InputError


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("2H", 7200), ("1h 30min", 5400), ("0.5d", 43_200)]
)
def test_durations_as_people_type_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["2", "", "-1h", "1,5h"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(InputError, match="--for"):
        parse_duration(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "log"},
        {"command": "ack", "work": "replaced"},
        {"command": "log", "work": "greased", "found": "ball"},
        {"command": "log", "work": "replaced", "found": "../.."},
        {"command": "log", "work": "replaced", "found": "x" * 61},
    ],
)
def test_unclear_work_is_refused(fields):
    with pytest.raises(ValidationError):
        Request(**fields)


@pytest.mark.parametrize("text", ["45s", "90m", "2h", "3d"])
def test_a_mute_is_recorded_as_it_was_typed(text):
    assert Request(command="mute", duration_s=parse_duration(text)).words == f"mute for {text}"
