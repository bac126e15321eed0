from html.parser import HTMLParser

import pytest

from rigs.training_data import Outcome, succeed, write_pictures, write_sounds

LABEL = '<b onclick="x">$\\frac$ [red] & co'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)


@pytest.mark.parametrize(
    ("kind", "write"), [("thermal", write_pictures), ("acoustic", write_sounds)]
)
def test_the_report_stands_alone_and_keeps_labels_as_text(tmp_path, kind, write):
    folder = write(tmp_path / "set")
    (folder / "inner_race").rename(folder / LABEL)
    printed = succeed("evaluate", kind, folder, "--report", tmp_path / "report.html").stdout
    for expected in (
        "Balanced accuracy",
        "False-alarm rate",
        "Recall",
        "cannot show",
        "Not proven",
        LABEL,
    ):
        assert expected in printed
    page = Page((tmp_path / "report.html").read_text())
    assert page.text.count(LABEL) == 2
    assert not any(tag == "script" or {"onclick", "href"} & set(attrs) for tag, attrs in page.tags)
    sources = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    assert [source[:14] for source in sources] == ["data:image/png"] * 4


@pytest.mark.parametrize(("split", "count"), [("time", 12), ("recording", 48), ("condition", 48)])
def test_json_is_one_line_of_measures(tmp_path, split, count):
    folder = write_pictures(tmp_path, conditions=("idle", "loaded"))
    [line] = succeed("evaluate", "thermal", folder, "--split", split, "--json").lines
    assert line["count"] == sum(map(sum, line["confusion"])) == count
    assert (line["balanced_accuracy"], line["false_alarm_rate"]) == (1, 0)


def test_labels_that_follow_the_condition_and_not_the_fault_score_badly(tmp_path):
    folder = write_pictures(tmp_path, conditions=("idle", "loaded"))
    (folder / "healthy/loaded").rename(folder / "spare")
    (folder / "outer_race/loaded").rename(folder / "healthy/loaded")
    (folder / "spare").rename(folder / "outer_race/loaded")
    [line] = succeed("evaluate", "thermal", folder, "--split", "condition", "--json").lines
    assert line["false_alarm_rate"] == 1


def test_recordings_too_short_to_split_are_refused(tmp_path):
    assert (
        "too short to split" in Outcome("evaluate", "acoustic", write_sounds(tmp_path, 1.5)).error
    )
