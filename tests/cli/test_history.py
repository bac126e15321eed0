"""`history` and `report` on a stored plant, with no daemon."""

import csv
import io
import json
import re
import shutil
import time
from html import unescape
from pathlib import Path

import pytest
from typer.testing import CliRunner

from monitor.cli.app import build
from monitor.clock import use_timezone
from monitor.errors import InputError
from rigs.stored_plant import DAYS, DEAF_HOURS, FORMULA, MARKUP, OFF_HOURS, write_plant


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return write_plant(tmp_path_factory.mktemp("plant"), 5, time.time())


def run(config, *arguments):
    command = [*map(str, arguments), "--config", str(config)]
    try:
        return CliRunner().invoke(build(["history", "report"]), command, catch_exceptions=False)
    finally:
        use_timezone(None)


def report(config, folder, *arguments):
    """The page, and the rows of cells under each heading."""
    run(config, "report", "--out", path := folder / "new" / "report.html", *arguments)
    parts = re.split("</?h2>", text := path.read_text())[1:]
    return text, {
        title: [
            [unescape(re.sub("<[^>]*>", "", it)) for it in re.findall("<td.*?</td>", row)]
            for row in body.split("<tr>")[2:]
        ]
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    }


def test_json_has_each_interval_oldest_first(config):
    lines = [json.loads(it) for it in run(config, "history", "p2", "--json").stdout.splitlines()]
    assert [it["time"] for it in lines] == sorted({it["time"] for it in lines})
    watched_s = sum(sum(it["state_s"].values()) for it in lines)
    assert watched_s == pytest.approx(3600 * (24 * DAYS - OFF_HOURS), rel=1e-3)
    assert [(it["stage"], it["state"]) for it in (lines[0], lines[-1])] == [(0, "ok"), (3, "alarm")]
    assert lines[-1]["acoustic"]["rise_db"] == pytest.approx(15, abs=0.1)
    assert len(run(config, "history", "p2", "--json", "--since", "1h").stdout.split()) > 10


def test_csv_holds_no_formula_and_keeps_negative_numbers(config):
    text = run(config, "history", "p1", "--csv", "--since", "1h").stdout
    row, *_ = csv.DictReader(io.StringIO(text))
    assert float(row["acoustic.level_dbfs"]) < 0
    assert row["acoustic.label"].replace("'", "") == FORMULA
    for delimiter in ",;":
        cells = [it for line in csv.reader(io.StringIO(text), delimiter=delimiter) for it in line]
        assert not [it for it in cells if re.match(r"\s*([=+@]|-\D)", it)]


def test_the_table_shows_events_in_local_time_and_no_control_codes(config):
    text = run(config, "history", "p0").stdout
    assert f"{MARKUP}: log replaced, found ball" in text
    assert "IST" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["history", "p11"], "No asset is named p11"),
        (["history", "p1", "--since", "90"], "--since 90: is not a duration"),
        (["history", "p1", "--json", "--csv"], "not both"),
        (["report", "--out", "."], "is a folder"),
    ],
)
def test_a_slip_is_named(config, arguments, words):
    with pytest.raises(InputError, match=words):
        run(config, *arguments)


def test_the_report_ranks_counts_and_keeps_text_as_text(config, tmp_path):
    text, tables = report(config, tmp_path)
    assert "<img" not in text

    def names(title):
        return [row[0].split()[0] for row in tables[title]]

    assert names("Open findings, worst first") == names("Fastest growing") == ["p2", "p1", "p3"]
    assert f"Acknowledged by {MARKUP}" in tables["Open findings, worst first"][0][2]
    assert [row[1] for row in tables["Notices"]] == ["p3", "p1", "p2"]
    deaf, others = ([row[0], *map(float, row[1:4])] for row in tables["Hours blind"])
    assert deaf[0] == "p4"
    assert deaf[1:] == pytest.approx([OFF_HOURS + DEAF_HOURS, OFF_HOURS, DEAF_HOURS], abs=0.15)
    assert others[1:] == pytest.approx([OFF_HOURS, OFF_HOURS, 0], abs=0.15)
    assert [row[2] for row in tables["Work done"]] == [
        "replaced",
        "inspected",
        "greased",
        "replaced",
    ]
    counts = [row[1:] for row in tables["Was the named fault the one found?"]]
    assert counts == [["1", "1"], ["0", "1"], ["1", "1"]]
    assert "<b>1 of 2</b>" in text


def test_time_before_an_asset_was_first_watched_is_not_blind(config, tmp_path):
    _, tables = report(config, tmp_path, "--since", "9999y")
    assert float(tables["Hours blind"][-1][1]) == pytest.approx(OFF_HOURS, abs=0.15)


def test_a_monitor_that_has_stopped_reports_no_good_news(tmp_path):
    text, tables = report(write_plant(tmp_path, 1, time.time() - 7200), tmp_path, "--since", "1d")
    assert "Nothing is known now of:</b> p0" in text
    assert tables["All assets"][0][1] == "not watched"
    assert float(tables["Hours blind"][0][2]) == pytest.approx(2, abs=0.15)


def test_a_state_folder_from_before_history_shows_its_alerts_and_findings(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/v1", tmp_path, dirs_exist_ok=True)
    config = tmp_path / "config.toml"
    assert " machine: pump" in run(config, "history", "pump", "--since", "99y").stdout
    assert report(config, tmp_path)[1]["Open findings, worst first"][0][0].startswith("pump")
    assert not (tmp_path / "state/history.db").exists()
