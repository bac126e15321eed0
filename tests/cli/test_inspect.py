import json

import pytest
import soundfile

from monitor.records import RATE_HZ
from rigs.processes import cli
from rigs.sounds import sound


@pytest.fixture
def folder(tmp_path):
    soundfile.write(tmp_path / "<b>$a$.wav", sound(5, fault="inner_race").ravel(), RATE_HZ)
    soundfile.write(tmp_path / "good.flac", sound(5).ravel(), RATE_HZ)
    (tmp_path / "notes.pdf").write_text("%PDF")
    return tmp_path


def test_a_folder_gives_a_line_for_each_recording_and_names_what_it_skips(folder):
    done = cli("inspect", folder, "--rpm", "1500-1800", "--orders", "3.585,5.415", "--json")
    bad, good = map(json.loads, done.stdout.splitlines())
    assert {"file", "verdict", "fault", "rpm", "depth", "reason"} <= set(bad)
    assert (bad["verdict"], bad["fault"], good["verdict"]) == ("damage", "inner_race", "no_sign")
    assert "skipped 1 file(s) that are no acoustic recordings: notes.pdf" in done.stderr


def test_the_report_needs_no_other_file_and_a_bad_file_spoils_nothing_else(folder):
    (folder / "empty.wav").touch()
    options = "--rpm", "1770", "--bearing", "6205", "--report", folder / "out" / "r.html"
    done = cli("inspect", folder, *options, check=False)
    assert (done.returncode, "empty.wav" in done.stderr) == (1, True)
    assert "Damage: inner race" in done.stdout
    page = (folder / "out" / "r.html").read_text()
    assert (
        page.count('src="data:image/png') + page.count('src="data:audio') == page.count("src=") == 8
    )
    assert "&lt;b&gt;$a$.wav" in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--bearing 22210", "--orders 3.58,5.42"),
        ("--rpm fast", "such as 1770"),
        ("--rpm 0", "should be a speed"),
        ("--orders 5.4,3.6", "swapped"),
        ("--orders 3,58,5,42", "bearing: "),
        ("--orders 3.6", "two to four"),
        ("--bearing 6205 --balls 9", "only one"),
    ],
)
def test_a_slip_in_the_options_is_named(folder, options, words):
    done = cli("inspect", folder, *options.split(), check=False)
    assert (done.returncode, done.stdout, words in done.stderr) == (1, "", True)
