import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.learning.model import Example
from monitor.learning.splits import by_condition, by_recording, by_time, time_folds
from monitor.records import Window


def recording(label, condition, name, count, hop_s=0.5):
    windows = (Window(np.zeros(0, np.float32), n * hop_s, 48_000) for n in range(count))
    return [
        Example(w, label, condition, f"{label}/{condition}/{name}", w.offset_s) for w in windows
    ]


@st.composite
def data_sets(draw):
    hop_s = draw(st.sampled_from([0.1, 0.25, 0.5, 1.0]))
    return [
        example
        for label in "ab"
        for condition in "xy"
        for name in range(draw(st.integers(1, 3)))
        for example in recording(label, condition, name, draw(st.integers(1, 25)), hop_s)
    ]


@given(data_sets())
def test_no_sound_is_on_both_sides_and_every_class_trains(examples):
    whole = [by_recording(examples), by_condition(examples)]
    for split in [by_time(examples), *time_folds(examples, 4), *whole[0], *whole[1]]:
        assert {examples[index].label for index in split.train} == {"a", "b"}
        for tested in (examples[index] for index in split.test):
            assert all(
                abs(examples[index].offset_s - tested.offset_s) > 0.9999
                for index in split.train
                if examples[index].recording == tested.recording
            )
    for folds in whole:
        assert sorted(i for fold in folds for i in fold.test) == list(range(len(examples)))


def test_time_split_cuts_each_recording_at_seventy_percent():
    split = by_time(recording("a", "", "ten seconds", 19))
    assert (split.train, split.test) == (list(range(13)), list(range(14, 19)))


def test_time_split_keeps_the_order_of_frames_and_of_short_clips():
    frame = Frame(np.zeros((8, 8), np.uint8))
    frames = [Example(frame, "a", "", "a", float(n)) for n in range(10)]
    clips = [example for n in range(10) for example in recording("a", "", n, 1)]
    for examples in (frames, clips):
        assert by_time(examples).test == [7, 8, 9]
        assert by_time(examples).train == list(range(7))


@pytest.mark.parametrize("split", [by_recording, by_condition])
def test_a_split_that_would_lose_a_class_is_refused(split):
    examples = recording("a", "x", 1, 9) + recording("a", "y", 1, 9) + recording("b", "x", 1, 9)
    with pytest.raises(InputError, match=r"'b' has one .* --split time"):
        split(examples)
