import json

import numpy as np
import pytest

from monitor.capture.events import HealthChange, Observation, Viewer
from monitor.capture.intake import Intake, Plan
from monitor.config.assets import Acoustic, Asset, Thermal
from monitor.daemon.analysis import Analysis
from monitor.errors import InputError
from monitor.records import RATE_HZ, Moment, Window
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound

ASSETS = {"pump": Asset(acoustic=Acoustic(source="mic"))}
AT = Moment(0, 0)


def started(**stored):
    results = []
    analysis = Analysis(results.append)
    analysis.configure(ASSETS, {}, {"pump": stored}, AT)
    analysis.handle(HealthChange("pump", "acoustic", "ok", "", AT))
    return analysis, results


def hear(analysis, samples, at=AT):
    analysis.handle(Observation("pump", "acoustic", Window(samples, 0, RATE_HZ), at, 0))


def test_a_sensor_whose_analysis_breaks_reads_failed_until_it_works_again():
    analysis, results = started()
    sound, healths = BearingSound(RATE_HZ).render(RATE_HZ, rpm=1770), []
    for samples in (sound, None, None, sound):
        hear(analysis, samples)
        healths.append(results[-1].status.sensors["acoustic"].health)
    assert healths == ["ok", "failed", "failed", "ok"]
    assert [alert.state for each in results for alert in each.outcome.alerts] == ["failed", "ok"]


def test_a_damaged_baseline_does_not_take_the_alarm_state_with_it():
    analysis, results = started()
    analysis.apply("pump", lambda monitor: monitor.mute(60, AT), AT)
    _, results = started(state=results[-1].saved["state"], baselines=b"rubbish")
    assert results[0].damaged == ("baselines",)
    assert results[-1].status.muted_until_wall_s == 60


def test_a_state_from_a_newer_release_is_refused():
    with pytest.raises(InputError, match="newer release"):
        started(state=json.dumps({"version": 99}).encode())


def test_a_failure_names_the_health_before_it():
    analysis, results = started()
    for health in ("degraded", "failed"):
        analysis.handle(HealthChange("pump", "acoustic", health, "", AT))
    assert [(it.previous, it.state) for it in results[-1].outcome.alerts] == [
        ("degraded", "failed")
    ]


def test_a_region_outside_the_frame_is_a_failed_sensor_and_a_restart_does_not_repeat_that():
    table = Thermal(source="cam", roi=(300, 200, 100, 100))
    results, stored, random = [], {}, np.random.default_rng(0)
    for _ in range(2):
        analysis, intake = Analysis(results.append), Intake(Plan((), (Viewer("a", table),), True))
        analysis.configure({"a": Asset(thermal=table)}, {}, {"a": stored}, AT)
        for time_s in range(4):
            for event in intake.feed(housing_frame(random), Moment(time_s, time_s)):
                analysis.handle(event)
        analysis.save(AT)
        stored = results[-1].saved
        assert results[-1].status.state == "unknown"
    alerts = [alert for each in results for alert in each.outcome.alerts]
    assert ["lies outside the 320 x 256 frame" in it.message for it in alerts] == [True]
