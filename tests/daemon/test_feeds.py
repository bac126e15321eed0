import threading

import numpy as np

from monitor.capture.events import HealthChange, Listener
from monitor.capture.intake import Plan
from monitor.capture.supervisor import Outage
from monitor.capture.windows import Tap
from monitor.contract import AudioBlock
from monitor.daemon.feeds import Feed
from monitor.daemon.worker import Worker
from monitor.outputs.recent import Recent
from monitor.problems import Problems
from rigs.processes import wait_for


def test_a_failure_follows_the_windows_that_its_sensor_gave_before_it():
    gate, events = threading.Event(), []
    worker = Worker(events.extend, after=lambda: None)
    worker.send(gate.wait)
    plan = Plan((Listener("pump", "acoustic", Tap(0, 0.5), None),), (), live=True)
    feed = Feed(plan, worker, Problems(), Recent())
    noise = np.random.default_rng(0).normal(0, 0.05, (40_000, 1)).astype(np.float32)
    feed.deliver(AudioBlock(noise, 20_000))
    feed.deliver(Outage("It was unplugged."))
    gate.set()
    wait_for(lambda: len(events) == 5)
    worker.stop()
    told = [it.health if isinstance(it, HealthChange) else it.data.offset_s for it in events]
    assert told == ["ok", 0, 0.5, 1, "failed"]
