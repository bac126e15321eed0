"""The reference pages say what the code does."""

import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from monitor.alarms.records import Alert, AssetStatus, BaselineStatus, Damage, SensorStatus
from monitor.config.assets import Acoustic, Asset
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements
from monitor.outputs import payloads
from monitor.outputs.metrics import PREFIX, Collector, families
from monitor.outputs.overview import AssetOverview, Overview
from monitor.problems import QUEUES
from monitor.records import Moment
from scripts.reference import pages

ROOT = Path(__file__).parents[1]
AT = Moment(0, 0)
ASSET = Asset(acoustic=Acoustic(source="mic"))
STATUS = AssetStatus(
    state="alarm",
    since_wall_s=0,
    reason="",
    faults=("ball",),
    damage=Damage(3, "fan", 12, 1),
    sensors={"acoustic": SensorStatus(health="ok")},
    baselines={"acoustic": BaselineStatus(progress=1, modes=1)},
)


def diagnosis(sensor, number=1.0):
    values = {it.name: {"ball": number} if it.per else number for it in measurements(sensor)}
    return Diagnosis(sensor=sensor, at=AT, duration_s=1, rpm=number, values=values)


def documented(page, *headings):
    """The names in the first column of the tables under these headings."""
    parts = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / page).read_text()))
    cells = re.findall(r"(?m)^\| (`.*?) \|", "".join(parts[each] for each in headings))
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_the_generated_pages_are_up_to_date():
    for path, text in pages().items():
        assert path.read_text() == text, "run .venv/bin/python scripts/reference.py"


@pytest.mark.parametrize("sensor", ["acoustic", "thermal"])
def test_diagnoses_have_the_documented_fields(sensor):
    headings = "Every message", "Every diagnosis", f"{sensor.title()} diagnosis"
    payload = payloads.diagnosis_payload("n", "a", diagnosis(sensor))
    assert set(payload) == documented("docs/reference/topics.md", *headings)


def test_states_and_alerts_have_the_documented_fields():
    alert = Alert(kind="test", at=AT, state="ok", previous="ok", fault=None, message="")
    for heading, payload in {
        "State": payloads.state_payload("n", "a", STATUS, 0),
        "Alert": payloads.alert_payload("n", "a", ASSET, alert, "id", None),
    }.items():
        assert set(payload) == documented("docs/reference/topics.md", "Every message", heading)


def test_numbers_that_json_lacks_become_null():
    text = payloads.encode(
        payloads.diagnosis_payload("n", "a", diagnosis("acoustic", float("nan")))
    )
    assert '"anomaly":null' in text
    assert '"lines_db":{"ball":null}' in text


def test_the_scrape_has_the_documented_series_labels_and_queues():
    latest = {sensor: diagnosis(sensor) for sensor in ("acoustic", "thermal")}
    entry = AssetOverview(ASSET, STATUS, latest, {("acoustic", "ball"): 1})
    latency = (Sample("latency_count", {}, 0),)
    overview = Overview(
        "n", {"a": entry}, dropped={"taps": 0}, broker_connected=True, latency=latency
    )
    scrape = b"".join(Collector(lambda: overview).pieces()).decode()
    found = {
        family.name + "_total" * (family.type == "counter"): set(family.samples[-1].labels)
        for family in text_string_to_metric_families(scrape)
    }
    assert found == {PREFIX + name: {"node", *it[0].split()} for name, it in families().items()}
    assert set(QUEUES) == documented("docs/reference/metrics.md", "Queues")


def test_a_scrape_in_many_pieces_has_each_family_once_and_whole():
    assets = {f"a{number}": AssetOverview(ASSET, STATUS) for number in range(300)}
    scrape = b"".join(Collector(lambda: Overview("n", assets)).pieces()).decode()
    found = [it for it in text_string_to_metric_families(scrape) if it.name.endswith("asset_stage")]
    assert [[sample.labels["asset"] for sample in it.samples] for it in found] == [list(assets)]


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                slugs = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
                assert anchor in slugs, f"{page.name} links to {file}#{anchor}"
