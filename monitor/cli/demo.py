"""`demo`: the real daemon on a simulated bearing that goes bad."""

import asyncio
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer


def demo(
    linger_s: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="End this long after the alarm. By default never, or 20 s without a terminal.",
        ),
    ] = None,
) -> None:
    """See a simulated bearing's past weeks, and watch the next one fail. Needs no hardware."""
    from monitor.demo.plant import train_models
    from monitor.demo.show import show

    print("All data in this demo is SIMULATED. It shows how things work, not how accurately.")
    print("Training on simulated sound and heat ...", flush=True)
    if linger_s is None and not sys.stdout.isatty():
        linger_s = 20
    with tempfile.TemporaryDirectory(prefix="bearing-monitor-demo-") as folder:
        train_models(Path(folder))
        asyncio.run(show(Path(folder), linger_s))
