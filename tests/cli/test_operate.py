import pytest

from monitor.cli.operate import parse_duration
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
