"""A report as one HTML page that needs no other file and runs no script."""

import base64
import contextlib
import io
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError
from monitor.files import write_atomically
from monitor.outputs.payloads import bare_message

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem } p { max-width: 46rem } small { color: #556 }
.measures, .examples { display: grid; gap: 1rem }
.measures { grid-template-columns: repeat(auto-fit, minmax(10rem, 1fr)) }
.measures div { background: #f1f4f8; border-radius: 6px; padding: .7rem }
.measures b { display: block; font-size: 1.7rem }
.examples { grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)) }
figure { margin: 0 } figcaption { font-weight: 600 } img { max-width: 100% }
.scroll { overflow-x: auto } table { border-collapse: collapse; overflow-wrap: normal }
td, th { padding: .3rem .6rem; text-align: right; border: 1px solid #dde2e9 }
.verdict { border-left: .5rem solid #8a94a3; background: #f1f4f8; padding: .2rem 1rem }
.verdict.bad { border-color: #c8321e; background: #fcefec } .verdict h2 { margin: .6rem 0 }
audio { width: 100%; max-width: 30rem; margin-top: 1rem }
thead span { writing-mode: vertical-rl; rotate: 180deg } thead th { vertical-align: bottom }
"""
PRINTED = """
body { font-size: 15px; print-color-adjust: exact; -webkit-print-color-adjust: exact }
h1 { margin-bottom: 0 } h2 { font-size: 1.25em; margin: 1.3em 0 .3em } h3 { margin: 1em 0 0 }
h2 small, h3 small, h3 span { font-weight: 400 } p { margin: .4em 0; max-width: none }
.measures { grid-template-columns: repeat(auto-fit, minmax(7.5em, 1fr)); gap: .6em; margin: 1em 0 }
.measures div { padding: .4em .6em; line-height: 1.25 } .measures b { font-size: 1.6em }
table { font-size: .92em } table:has(th:nth-child(5)) { width: 100% }
td, th { text-align: left; vertical-align: top; border-width: 0 0 1px; padding: .25em .5em }
.long { overflow-wrap: anywhere; min-width: 9em } td small { display: block }
th { color: #556; font-size: .88em; vertical-align: bottom } .number { text-align: right }
.whole { white-space: nowrap } .strips td { padding-block: .12em; vertical-align: middle }
.strips td:nth-child(3) { width: 42%; min-width: 9em }
tr, section { break-inside: avoid } h2, h3, .legend { break-after: avoid }
@media screen and (max-width: 40em) {
  table:has(th:nth-child(5)) { & thead, & td:empty { display: none }
    & tr { display: flex; flex-wrap: wrap; border-bottom: 1px solid #dde2e9; padding: .3em 0 }
    & td { border: 0; text-align: left } & td::before { content: attr(data-head); display: block;
                                                       color: #556; font-size: .75em } } }
@page { margin: 14mm }
@media print { body { font-size: 9pt; margin: 0; padding: 0; max-width: none }
               .scroll { overflow: visible } }
"""
"""More style, for a report of tables that goes on paper."""
_LONG_WORD = 30


class Markup(str):
    """A cell that is HTML already. Any other is text."""


def page(title: str, body: str, style: str = "") -> str:
    """The title is text, and the body markup."""
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}{style}</style>
<h1>{escape(title)}</h1>
{body}
</html>
"""


def table(head: Sequence[str], rows: Sequence[Sequence[object]], empty: str) -> str:
    """A heading that starts with > is of numbers. Without rows, it gives the markup `empty`."""

    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(_cell(tag, *it) for it in zip(head, cells, strict=True))}</tr>"

    if not rows:
        return f"<p>{empty}</p>"
    top = line("th", [it.removeprefix(">") for it in head])
    body = "".join(line("td", it) for it in rows)
    return f'<div class="scroll"><table><thead>{top}</thead>{body}</table></div>'


def alert_words(alert: Mapping[str, Any]) -> Markup:
    text = escape(bare_message(alert).removeprefix("Notice. "))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", text))


def _cell(tag: str, heading: str, value: object) -> str:
    text = value if isinstance(value, Markup) else escape("" if value is None else str(value))
    long = any(len(word) > _LONG_WORD for word in re.sub("<[^>]*>", " ", text).split())
    kind = "number" if heading.startswith(">") else "long" if long else ""
    return f'<{tag} class="{kind}" data-head="{escape(heading.lstrip(">"))}">{text}</{tag}>'


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image(plot: "Figure", description: str) -> str:
    png = io.BytesIO()
    plot.savefig(png, format="png", dpi=100, metadata={"Software": None})
    return f'<img alt="{escape(description)}" src="{embedded(png.getvalue(), "image/png")}">'


def check_writable(path: Path) -> None:
    """Before long work whose report would have nowhere to go."""
    with _writing(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def save(path: Path, text: str) -> None:
    with _writing(path):
        write_atomically(path, text.encode(errors="replace"))


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder. Name a file, such as report.html.")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None
