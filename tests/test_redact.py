import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.redact import redact

awkward = st.text("ab1@/:#?&=%! ", max_size=6)


@given(awkward, awkward)
def test_no_part_of_a_pasted_password_survives(middle, end):
    text = redact(f"Cannot open rtsp://admin:Z{middle}Z{end}@127.0.0.1:554/cam now")
    assert "Z" not in text
    assert text.startswith("Cannot open rtsp://")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://me:secret@cam/a", "rtsp://***@cam/a"),
        ("rtsp://token@cam/a", "rtsp://***@cam/a"),
        ("http://cam/v?user=a&loginpas=b&size=2", "http://cam/v?user=a&loginpas=***&size=2"),
        ("http://cam/v?API_KEY=b", "http://cam/v?API_KEY=***"),
        ("rtsp://cam:554/a fails; ask me@work", "rtsp://cam:554/a fails; ask me@work"),
    ],
)
def test_only_secrets_are_hidden(text, shown):
    assert redact(text) == shown
