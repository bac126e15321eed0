"""The status page with 64 assets: each request's processor time, and a year's chart on screen."""

import json
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from benchmarks.speed.history import _sums
from benchmarks.speed.load import Row
from monitor.outputs.evidence.entries import RECORD
from monitor.outputs.evidence.folder import evidence_folder, folder_name
from monitor.outputs.payloads import timestamp
from monitor.storage.history_database import DAY_S, KEPT_S
from monitor.storage.history_file import Batch, HistoryFile
from rigs.browsers import PHONE, launched, visit
from rigs.served_page import WORN, ServedPage

CLIPS = 100
"""Of each asset, in the evidence folder."""
ALERTS = 300
_CLICK_TO_PAINT = """span => new Promise((done) => {
    const button = document.querySelector(`[data-span=${span}]`), start = performance.now();
    new MutationObserver((_, observer) => {
        if (button.ariaPressed !== "true") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    }).observe(button, { attributes: true });
    button.click();
})"""


def rows(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, ServedPage(Path(name), 64) as site:
        _fill(site)
        pump = f"asset={quote(WORN)}"
        for work, path in [
            ("the list of 64 assets", "overview"),
            ("one asset", f"detail?{pump}"),
            ("its spectrogram", f"spectrogram?{pump}"),
            ("its frame", f"frame?{pump}"),
            ("its timeline", f"timeline?{pump}"),
            (f"its clips among {64 * CLIPS}", f"kept?{pump}"),
            ("its year", f"history?{pump}&span=year"),
        ]:
            yield f"Processor time to serve {work}", _cost(f"{site.url}api/{path}"), ""
        for browser_name in ("chromium", "firefox"):
            url = f"{site.url}#{pump}"
            with launched(browser_name) as browser, visit(browser, url, PHONE) as page:
                page.locator("#main-charts svg").first.wait_for()
                times_ms = [page.evaluate(_CLICK_TO_PAINT, it) for it in ("day", "year") * 9][1::2]
            measured = f"{statistics.median(times_ms):.0f} ms, at most {max(times_ms):.0f}"
            yield f"From a press on Year to its charts, in {browser_name}", measured, "300 ms"


def _fill(site: ServedPage) -> None:
    """Every declared measurement, in rows as fine as history keeps them at each age."""
    now_s, parts, newer_s = int(time.time()) // DAY_S * DAY_S, [], 0
    for span_s, kept_s in KEPT_S.items():
        sums, older_s = _sums(span_s), min(kept_s, 366 * DAY_S)
        parts[:0] = [(WORN, at, sums) for at in range(now_s - older_s, now_s - newer_s, span_s)]
        newer_s = older_s
    file = HistoryFile(site.config.monitor.state_dir)
    for start in range(0, len(parts), 100):
        file.write(Batch(parts=parts[start : start + 100]))
    for day in range(ALERTS):
        site.alert(WORN, "words " * 130, day * DAY_S)
    site.call(site.history.flush)
    for asset in site.assets:
        for day in range(CLIPS):
            wall_s = now_s - day * DAY_S
            folder = evidence_folder(site.config) / folder_name(str(day), asset, wall_s)
            folder.mkdir(parents=True)
            record = {"sequence": day, "asset": asset, "kind": "daily", "episode": None}
            record |= {"time": timestamp(wall_s), "sensor": "acoustic"}
            (folder / "listen.wav").touch()
            (folder / RECORD).write_text(json.dumps(record))


def _cost(url: str) -> str:
    costs_ms = []
    for _ in range(9):
        start_s = time.process_time()
        with urllib.request.urlopen(url) as reply:
            size = len(reply.read())
        costs_ms.append(1000 * (time.process_time() - start_s))
    return f"{statistics.median(costs_ms):.0f} ms, the first {costs_ms[0]:.0f}; {size / 1e3:.0f} kB"
