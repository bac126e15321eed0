"""`backtest`: the alerts that a config would have sent for its recordings."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption

if TYPE_CHECKING:
    from monitor.daemon.analysis import Result


def backtest(
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also draw each asset's history.")
    ] = None,
) -> None:
    """Run a config's replay sources to their end at full speed, and list the alerts."""
    from monitor.config.load import load_config
    from monitor.daemon.backtest import backtest as alerts_of
    from monitor.outputs.payloads import encode
    from monitor.outputs.reports.backtest import render
    from monitor.outputs.reports.page import check_writable, save
    from monitor.storage.history_recording import RecordingHistory

    last: dict[str, Result] = {}
    diagnoses: Counter[str] = Counter()

    def note(result: "Result") -> None:
        last[result.asset] = result
        diagnoses[result.asset] += result.outcome.diagnosis is not None

    loaded, history, alerts = load_config(config), RecordingHistory(), []
    if report:
        check_writable(report)
    for alert in alerts_of(loaded, time.time(), note, history if report else None):
        alerts.append(alert)
        offset = timedelta(seconds=round(alert["offset_s"]))
        print(
            encode(alert) if json else f"{offset}  {alert['kind']}: {alert['message']}", flush=True
        )
    out = sys.stderr if json else sys.stdout
    notices = sum(it["kind"] == "notice" for it in alerts)
    print(f"{len(alerts) - notices} alert(s) and {notices} notice(s).", file=out)
    endings = {asset: list(_ending(it, diagnoses[asset])) for asset, it in last.items()}
    for sentences in endings.values():
        print("\n  ".join(sentences), file=out)
    if report:
        save(report, render(loaded, history, alerts, endings))
        print(f"Wrote {report}.", file=out)


def _ending(result: "Result", diagnoses: int) -> Iterator[str]:
    status = result.status
    yield (
        f"{result.asset}: ends as {status.state} at stage {status.damage.stage}, "
        f"after {diagnoses} diagnoses."
    )
    for sensor, baseline in status.baselines.items():
        if baseline.progress < 1:
            yield (
                f"Its {sensor} baseline is only {baseline.progress:.0%} learned, so it "
                "judged no rise or change. Shorten learn_s to suit the recording."
            )
