"""The report of `backtest`."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from html import escape

from monitor.config.load import Config
from monitor.outputs.payloads import Payload
from monitor.outputs.reports import charts
from monitor.outputs.reports.page import PRINTED, Markup, alert_words, page, table
from monitor.storage.history_recording import RecordingHistory


def offset(time_s: float) -> str:
    return str(timedelta(seconds=round(time_s)))


def render(
    config: Config,
    history: RecordingHistory,
    alerts: Sequence[Payload],
    endings: Mapping[str, Sequence[str]],
) -> str:
    """`endings` says in sentences how each asset ended. The one that got worst comes first."""
    period = charts.Period(0, history.end_s, elapsed=True)
    series = {name: history.series(name) for name in endings}
    body = f"""<p>The recording lasts {offset(history.end_s)}. Times count from its start, and
dates in messages take it to have begun when the backtest did.</p>"""
    body += charts.legend(signs=("alert", "notice"))
    for name in sorted(series, key=lambda it: -max((each.stage for each in series[it]), default=0)):
        own, asset = [it for it in alerts if it["asset"] == name], config.assets[name]
        marks = [mark for it in own if (mark := charts.mark_of(it, it["offset_s"]))]
        rows = [
            [
                Markup(f'<span class="whole">{offset(it["offset_s"])}</span>'),
                it["kind"],
                alert_words(it),
            ]
            for it in own
        ]
        body += f"""<section><h2>{escape(name)} <small>{escape(asset.location or "")}</small></h2>
<p>{escape(" ".join(endings[name]))}</p>{charts.charts(series[name], marks, asset, period)}
</section>{table(["After", "Kind", "Message"], rows, "No alert or notice.")}"""
    return page(f"Backtest: {config.monitor.node}", body, PRINTED + charts.STYLE)
