import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st

from monitor.problems import Problems
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store

ALERTS = st.tuples(
    st.sampled_from(["pump", "fan"]),
    st.sampled_from(["machine", "worsening", "sensor/acoustic", "sensor/thermal", "notice"]),
)


def filled(folder, alerts, capacity):
    """A queue that was given these pairs of asset and kind, numbered from 0."""
    problems = Problems()
    outbox = Outbox(Store(folder, problems), problems, capacity)
    for number, (asset, what) in enumerate(alerts):
        kind, _, sensor = what.partition("/")
        alert = {"id": number, "asset": asset, "kind": kind, "sensor": sensor or None}
        outbox.queue("mqtt").add(json.dumps(alert).encode())
    return outbox, problems


def ids(alerts):
    return [json.loads(alert.text)["id"] for alert in alerts]


def test_a_flapping_sensor_displaces_only_its_own_alerts(tmp_path):
    alerts = [("fan", "sensor/acoustic"), ("pump", "sensor/thermal"), ("pump", "machine")]
    alerts += [("pump", "machine")] + [("pump", "sensor/acoustic")] * 50
    outbox, problems = filled(tmp_path, alerts, capacity=6)
    asyncio.run(outbox.store.flush())
    assert ids(filled(tmp_path, [], 6)[0].queue("mqtt")) == [0, 1, 2, 3, 52, 53]
    assert (problems.dropped["outbox"], len(outbox)) == (48, 6)


def test_with_nothing_superseded_a_notice_goes_first_and_a_machine_alert_last(tmp_path):
    alerts = [("pump", "machine"), ("pump", "sensor/acoustic"), ("pump", "notice")]
    left = [ids(filled(tmp_path, alerts, size)[0].queue("mqtt")) for size in (2, 1)]
    assert left == [[0, 1], [0]]


@given(st.lists(ALERTS, max_size=40))
def test_the_latest_word_on_each_subject_stays_and_each_lane_keeps_its_order(
    tmp_path_factory, alerts
):
    queue = filled(tmp_path_factory.mktemp("state"), alerts, capacity=8)[0].queue("mqtt")
    kept = ids(queue)
    subjects = [(asset, what.replace("worsening", "machine")) for asset, what in alerts]
    assert set({it: number for number, it in enumerate(subjects)}.values()) <= set(kept)
    assert kept == sorted(kept)
    assert len(kept) == min(8, len(alerts))
    firsts = {(alerts[it][0], alerts[it][1] == "notice"): it for it in reversed(kept)}
    assert ids(asyncio.run(queue.heads())) == sorted(firsts.values())
