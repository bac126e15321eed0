"""Who hears what, and when. Apprise runs in the test's own process here, which is quicker."""

import asyncio
import contextlib
import itertools
import time
import uuid
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.alarms.messages import addressed
from monitor.alarms.records import Alert, AssetStatus, Damage
from monitor.config.load import Config
from monitor.outputs import payloads
from monitor.outputs.notify import delivery, digests
from monitor.outputs.notify.child import answer
from monitor.outputs.notify.output import NotifyOutput
from monitor.outputs.overview import AssetOverview, Overview
from monitor.problems import Problems
from monitor.records import Moment
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store
from rigs.receivers import Webhook

STATES = ("ok", "ok", "warning", "alarm", "alarm")
ASSETS = {f"m{it}": {"acoustic": {"source": "desk", "channel": it}} for it in (1, 2, 3)}
ASSETS["pump"] = {"location": "Hall 2,\nbay 4", "acoustic": {"source": "own"}}
HEALTHY = AssetStatus(
    state="ok", since_wall_s=0, reason="Why.", faults=(), sensors={}, baselines={}
)


class Plant:
    """The daemon's side of one notify output, with a clock that can be put forward."""

    def __init__(self, folder, hook):
        self.folder, self.hook, self.ahead_s = folder, hook, 0
        self.statuses = dict.fromkeys(ASSETS, HEALTHY)

    def now(self):
        return Moment(time.monotonic() + self.ahead_s, time.time() + self.ahead_s)

    def overview(self):
        self.looks += 1
        assets = self.config.assets
        return Overview("box", {n: AssetOverview(assets[n], self.statuses[n]) for n in assets})

    @contextlib.asynccontextmanager
    async def running(self, **table):
        tables = {"assets": ASSETS, "notify": {"a": {"url": self.hook.url, **table}}}
        self.config, self.problems, self.looks = Config.model_validate(tables), Problems(), 0
        outbox = Outbox(store := Store(self.folder, self.problems), self.problems)
        host = SimpleNamespace(overview=self.overview, problems=self.problems, outbox=outbox)
        ((name, settings),) = NotifyOutput.configured(self.config).items()
        self.queue = outbox.queue(name)
        self.task = asyncio.create_task(NotifyOutput(name, settings, self.config, host).run())
        yield
        self.task.cancel()
        await store.flush()

    def alert(self, asset, kind, state="ok", previous="ok", **more):
        config = self.config.assets[asset]
        fields = {"fault": None, "message": addressed(asset, config, "What to do.")} | more
        alert = Alert(kind=kind, at=self.now(), state=state, previous=previous, **fields)
        payload = payloads.alert_payload("box", asset, config, alert, str(uuid.uuid4()), None)
        self.queue.add(payloads.encode(payload).encode())

    def stage(self, asset, stage, **more):
        previous, damage = self.statuses[asset].state, Damage(stage, "drive end")
        self.set(asset, state=STATES[stage], damage=damage)
        kind = "worsening" if previous == STATES[stage] else "machine"
        self.alert(asset, kind, STATES[stage], previous, damage=damage, **more)

    def sensor(self, asset, health):
        previous = "ok" if health == "failed" else "failed"
        self.alert(asset, "sensor", health, previous, sensor="acoustic")

    def set(self, asset, **fields):
        self.statuses[asset] = replace(self.statuses[asset], **fields)

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                assert not self.task.done(), self.task.exception()
                await asyncio.sleep(0.002)

    async def news(self, left=0):
        """The titles that have come since the last call, once all that is due has gone."""
        await self.until(lambda: len(self.queue) == left)
        looks = self.looks
        await self.until(lambda: self.looks > looks + 2)
        self.got, self.hook.messages = self.hook.messages, []
        return [it.title for it in self.got]


class NearSender:
    def __init__(self, url):
        self.url = url.get_secret_value()

    async def send(self, message):
        return await asyncio.to_thread(answer, self.url, message)

    async def aclose(self):
        pass


@pytest.fixture
def plant(tmp_path, monkeypatch):
    with Webhook() as hook:
        it = Plant(tmp_path, hook)
        patches = {"Sender": NearSender, "now": it.now, "TICK_S": 0.005, "MAX_RETRY_S": 0.02}
        for name, value in patches.items():
            monkeypatch.setattr(delivery, name, value)
        yield it


def test_a_message_opens_with_machine_place_stage_part_and_what_to_do(plant):
    async def main():
        async with plant.running():
            plant.stage("pump", 3, fault="outer_race")
            assert await plant.news() == [
                "pump (Hall 2, bay 4): alarm, stage 3 (repair), outer race (drive end)"
            ]
            assert plant.got[0].body.startswith("What to do.\n\nbox, 20")

    asyncio.run(main())


WARNING, ALARM = "warning, stage 2 (plan)", "alarm, stage 3 (repair)"
URGENT, ENDED = "alarm, stage 4 (urgent), getting worse", "warning has ended"


@pytest.mark.parametrize(
    ("least", "heard"),
    [
        (1, ["notice", WARNING, ENDED, ALARM, "alarm has ended", ALARM, URGENT, WARNING, ENDED]),
        (2, [WARNING, ENDED, ALARM, "alarm has ended", ALARM, URGENT, WARNING, ENDED]),
        (3, [ALARM, "alarm has ended", ALARM, URGENT, WARNING, ENDED]),
        (4, [URGENT, WARNING, ENDED]),
    ],
)
def test_whoever_heard_a_finding_hears_its_end_after_a_restart_and_nobody_else(plant, least, heard):
    async def main():
        async with plant.running(min_stage=least):
            plant.alert("m1", "notice")
            for stage in (2, 0, 3, 0, 3, 4):
                plant.stage("m1", stage)
            titles = await plant.news()
        async with plant.running(min_stage=least):
            for stage in (2, 0):
                plant.stage("m1", stage)
            assert titles + await plant.news() == [f"m1: {it}" for it in heard]

    asyncio.run(main())


def test_blindness_lost_state_and_tests_reach_the_highest_min_stage(plant):
    async def main():
        async with plant.running(min_stage=4):
            plant.sensor("pump", "failed")
            plant.alert("pump", "storage")
            plant.alert("pump", "test")
            news = [it.partition(": ")[2] for it in await plant.news()]
            assert news == ["microphone failed", "stored state lost", "test"]

    asyncio.run(main())


def test_it_repeats_across_restarts_until_acknowledged_and_not_under_a_mute(plant):
    async def after(seconds):
        plant.ahead_s += seconds
        return await plant.news()

    async def main():
        async with plant.running(repeat_s=1000):
            plant.stage("m1", 3)
            assert await plant.news() == [f"m1: {ALARM}"]
            assert await after(600) == []
        async with plant.running(repeat_s=1000):
            assert await after(0) == []
            assert await after(600) == [f"m1: still {ALARM}"]
            plant.set("m1", muted_until_wall_s=1e10)
            assert await after(5000) == []
            plant.set("m1", muted_until_wall_s=None)
            assert await after(0) == [f"m1: still {ALARM}"]
            plant.set("m1", acknowledged_by="ana")
            assert await after(5000) == []

    asyncio.run(main())


def test_a_new_service_hears_once_of_an_open_alarm(plant):
    async def main():
        plant.set("m1", state="alarm", damage=Damage(3))
        plant.set("m2", state="warning", damage=Damage(2))
        async with plant.running(min_stage=3):
            assert await plant.news() == [f"m1: still {ALARM}"]
            plant.ahead_s += 1e6
            assert await plant.news() == []

    asyncio.run(main())


def test_a_shared_source_gives_one_digest_though_its_alerts_come_apart(plant):
    async def main():
        async with plant.running():
            for health, news in ("failed", "failed"), ("ok", "works again"):
                for waiting, asset in enumerate(("m1", "m2"), start=1):
                    plant.sensor(asset, health)
                    assert await plant.news(left=waiting) == []
                plant.sensor("m3", health)
                assert await plant.news() == [f"3 machines (desk): microphone {news}"]
                assert plant.got[0].body.startswith("What to do.\nMachines: m1, m2, m3\n")

    asyncio.run(main())


def test_waiting_for_a_digest_ends_in_time_and_holds_up_no_alarm(plant, monkeypatch):
    async def main():
        async with plant.running():
            plant.sensor("m1", "failed")
            plant.stage("m2", 3)
            assert await plant.news() == ["m1: microphone failed", f"m2: {ALARM}"]
            monkeypatch.setattr(delivery, "GATHER_S", 0.05)
            plant.sensor("m1", "ok")
            assert await plant.news() == ["m1: microphone works again"]

    asyncio.run(main())


def test_a_refused_message_holds_up_only_its_asset_and_stays_a_problem(plant):
    async def main():
        plant.hook.status = lambda it: 400 if it.title == "m1: test" else 200
        async with plant.running():
            plant.alert("m1", "test")
            plant.stage("m1", 3)
            plant.stage("m2", 3)
            assert await plant.news(left=2) == [f"m2: {ALARM}"]
            assert "HTTP 400" in plant.problems.by_part["notify.a"]
            plant.hook.status = lambda _: 200
            assert await plant.news() == ["m1: test", f"m1: {ALARM}"]
            assert not plant.problems.by_part

    asyncio.run(main())


EVENTS = st.tuples(st.sampled_from("abc"), st.sampled_from(["failed", "ok", "alarm"]))


@given(st.lists(EVENTS, max_size=15), st.sampled_from([1, 40]))
def test_digests_lose_nothing_and_keep_each_assets_order(events, step_s):
    alerts = [
        {"asset": asset, "state": state, "time": payloads.timestamp(step_s * number)}
        | (
            {"kind": "machine", "sensor": None}
            if state == "alarm"
            else {"kind": "sensor", "sensor": "acoustic"}
        )
        for number, (asset, state) in enumerate(events)
    ]
    left, groups = list(alerts), []
    while left:
        assets = set("abc" if left[0]["sensor"] else "")
        groups.append(digests.alike(left[0], left[1:], assets))
        left = [it for it in left if it not in groups[-1]]
    assert all(len({it["state"] for it in group}) == 1 for group in groups)
    assert step_s == 1 or all(len(group) <= 2 for group in groups)
    by_asset = [sorted(it, key=lambda it: it["asset"]) for it in (alerts, itertools.chain(*groups))]
    assert by_asset[0] == by_asset[1]
