import threading
from functools import partial

from monitor.daemon.worker import Worker
from rigs.processes import wait_for


def test_overload_sheds_the_oldest_takes_turns_and_lets_urgent_jobs_pass():
    gate, done = threading.Event(), []
    worker = Worker(done.extend, after=lambda: None)
    worker.send(gate.wait)
    shed = [worker.offer("busy", n, capacity=3) for n in range(10)]
    shed += [worker.offer("calm", name, capacity=3) for name in "ab"]
    worker.send(lambda: 1 / 0)
    worker.send(partial(done.append, "urgent"))
    gate.set()
    wait_for(lambda: len(done) == 6)
    worker.stop()
    assert done == ["urgent", 7, "a", 8, "b", 9]
    assert sum(shed) == 7
