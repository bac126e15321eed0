"""Prints the tables of docs/accuracy.md: `python -m benchmarks.accuracy`."""

import argparse
import os
from importlib import import_module
from pathlib import Path

KINDS = ("acoustic", "thermal")


def main() -> None:
    parser = argparse.ArgumentParser(description="Accuracy of the models beside their peers.")
    parser.add_argument("--only", choices=KINDS, help="one kind of model; by default both")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds to average")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    default = Path(__file__).parents[2] / "shared" / "data"
    data = Path(os.environ.get("BEARING_MONITOR_DATA", default))
    if not data.is_dir():
        parser.error(f"no recordings in {data}; set BEARING_MONITOR_DATA (see docs/accuracy.md)")
    # Sums split over threads round differently. This must come before NumPy is imported.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    for kind in [options.only] if options.only else KINDS:
        for table in import_module(f"benchmarks.{kind}_accuracy").tables(
            data, range(options.seeds)
        ):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
