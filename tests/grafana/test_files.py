import json
import shutil
import subprocess
from pathlib import Path

from grafana.generate import OUTPUT, render
from rigs.processes import program

HERE = Path(__file__).parent
PACKAGES = ["@grafana/schema@13.2.3", "typescript@7.1.2"]
PANELS = {
    "stat": "Stat",
    "state-timeline": "StateTimeline",
    "table": "Table",
    "timeseries": "TimeSeries",
}


def run(name, *arguments, **options):
    command = [program(name), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_dashboard_is_what_its_source_generates():
    assert OUTPUT.read_text() == render(), "run: python -m grafana.generate"


def test_the_scrape_example_and_its_rules_load():
    result = run("promtool", "check", "config", OUTPUT.parents[1] / "prometheus/prometheus.yml")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_rules_fire_when_they_should():
    result = run("promtool", "test", "rules", HERE / "rules.test.yml")
    assert result.returncode == 0, result.stdout + result.stderr


def typescript(dashboard):
    """Each part of the dashboard as a literal of Grafana's type for it."""
    panels = dashboard.pop("panels")
    parts = [("schema.Dashboard", dashboard)]
    for panel in panels:
        if name := PANELS.get(panel["type"]):
            parts.append((f"Partial<{name}.Options>", panel["options"]))
            if custom := panel["fieldConfig"]["defaults"].get("custom"):
                parts.append((f"Partial<{name}.FieldConfig>", custom))
        parts.append(("schema.Panel" if name else "schema.RowPanel", panel))
    lines = ['import type * as schema from "@grafana/schema";']
    lines += [
        f'import type * as {name} from "@grafana/schema/dist/esm/raw/composable/{name.lower()}'
        f'/panelcfg/x/{name}PanelCfg_types.gen";'
        for name in PANELS.values()
    ]
    lines.append('import type { Json } from "./json.js";')
    lines += [
        f"const part{number}: Json<{kind}> = {json.dumps(value)};"
        for number, (kind, value) in enumerate(parts)
    ]
    return "\n".join(lines)


def test_the_dashboard_passes_grafanas_schema(tmp_path):
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    installed = run("npm", "install", "--prefix", tmp_path, *quiet, *PACKAGES)
    assert installed.returncode == 0, installed.stderr
    shutil.copy(HERE / "json.ts", tmp_path)

    def errors(text):
        (tmp_path / "dashboard.ts").write_text(typescript(json.loads(text)))
        flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve"]
        result = run(
            "node", "node_modules/typescript/bin/tsc", *flags, "dashboard.ts", cwd=tmp_path
        )
        return result.returncode and result.stdout + result.stderr

    good = OUTPUT.read_text()
    assert not errors(good)
    spoiled = errors(good.replace('"dashed"', '"dotty"').replace('"graphTooltip"', '"graphTip"'))
    assert "dotty" in spoiled
    assert "graphTip" in spoiled
