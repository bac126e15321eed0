"""`backtest`: the alerts that a config would have sent for its recordings."""

import sys
import time
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption

if TYPE_CHECKING:
    from monitor.daemon.analysis import Result


def backtest(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Run a config's replay sources to their end at full speed, and list the alerts."""
    from monitor.config.load import load_config
    from monitor.daemon.backtest import backtest as alerts_of
    from monitor.outputs.payloads import encode

    last: dict[str, Result] = {}
    diagnoses: Counter[str] = Counter()

    def note(result: "Result") -> None:
        last[result.asset] = result
        diagnoses[result.asset] += result.outcome.diagnosis is not None

    kinds: Counter[str] = Counter()
    for alert in alerts_of(load_config(config), time.time(), note):
        kinds[alert["kind"]] += 1
        offset = timedelta(seconds=round(alert["offset_s"]))
        print(
            encode(alert) if json else f"{offset}  {alert['kind']}: {alert['message']}", flush=True
        )
    out = sys.stderr if json else sys.stdout
    print(f"{kinds.total() - kinds['notice']} alert(s) and {kinds['notice']} notice(s).", file=out)
    for asset, result in last.items():
        status = result.status
        print(
            f"{asset}: ends as {status.state} at stage {status.damage.stage}, "
            f"after {diagnoses[asset]} diagnoses.",
            file=out,
        )
        for sensor, baseline in status.baselines.items():
            if baseline.progress < 1:
                print(
                    f"  Its {sensor} baseline is only {baseline.progress:.0%} learned, so it "
                    "judged no rise or change. Shorten learn_s to suit the recording.",
                    file=out,
                )
