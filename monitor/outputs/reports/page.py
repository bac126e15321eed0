"""A report as one HTML page that needs no other file and runs no script."""

import base64
import io
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from monitor.errors import InputError
from monitor.files import write_atomically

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


def page(title: str, body: str) -> str:
    """The title is text, and the body markup."""
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
</html>
"""


def embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image(plot: Figure, description: str) -> str:
    png = io.BytesIO()
    plot.savefig(png, format="png", dpi=100, metadata={"Software": None})
    return f'<img alt="{escape(description)}" src="{embedded(png.getvalue(), "image/png")}">'


def save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(errors="replace"))
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None
