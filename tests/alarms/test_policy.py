import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.alarms.policy import Policy
from monitor.assets.camera import CameraPipeline
from monitor.assets.microphone import MicrophonePipeline
from monitor.config.assets import Asset
from monitor.detectors.contract import Diagnosis
from monitor.errors import InputError
from monitor.records import Moment

YEAR_S = 365 * 86_400
CONFIG = Asset(
    location="Hall B",
    link="https://wiki.example/pump",
    acoustic={"source": "mic", "hop_s": 1},
    thermal={"source": "cam", "period_s": 1},
    alerts={"raise_s": 10, "clear_s": 20, "on_change": "warning"},
)
PIPELINES = {
    "acoustic": MicrophonePipeline(CONFIG, None),
    "thermal": CameraPipeline(CONFIG, None),
}


def says(label, familiar=True):
    return {"label": label, "confidence": 0.9, "familiar": familiar, "probabilities": {}}


HEALTHY = says("healthy") | {"anomaly": 0.5, "calm": True}
ODD = {"anomaly": 1.5, "calm": False}
FAULTY = says("ball") | ODD
UNFAMILIAR = says("ball", familiar=False) | {"anomaly": 0.5}
STOPPED = {"running": False}


class Rig:
    def __init__(self):
        self.time_s, self.wall_s, self.alerts, self.stored = 0, 1.8e9, [], None
        self.restart()

    @property
    def now(self):
        return Moment(self.time_s, self.wall_s + self.time_s)

    def restart(self):
        """As after a power cut: only what the policy asked to have stored is left."""
        self.policy = Policy("pump", CONFIG, self.now, self.stored, self.advice)
        for sensor in ("acoustic", "thermal"):
            self.policy.report(sensor, "ok", "", self.now)
        self.conclude()

    def advice(self, key):
        return PIPELINES[key.sensor].detector_of(key.cause).advice(key.cause, key.fault)

    def conclude(self, stopped=False):
        alerts, changed = self.policy.conclude(self.now, stopped=stopped, learning=())
        self.alerts += alerts
        if changed:
            self.stored = json.loads(json.dumps(self.policy.export()))

    def feed(self, fields, count, sensor="acoustic"):
        for _ in range(count):
            self.time_s += 1
            running = fields.get("running", True)
            diagnosis = Diagnosis(
                sensor=sensor,
                at=self.now,
                duration_s=1,
                running=running,
                proves=running,
                values=fields,
            )
            self.policy.observe(diagnosis, PIPELINES[sensor].symptoms(diagnosis))
            self.conclude(stopped=fields is STOPPED)
        return self

    def health(self, health, after_s=0):
        self.time_s += after_s
        self.conclude()
        self.policy.report("acoustic", health, "no signal", self.now)
        self.conclude()

    def play(self, steps):
        for step, count in steps:
            if isinstance(step, dict):
                self.feed(step, count)
            elif step == "restart":
                self.restart()
            elif step == "gap":
                self.time_s += 100 * count
                self.conclude()
            else:
                self.health(step)
        return self

    def told(self, *kinds):
        kinds = kinds or ("machine", "worsening")
        return [(it.kind, it.previous, it.state) for it in self.alerts if it.kind in kinds]


def scripts(*steps):
    return st.lists(st.tuples(st.sampled_from(steps), st.integers(1, 30)), max_size=20)


MISHAPS = (STOPPED, UNFAMILIAR, "restart", "gap", "failed", "ok")
ANYTHING = scripts(HEALTHY, ODD, FAULTY, {"anomaly": 9}, *MISHAPS)


@given(ANYTHING)
def test_machine_alerts_form_one_chain_that_ends_in_the_present_state(steps):
    rig = Rig().play(steps)
    active = {"warning", "alarm"}
    told = [(None, None, "ok"), *rig.told("machine")]
    for (_, _, before), (_, previous, state) in pairwise(told):
        assert previous != state
        assert {previous, state} & active
        assert previous == before or not {previous, before} & active
    assert {told[-1][2]} & active == {rig.policy.state} & active


@given(scripts(ODD, FAULTY, *MISHAPS))
def test_only_healthy_evidence_ends_an_alarm_and_it_is_announced_once(steps):
    rig = Rig().feed(FAULTY, 10).play(steps)
    assert rig.policy.state == "alarm"
    assert rig.told("machine") == [("machine", "ok", "alarm")]


@given(st.lists(st.booleans(), max_size=80), st.integers(0, 1000))
def test_a_change_is_raised_by_eight_in_a_row_and_never_by_fewer_than_two_in_three(votes, gap_s):
    rig = Rig()
    for count, vote in enumerate(votes, 1):
        rig.time_s += gap_s
        rig.feed({"anomaly": 1.5 if vote else 0.5}, 1)
        tails = (votes[start:count] for start in range(count))
        assert bool(rig.alerts) == any(sum(it) - 2 * it.count(False) >= 8 for it in tails)
        if rig.alerts:
            break


@given(st.lists(st.booleans(), max_size=120))
def test_an_alarm_needs_clear_s_of_healthy_evidence_to_end(votes):
    rig = Rig().feed(FAULTY, 10)
    for vote in votes:
        rig.feed(HEALTHY if vote else FAULTY, 1)
    assert len(rig.alerts) == 1 or sum(votes) >= 20
    assert rig.feed(HEALTHY, 20).policy.state == "ok"


@given(ANYTHING, st.sampled_from([-YEAR_S, YEAR_S]), st.integers(0, 20))
def test_a_step_of_the_wall_clock_changes_no_decision(steps, step_s, when):
    steady, stepped = Rig(), Rig()
    steps = [step for step in steps if step[0] != "restart"]
    for rig, shift_s in (steady, 0), (stepped, step_s):
        rig.policy.mute.start(40, rig.now)
        rig.play(steps[:when])
        rig.wall_s += shift_s
        rig.play(steps[when:])
    assert [(it.at.time_s, it.kind, it.state) for it in steady.alerts] == [
        (it.at.time_s, it.kind, it.state) for it in stepped.alerts
    ]


@given(ANYTHING)
def test_a_dead_sensor_is_never_ok_or_stopped(steps):
    rig = Rig().play(steps)
    rig.health("failed")
    assert rig.policy.state in ("unknown", "warning", "alarm")


def test_a_working_sensor_without_diagnoses_is_not_ok():
    rig = Rig()
    assert rig.policy.state == "unknown"
    rig.feed(HEALTHY, 5).play([("gap", 1)])
    assert rig.policy.state == "unknown"
    assert rig.policy.sensors(rig.now)["acoustic"].health == "degraded"


def test_a_fault_that_the_model_names_a_little_later_gives_one_alarm():
    rig = Rig().feed(ODD | says("healthy"), 3).feed(FAULTY, 20)
    assert rig.told() == [("machine", "ok", "alarm")]
    assert rig.alerts[0].fault == "ball"
    for words in ("pump (Hall B)", "ball (confidence 90%)", "1.5 times", "since 2027-", "Check"):
        assert words in rig.alerts[0].message
    assert rig.alerts[0].message.endswith(CONFIG.link)


def test_a_model_that_is_slowed_by_unfamiliar_input_still_gives_one_alarm():
    rig = Rig()
    for _ in range(10):
        rig.feed(UNFAMILIAR | ODD, 1).feed(FAULTY, 1)
    assert rig.told() == [("machine", "ok", "alarm")]


def test_overheating_and_a_second_fault_are_news_under_an_old_alarm():
    rig = Rig().feed(FAULTY, 30).feed(says("cage") | ODD, 10)
    rig.policy.mute.start(100, rig.now)
    rig.feed({"hot_spot_c": 100}, 20, "thermal").restart()
    assert [(it.kind, it.fault) for it in rig.alerts[1:]] == [("worsening", "ball")] * 2
    assert "Go to the machine now" in rig.alerts[2].message


def test_a_warning_does_not_wait_for_ever_for_a_name():
    rig = Rig()
    rig.feed(ODD | says("healthy"), 3).feed(FAULTY, 5).feed(UNFAMILIAR | ODD, 11)
    assert rig.told() == [("machine", "ok", "warning")]


def test_a_model_that_keeps_renaming_a_fault_warns():
    rig = Rig()
    for _ in range(10):
        rig.feed(says("ball"), 1).feed(says("cage"), 1)
    assert [(it.state, it.fault) for it in rig.alerts] == [("warning", None)]


def test_two_sensors_that_differ_are_an_alarm_and_each_clears_only_itself():
    rig = Rig().feed(ODD, 10).feed(ODD, 10, "thermal").feed(HEALTHY, 100, "thermal")
    assert [state for *_, state in rig.told()] == ["warning", "alarm", "warning"]


def test_evidence_just_under_the_threshold_ends_nothing():
    assert Rig().feed(ODD, 10).feed({"anomaly": 0.95}, 100).policy.state == "warning"


def test_each_lasting_doubling_is_one_worsening_alert():
    rig = Rig().feed(ODD, 20).feed({"anomaly": 30}, 5).feed({"anomaly": 2.8}, 30)
    assert len(rig.alerts) == 1
    rig.feed({"anomaly": 3.2}, 100).restart()
    rig.feed({"anomaly": 3.2}, 100).feed({"anomaly": 7}, 100)
    assert rig.told()[1:] == [("worsening", "warning", "warning")] * 2


def test_the_temperature_alarm_limit_needs_three_frames_and_holds_through_a_stop():
    rig = Rig().feed({"hot_spot_c": 100}, 2, "thermal")
    assert not rig.alerts
    rig.feed({"hot_spot_c": 100, "running": False}, 1, "thermal")
    assert "100 °C, past the alarm limit of 95 °C" in rig.alerts[0].message
    assert rig.feed({"hot_spot_c": 20, "running": False}, 100, "thermal").policy.state == "alarm"
    assert rig.feed({"hot_spot_c": 40}, 20, "thermal").policy.state == "ok"


def test_a_flapping_sensor_is_quiet_and_what_people_last_heard_is_never_too_rosy():
    rig = Rig().feed(HEALTHY, 1)
    for _ in range(2000):
        rig.health("failed", after_s=20)
        assert rig.told("sensor")[-1][2] == "failed"
        rig.health("ok", after_s=20)
    assert len(rig.alerts) <= 6
    rig.health("ok", after_s=3600)
    assert rig.told("sensor")[-1][2] == "ok"


def test_a_failed_sensor_is_announced_once_across_a_restart_and_so_is_its_recovery():
    rig = Rig()
    rig.health("failed")
    rig.restart()
    rig.health("failed")
    rig.health("ok")
    rig.feed(HEALTHY, 4).health("ok")
    assert rig.told("sensor") == [("sensor", "ok", "failed"), ("sensor", "failed", "ok")]


def test_a_mute_holds_back_a_warning_until_it_ends():
    rig = Rig()
    rig.policy.mute.start(100, rig.now)
    rig.feed(ODD, 50).restart()
    assert not rig.feed(ODD, 49).alerts
    assert rig.feed(ODD, 1).told() == [("machine", "ok", "warning")]


def test_a_mute_lets_an_escalation_through_and_ends_with_what_is_still_active():
    rig = Rig().feed(ODD, 10)
    rig.policy.mute.start(100, rig.now)
    rig.feed(FAULTY, 10).feed(FAULTY | {"anomaly": 20}, 50).health("failed")
    assert rig.told()[1:] == [("machine", "warning", "alarm")]
    rig.play([("gap", 1)])
    assert [(it.kind, it.state) for it in rig.alerts[2:]] == [
        ("machine", "alarm"),
        ("sensor", "failed"),
    ]


@pytest.mark.parametrize(("down_s", "left_s"), [(30, 70), (YEAR_S, 100), (-YEAR_S, 100)])
def test_down_time_shortens_a_mute_but_a_stepped_clock_does_not(down_s, left_s):
    rig = Rig()
    rig.policy.mute.start(100, rig.now)
    rig.conclude()
    rig.wall_s += down_s
    rig.restart()
    assert rig.policy.mute.until_wall_s(rig.now) == rig.now.wall_s + left_s


def test_steady_running_asks_for_no_writes():
    rig = Rig().feed(FAULTY, 30)
    rig.stored = None
    assert rig.feed(FAULTY, 500).stored is None


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(InputError, match="newer release"):
        Policy("pump", CONFIG, Moment(0, 0), {"version": 3}, str)
