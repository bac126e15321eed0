"""The dashboard's source. After a change, run: python -m grafana.generate"""

import json
import re
from pathlib import Path

from grafana.panels import SOURCE, Json, arrange, chart, count, naming, row, steps, table, timeline
from monitor.detectors.impacts import Impacts
from monitor.detectors.level_rise import LevelRise
from monitor.stages import STAGE_WORDS

OUTPUT = Path(__file__).with_name("dashboards") / "bearing-monitor.json"
UID = "bearing-monitor"

# From best to worst.
STATES = {
    "ok": "green",
    "learning": "blue",
    "stopped": "#7d8a9c",
    "unknown": "purple",
    "no contact": "dark-purple",
    "warning": "orange",
    "alarm": "red",
}
STAGES = dict(zip(STAGE_WORDS, ("text", "yellow", "orange", "red", "dark-red"), strict=True))
HEALTH = {"ok": "green", "degraded": "orange", "failed": "red"}

# Grafana's default escaping breaks on a quote in a name. Its regex format, within one of
# PromQL's raw strings, does not.
NODE = "node=~`${node:regex}`"
ASSET = NODE + ", asset=~`${asset:regex}`"


def promql(text: str) -> str:
    """Expand @ to the metric prefix, and {NODE} and {ASSET} to the chosen ones."""
    text = re.sub(r"\s+", " ", text).replace("@", "bearing_monitor_")
    return text.replace("{NODE", "{" + NODE).replace("{ASSET", "{" + ASSET)


def rank(series: str, names: dict[str, str], by: str) -> str:
    """A family of 0-or-1 series as one number: the last place in `names` that is active.

    In `series`, % stands for a name.
    """
    terms = [
        f"{series.replace('%', name)} * {place}"
        for place, name in enumerate(names)
        if name != "no contact"
    ]
    return f"max by ({by}) ({' or '.join(terms)})"


def worst_of_step(series: str) -> str:
    """A timeline samples once a step, which would hide whatever began and ended in between."""
    return f"max_over_time({series}[$__rate_interval])"


def fleet() -> list[Json]:
    state = rank('@asset_state{state="%"}', STATES, "node, asset")
    places = "group by (node, asset, location) (@asset_info)"
    located = (
        f"{state} * on (node, asset) group_left (location) topk by (node, asset) (1, {places})"
    )
    faults = "topk by (node, asset) (1, @asset_fault)"
    # The assets of a silent daemon must not drop out of the table as if all were well.
    silent = f"""group by (node, asset, location) (last_over_time(@asset_info[1d]))
        * {list(STATES).index("no contact")} unless on (node) @build_info"""
    rows = f"""({located}) * on (node, asset) group_left (fault) {faults}
        or on (node, asset) ({located}) or on (node, asset) ({silent})"""
    stage = """max by (node, asset) (@asset_stage)
        or max by (node, asset) (last_over_time(@asset_stage[1d])) unless on (node) @build_info"""
    down = """sum((1 - up) and on (job, instance)
        (up{job="bearing-monitor"} or last_over_time(@build_info[1d])))"""
    link = (
        f"/d/{UID}?${{__url_time_range}}&${{datasource:queryparam}}"
        "&var-node=${__data.fields.node:percentencode}"
        "&var-asset=${__data.fields.asset:percentencode}"
    )
    coloured = {"custom.cellOptions": {"type": "color-text"}}
    return [
        row("Fleet"),
        count("Alarms", 'sum(@asset_state{state="alarm"})', "red", "Assets in alarm."),
        count("Warnings", 'sum(@asset_state{state="warning"})', "orange", "Assets in warning."),
        count("Failed sensors", "sum(1 - @sensor_up)", "red", "They give no valid data."),
        count("Silent daemons", down, "red", "Their machines are not counted to the left."),
        table(
            "Assets, worst first",
            {
                "state": rows,
                "stage": stage,
                "rise": "max by (node, asset) (@rise_db)",
                "growth": "max by (node, asset) (@growth_db_per_day)",
                "sensors": rank('@sensor_health{health="%"}', HEALTH, "node, asset"),
                "anomaly": "max by (node, asset) (@anomaly_ratio)",
                "hot spot": "max by (node, asset) (@hot_spot_celsius)",
            },
            {
                "stage": {"mappings": naming(STAGES), **coloured},
                "state": {
                    "mappings": naming(STATES),
                    "custom.cellOptions": {"type": "color-background"},
                },
                "node": {},
                "asset": {"links": [{"title": "Show below", "url": link}]},
                "location": {},
                "fault": {},
                "rise": {"unit": "dB", "decimals": 1},
                "growth": {"unit": "suffix: dB a day", "decimals": 1},
                "sensors": {"mappings": naming(HEALTH), **coloured},
                "anomaly": {"decimals": 2, "thresholds": steps("text", "orange"), **coloured},
                "hot spot": {"unit": "celsius", "decimals": 1},
            },
            worst=["stage", "state", "rise", "growth"],
            about="Click an asset to see it below. A silent daemon's assets stay for a day.",
        ),
    ]


def asset() -> list[Json]:
    state = rank(worst_of_step('@asset_state{ASSET, state="%"}'), STATES, "node, asset")
    stage = f"max by (node, asset) ({worst_of_step('@asset_stage{ASSET}')})"
    health = rank(worst_of_step('@sensor_health{ASSET, health="%"}'), HEALTH, "node, asset, sensor")
    return [
        row("Asset $asset on $node"),
        timeline("State", {"state": state}, STATES, 4),
        timeline("Stage", {"stage": stage}, STAGES | {"none": "green"}, 4),
        timeline("Sensor health", {"{{sensor}}": health}, HEALTH, 5),
        chart(
            "Rise",
            {"rise": "@rise_db{ASSET}"},
            "The largest lasting rise of a band over healthy running. The line is stage 2.",
            limit=LevelRise.thresholds.plan_db,
            unit="dB",
            min=0,
        ),
        chart(
            "Growth",
            {"growth": "@growth_db_per_day{ASSET}"},
            "How fast the rise grows. It starts a day after the baseline is learned.",
            unit="suffix: dB a day",
        ),
        chart(
            "Knocking",
            {"depth": "@impact_depth_ratio{ASSET}"},
            "The depth of the strongest regular knocking. Damage begins at the line.",
            limit=Impacts.thresholds.deep,
            min=0,
        ),
        chart(
            "Distance from the baseline",
            {"{{sensor}}": "@anomaly_ratio{ASSET}"},
            "Staying above 1 raises a finding. It starts when the baseline is learned.",
            limit=1,
            min=0,
        ),
        chart(
            "Class confidence",
            {"{{sensor}}: {{label}}": "@class_probability_ratio{ASSET}"},
            "Only with a trained model.",
            unit="percentunit",
            min=0,
            max=1,
        ),
        chart(
            "Fault lines",
            {"{{fault}}": "@fault_line_db{ASSET}"},
            "The height of each envelope line over its floor. It needs rpm and bearing.",
            unit="dB",
        ),
        chart(
            "Sound level",
            {
                "{{unit}}": """label_replace(@level_db_spl{ASSET}, "unit", "dB SPL", "", "")
                or on (node, asset) label_replace(@level_dbfs{ASSET}, "unit", "dBFS", "", "")"""
            },
            "In dB SPL if the microphone is calibrated, and otherwise relative to full scale.",
            unit="dB",
        ),
        chart(
            "Hot spot",
            {"hot spot": "@hot_spot_celsius{ASSET}"},
            "Only with a radiometric camera.",
            unit="celsius",
        ),
        chart(
            "Temperature rise",
            {"over the {{over}}": "@temperature_rise_celsius{ASSET}"},
            "The hot spot's rise over the reference region and over the baseline.",
            unit="suffix: K",
        ),
        chart(
            "Shaft speed",
            {"speed": "60 * @shaft_speed_hertz{ASSET}"},
            "Only with a speed topic.",
            unit="rotrpm",
        ),
        chart(
            "Growth of the fault lines",
            {"{{fault}}": "@fault_line_growth_db{ASSET}"},
            "How far each line has grown over the baseline.",
            unit="dB",
        ),
        chart(
            "Baseline learned",
            {"{{sensor}}": "@baseline_progress_ratio{ASSET}"},
            "Only running time counts.",
            unit="percentunit",
            min=0,
            max=1,
        ),
    ]


def daemon() -> list[Json]:
    def rate(metric: str, by: str = "node") -> str:
        return f"sum by ({by}) (rate(@{metric}{{NODE}}[$__rate_interval]))"

    latency = f"histogram_quantile(0.99, {rate('diagnosis_latency_seconds_bucket', 'node, le')})"
    parts = {"{{part}}": worst_of_step("@problem{NODE}")}
    outbox = {"unsent": "@outbox_alerts{NODE}"}
    diagnoses = {"{{sensor}}": rate("diagnoses_total", "node, sensor")}
    dropped = {"{{queue}}": rate("dropped_total", "node, queue")}
    processor = {"main process": rate("process_cpu_seconds_total")}
    memory = {"main process": "@process_resident_memory_bytes{NODE}"}
    return [
        row("Daemon on $node"),
        timeline("Parts", parts, {"ok": "green", "problem": "red"}, 6),
        chart("Diagnoses", diagnoses, "Per second.", min=0),
        chart("Latency", {"99%": latency}, "From capture to publication.", unit="s", min=0),
        chart("Dropped items", dropped, "Per second. Dropped windows mean overload.", min=0),
        chart("Outbox", outbox, "Alerts that the broker has not accepted.", min=0, decimals=0),
        chart("Processor", processor, "The share of one core.", unit="percentunit", min=0),
        chart("Memory", memory, "Capture processes are not counted.", unit="bytes", min=0),
    ]


def variable(name: str, selector: str) -> Json:
    query = promql(f"label_values({selector}, {name})")
    return {
        "type": "query",
        "name": name,
        "label": name.title(),
        "datasource": SOURCE,
        "query": query,
        "refresh": 2,  # whenever the time range changes
        "sort": 1,
    }


def render() -> str:
    panels = arrange([*fleet(), *asset(), *daemon()])
    for panel in panels:
        for target in panel.get("targets", []):
            target["expr"] = promql(target["expr"])
    source = {"type": "datasource", "name": "datasource", "label": "Source", "query": "prometheus"}
    variables = [source, variable("node", "@build_info"), variable("asset", "@asset_info{NODE}")]
    dashboard = {
        "uid": UID,
        "title": "Bearing monitor",
        "tags": ["bearing-monitor"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": variables},
        "panels": panels,
    }
    return json.dumps(dashboard, indent=2) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(render())
