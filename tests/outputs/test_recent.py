import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.alarms.policy import stale_after_s
from monitor.outputs.recent import SOUND_S, Recent, join
from monitor.records import RATE_HZ
from rigs.scenes import SOUND, frame, hear, look


@given(st.lists(st.integers(1, RATE_HZ), min_size=1, max_size=28))
def test_overlapping_windows_give_back_the_latest_sound(hops):
    recent = Recent()
    starts = np.cumsum([0, *hops])
    hear(recent, "a", *(starts / RATE_HZ))
    sound, end = join(recent.of("a").live_sound()), starts[-1] + RATE_HZ
    assert min(end, SOUND_S * RATE_HZ) <= len(sound) <= (SOUND_S + 1) * RATE_HZ
    assert np.array_equal(sound, SOUND[end - len(sound) : end])


@pytest.mark.parametrize("next_start_s", [9, 0])
def test_a_gap_or_a_new_stream_is_a_pause_and_no_splice(next_start_s):
    recent = Recent()
    hear(recent, "a", 5, next_start_s)
    sound = join(recent.of("a").live_sound())
    assert len(sound) > 2 * RATE_HZ
    assert not sound[RATE_HZ:-RATE_HZ].any()


def test_old_sound_and_frames_are_not_passed_off_as_new(monkeypatch):
    recent = Recent()
    hear(recent, "a", 0)
    look(recent, "a")
    later = time.monotonic() + stale_after_s(9) + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert recent.of("a").live_sound() == []
    assert recent.of("a").live_frame() is None
    hear(recent, "a", 0.5)
    assert len(join(recent.of("a").live_sound())) == RATE_HZ


def test_a_diagnosed_frame_does_not_replace_a_newer_one():
    recent, newer = Recent(), frame()
    recent.see("a", newer)
    look(recent, "a")
    assert recent.of("a").live_frame() is newer


def test_removed_assets_are_forgotten():
    recent = Recent()
    hear(recent, "a", 0)
    hear(recent, "b", 0)
    recent.retain(["b"])
    assert not recent.of("a").sound
    assert recent.of("b").sound
