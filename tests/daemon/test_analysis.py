import json

import pytest

from monitor.capture.intake import HealthChange, Reading
from monitor.config.assets import Acoustic, Asset
from monitor.daemon.analysis import Analysis
from monitor.errors import InputError
from monitor.records import RATE_HZ, Moment, Window
from plugins.simulator.sound import BearingSound

ASSETS = {"pump": Asset(acoustic=Acoustic(source="mic"))}
AT = Moment(0, 0)


def started(**stored):
    results = []
    analysis = Analysis(results.append)
    analysis.configure(ASSETS, {}, {"pump": stored}, AT)
    analysis.handle(HealthChange("pump", "acoustic", "ok", "", AT))
    return analysis, results


def hear(analysis, samples):
    analysis.handle(Reading("pump", "acoustic", Window(samples, 0, RATE_HZ), AT, 0))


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
