"""Every speed figure: `python -m benchmarks.speed [PART ...]`. Run it on a quiet machine."""

import argparse
import os
from importlib import import_module

from rigs.data import DATA

PARTS = (
    "acoustic",
    "thermal",
    "commands",
    "plugins",
    "release",
    "daemon",
    "history",
    "repairs",
    "mqtt",
    "page",
    "soak",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but soak")
    parts = parser.parse_args().parts or [part for part in PARTS if part != "soak"]
    if not set(parts) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    os.environ["NUMBA_NUM_THREADS"] = "1"  # for the peer, librosa
    print("| Work | Measured | Target |\n|---|---|---|")
    for part in parts:
        for row in import_module(f"benchmarks.speed.{part}").rows(DATA):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
