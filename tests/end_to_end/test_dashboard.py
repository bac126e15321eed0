"""The dashboard's queries, against Prometheus and two daemons with the same asset names."""

import functools
import json
import re
import subprocess
import urllib.parse
import urllib.request

from grafana.generate import OUTPUT, STATES
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.marked_up import ASSET, LABEL, LOCATION, tables
from rigs.processes import free_port, is_listening, program, running, wait_for

# Read as a pattern, the first name would match the second.
FAULTY, HEALTHY = 'line "1".', 'line "1"b'
DASHBOARD = json.loads(OUTPUT.read_text())
QUERIES = {
    (panel["title"], target["legendFormat"]): target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
TABLE = "Assets, worst first"


class Prometheus:
    def __init__(self, folder, daemons):
        self.port = free_port()
        targets = [f"127.0.0.1:{daemon.metrics_port}" for daemon in daemons]
        job = {"job_name": "bearing-monitor", "static_configs": [{"targets": targets}]}
        config = folder / "prometheus.yml"
        config.write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
        )
        self.command = [
            program("prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={folder / 'tsdb'}",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]

    def get(self, path, parameters):
        url = f"http://127.0.0.1:{self.port}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=20) as reply:
            return json.load(reply)["data"]

    def query(self, expression, node=FAULTY):
        result = self.get("query", {"query": interpolate(expression, node)})["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def values(self, title, legend=None, node=FAULTY):
        return [value for _, value in self.query(QUERIES[title, legend or title], node)]

    def states(self):
        rows = self.query(QUERIES[TABLE, "state"])
        states = {(row["node"], row["asset"]): list(STATES)[int(value)] for row, value in rows}
        assert len(states) == len(rows)
        return states


def interpolate(expression, node, interval="1m"):
    """As Grafana does for its regex format, which escapes these characters."""
    for name, value in (("node", node), ("asset", ASSET)):
        escaped = re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value)
        expression = expression.replace(f"${{{name}:regex}}", escaped)
    return expression.replace("$__rate_interval", interval)


def check_variables(prometheus):
    choices = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        match = {"match[]": interpolate(selector, FAULTY)}
        choices[variable["name"]] = set(prometheus.get(f"label/{label}/values", match))
    assert choices == {"node": {FAULTY, HEALTHY}, "asset": {ASSET, "fan"}}


def check_queries(prometheus):
    for (title, legend), expression in QUERIES.items():
        for node in (FAULTY, HEALTHY):
            if "growth_db_per_day" in expression:  # it needs a day; see the test below
                assert prometheus.query(expression, node) == []
                continue
            rows = wait_for(functools.partial(prometheus.query, expression, node), 30, title)
            labels = [row for row, _ in rows]
            if "${node" in expression:
                assert {row["node"] for row in labels} == {node}, title
                assert {row.get("asset", ASSET) for row in labels} == {ASSET}, title
                names = {tuple(map(row.get, re.findall(r"{{(\w+)}}", legend))) for row in labels}
                assert len(names) == len(rows), f"{title}: two lines share a legend"
            elif title == TABLE:
                assert {row["node"] for row in labels} == {FAULTY, HEALTHY}, legend


def test_every_query_has_data_and_keeps_the_nodes_apart(tmp_path):
    plant = functools.partial(tables, tmp_path, asset='speed.topic = "drive"')
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port, topic="drive") as drive,
        Daemon(tmp_path / "a", plant(fault_after_s=8), node=FAULTY, broker=broker) as faulty,
        Daemon(tmp_path / "b", plant(), node=HEALTHY, broker=broker) as healthy,
    ):
        drive.client.publish("drive", "1770", retain=True)
        prometheus = Prometheus(tmp_path, [faulty, healthy])
        with running(*prometheus.command, stderr=subprocess.DEVNULL):
            wait_for(lambda: is_listening(prometheus.port))
            wait_for(lambda: faulty.values("asset_fault", fault=LABEL), 60, "the fault")
            expected = {
                (FAULTY, ASSET): "alarm",
                (FAULTY, "fan"): "learning",
                (HEALTHY, ASSET): "ok",
                (HEALTHY, "fan"): "learning",
            }
            wait_for(lambda: prometheus.states() == expected, what=expected)
            check_variables(prometheus)
            check_queries(prometheus)
            worst, _ = max(prometheus.query(QUERIES[TABLE, "state"]), key=lambda row: row[1])
            assert (worst["node"], worst["location"], "fault" in worst) == (FAULTY, LOCATION, True)
            assert prometheus.values("Shaft speed", "speed") == [1770]
            assert prometheus.values("Alarms") == [1]
            assert prometheus.values("Silent daemons") == [0]
            assert max(prometheus.values(TABLE, "stage")) >= 3

            healthy.stop()
            expected |= dict.fromkeys([(HEALTHY, ASSET), (HEALTHY, "fan")], "no contact")
            wait_for(lambda: prometheus.states() == expected, what=expected)
            assert prometheus.values("Silent daemons") == [1]
            assert len(prometheus.values(TABLE, "stage")) == len(expected)


def test_timelines_show_an_alarm_that_is_shorter_than_their_step(tmp_path):
    """A step of ten minutes, with one minute of alarm in its middle."""
    labels = f"node={json.dumps(FAULTY)}, asset={json.dumps(ASSET, ensure_ascii=False)}"
    given = {
        f'asset_state{{{labels}, state="ok"}}': "1x14 0 1x14",
        f'asset_state{{{labels}, state="alarm"}}': "0x14 1 0x14",
        f"asset_stage{{{labels}}}": "0x14 3 0x14",
        f'growth_db_per_day{{{labels}, sensor="acoustic"}}': "2x29",
    }
    expected = [
        ("State", "state", 20, list(STATES).index("alarm")),
        ("State", "state", 29, 0),
        ("Stage", "stage", 20, 3),
        ("Growth", "growth", 20, 2),
        (TABLE, "growth", 20, 2),
    ]
    case = {
        "interval": "1m",
        "input_series": [{"series": f"bearing_monitor_{it}", "values": given[it]} for it in given],
        "promql_expr_test": [
            {
                "expr": f"sum({interpolate(QUERIES[title, legend], FAULTY, '10m')})",
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": "{}", "value": value}],
            }
            for title, legend, minute, value in expected
        ],
    }
    (path := tmp_path / "test.yml").write_text(json.dumps({"tests": [case]}, ensure_ascii=False))
    result = subprocess.run([program("promtool"), "test", "rules", path], capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
