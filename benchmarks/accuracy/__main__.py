"""Prints the tables of docs/reference/accuracy.md: `python -m benchmarks.accuracy`."""

import argparse
from importlib import import_module

from rigs.data import DATA, NO_DATA

KINDS = ("acoustic", "thermal")


def main() -> None:
    parser = argparse.ArgumentParser(description="Accuracy of the models beside their peers.")
    parser.add_argument("--only", choices=KINDS, help="one kind of model; by default both")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds to average")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    if not DATA.is_dir():
        parser.error(NO_DATA)
    for kind in [options.only] if options.only else KINDS:
        for table in import_module(f"benchmarks.accuracy.{kind}").tables(
            DATA, range(options.seeds)
        ):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
