import numpy as np
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from monitor.capture.listing import entries
from monitor.capture.recorder import FrameRecorder, SoundRecorder
from monitor.contract import AudioBlock, Frame, Gap

RATE_HZ = 4000


@given(st.lists(st.integers(1, 8), max_size=5), st.sampled_from(["gap", "flat", "splice"]))
def test_no_file_spans_a_break_or_is_too_short_to_train_on(tmp_path_factory, stretches, between):
    folder = tmp_path_factory.mktemp("recorder")
    recorder, random, expected = SoundRecorder(folder, 100, channel=2), np.random.default_rng(0), []
    for quarters in stretches:
        blocks = random.normal(size=(quarters, RATE_HZ // 4, 2)).astype(np.float32)
        for index, block in enumerate(blocks):
            recorder.add(AudioBlock(block, RATE_HZ, spliced=between == "splice" and not index), 1)
        if between != "splice":
            recorder.add(Gap("lost") if between == "gap" else AudioBlock(0 * blocks[0], RATE_HZ), 1)
        expected += [blocks[..., 1].ravel()] if quarters >= 4 else []
    recorder.cut()
    assert entries(folder) == recorder.files
    np.testing.assert_equal([soundfile.read(file)[0] for file in recorder.files], expected)
    assert recorder.recorded_s == sum(map(len, expected)) / RATE_HZ


def test_recorders_of_the_same_second_keep_each_others_frames_and_skip_frozen_ones(tmp_path):
    frames = [Frame(np.eye(8, dtype=np.uint8) * value) for value in (1, 1, 0, 2)]
    for recorder in [FrameRecorder(tmp_path, 9, []) for _ in range(2)]:
        for time_s, frame in enumerate(frames):
            recorder.add(frame, time_s)
    assert len(entries(tmp_path)) == 4
