import csv
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st

from monitor.alarms.teardown import MAX_FOUND, label_of
from monitor.capture.listing import HIDDEN
from monitor.learning.dataset import load_examples
from monitor.outputs.evidence.data_set import write_data_set
from monitor.outputs.evidence.entries import kept
from monitor.outputs.evidence.files import Scene
from monitor.outputs.evidence.folder import EvidenceFolder, folder_name
from monitor.outputs.evidence.labels import labelled
from monitor.outputs.payloads import timestamp
from monitor.outputs.recent import Piece
from monitor.outputs.spreadsheet import as_text
from monitor.records import RATE_HZ
from rigs.scenes import SOUND, WALL_S, frame

KINDS = {"H": "healthy", "q": "daily", "w": "daily", "f": "daily", "A": "machine", "e": "machine"}


def live(folder, story, *, files=None, scales=None, **conditions):
    """Store a life of words such as `3q`: the day, and then what happened.

    H is the healthy clip, and q, w and f are daily ones: quiet, at stage 1 and in a finding. A is
    an alarm and e its end. `inspected:LABEL` and `replaced:LABEL` are work.
    """
    writer = EvidenceFolder(folder)
    for number, word in enumerate(story.split()):
        day, what = re.fullmatch(r"(\d+)(.*)", word).groups()
        wall_s = WALL_S + int(day) * 86_400
        record = {"asset": "pump", "time": timestamp(wall_s)}
        if what in KINDS:
            record |= {"kind": KINDS[what], "sensor": "acoustic", "previous": "ok"}
            record |= {"state": "alarm" if what in "Af" else "ok", "stage": int(what == "w")}
            record |= {"finding_sensors": ["acoustic"], "running_sensors": ["acoustic", "thermal"]}
            record |= {"rpm": 1500, "running_from_s": 0} | (scales or {}) | conditions
        else:
            work, _, label = what.partition(":")
            record |= {"kind": "work", "work": work, "label": label or None}
        contents = (files or {"listen.wav": b""}) if what in KINDS else {}
        name = folder_name(str(number), "pump", wall_s)
        writer.put(name, record, contents, quota_bytes=1e9, assets=(), open_assets=())
    return kept(folder, "pump")


@pytest.mark.parametrize(
    ("story", "labels"),
    [
        ("0H 1q 25q 30A 31f 32replaced:ball 32e 33H", "healthy healthy - ball ball - healthy"),
        ("0H 1A 2replaced", "healthy -"),
        ("0H 1w 2q", "healthy - healthy"),
        # Only the finding that led to the repair, and not one of months before.
        ("0H 1A 2e 50A 51replaced:ball", "healthy - - ball"),
        ("0H 1A 2e 10q 50replaced:ball", "healthy - - healthy"),
        # The work is logged late, or the bearing is cut open later.
        ("0H 1A 2e 3q 4replaced:ball", "healthy ball - -"),
        ("0H 1A 2replaced 3H 5inspected:ball", "healthy ball healthy"),
        # The teardown overrules the inspection, and a look at the new bearing overrules nothing.
        ("0H 1A 2inspected:cage 3f 4replaced:ball 5inspected:healthy", "healthy ball ball"),
        ("0H 1A 2replaced 3inspected:healthy", "healthy -"),
        ("0H 1A 2replaced 3H 9replaced:ball", "healthy - -"),
        # A false alarm, and damage that raised no alarm.
        ("0H 1q 2A 3inspected:healthy", "healthy healthy healthy"),
        ("0H 1q 90replaced:ball 91H", "- - healthy"),
        ("0H 1q 90replaced 95inspected:ball", "- -"),
    ],
)
def test_each_clip_gets_the_label_that_its_life_supports(tmp_path, story, labels):
    assert " ".join(it.label or "-" for it in labelled(live(tmp_path, story))) == labels


def recorded(tmp_path, story, *, follows=True, rate_hz=RATE_HZ, **conditions):
    pieces = [Piece(SOUND[n * RATE_HZ :][:RATE_HZ], follows, n, rate_hz) for n in range(3)]
    scene = Scene(asset="pump", thermal=None, wall_s=WALL_S, sound=pieces, frame=frame())
    files, scales = scene.encode(None)
    return live(tmp_path / "evidence", story, files=files, scales=scales, **conditions)


def export(tmp_path, entries):
    (out := tmp_path / "out").mkdir()
    return out, write_data_set(entries, out)


@pytest.mark.parametrize("rate_hz", [12_000, 48_000])
def test_no_window_holds_a_pause_or_claims_more_than_the_microphone_heard(tmp_path, rate_hz):
    out, _ = export(
        tmp_path, recorded(tmp_path, "0H 1A 2replaced:ball", follows=False, rate_hz=rate_hz)
    )
    examples = load_examples("acoustic", out)
    assert [it.label for it in examples] == ["ball"] * 3 + ["healthy"] * 3
    assert {(it.condition, it.data.source_rate_hz) for it in examples} == {
        ("1500rpm", min(rate_hz, RATE_HZ))
    }


def test_sound_keeps_its_level_and_loses_what_came_before_the_finding(tmp_path):
    out, _ = export(tmp_path, recorded(tmp_path, "1A 2replaced:ball", running_from_s=1))
    sound, _ = soundfile.read(next(out.glob("ball/*/*.wav")))
    assert np.allclose(sound, SOUND[RATE_HZ : 3 * RATE_HZ], atol=2e-6)


@pytest.mark.parametrize(("sensors", "hot"), [(["thermal"], 3), (["acoustic"], 0)])
def test_frames_are_labelled_only_where_the_camera_showed_the_finding(tmp_path, sensors, hot):
    story = "0H 1q 2q 20A 21f 22f 23replaced:dry 30A 31replaced:rare"
    out, _ = export(tmp_path, recorded(tmp_path, story, finding_sensors=sensors))
    frames = [it.parts[-3] for it in sorted(out.rglob("*.tiff"))]
    assert frames == ["dry"] * hot + ["healthy"] * 3


def test_a_damaged_clip_is_listed_as_left_out(tmp_path):
    entries = recorded(tmp_path, "0H")
    (entries[0].path / "listen.wav").write_bytes(b"RIFF")
    out, _ = export(tmp_path, entries)
    with (out / "labels.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert (row["file"], row["label"]) == ("", "")
    assert "damaged" in row["why"]


@pytest.mark.parametrize(
    ("found", "label"),
    [
        (" Outer-Race ", "outer_race"),
        ("../../x", "x"),
        ("No fault", "healthy"),
        ("Außenring", "aussenring"),
        ("外圈 剥落", "外圈_剥落"),
    ],
)
def test_what_was_found_is_spelt_like_a_fault(found, label):
    assert label_of(found) == label


@given(st.text(max_size=MAX_FOUND))
@example("\ufdfa" * MAX_FOUND)
def test_any_label_names_one_plain_folder(found):
    label = label_of(found)
    assert label_of(label) == label == Path(label).name
    assert not label.startswith(HIDDEN)
    assert len(label.encode()) <= 255


@given(st.text('=+-@,;\t\n" a1'))
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(text):
    for cell in re.split("[,;\t\n]", as_text(text)):
        assert not cell.lstrip('" ').startswith(tuple("=+-@"))
