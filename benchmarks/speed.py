"""Every speed figure: `python -m benchmarks.speed [PART ...]`. Run it on a quiet machine."""

import argparse
import os
from importlib import import_module
from pathlib import Path

PARTS = {
    "acoustic": "acoustic_speed",
    "thermal": "thermal_speed",
    "commands": "command_speed",
    "plugins": "plugin_speed",
    "daemon": "daemon_speed",
    "soak": "soak",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but soak")
    parts = parser.parse_args().parts or [part for part in PARTS if part != "soak"]
    if not set(parts) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    for variable in ("OPENBLAS", "OMP", "NUMBA"):
        os.environ[f"{variable}_NUM_THREADS"] = "1"
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    data = Path(os.environ.get("BEARING_MONITOR_DATA", "../shared/data")).resolve()
    print("| Work | Measured | Target |\n|---|---|---|")
    for part in parts:
        for row in import_module(f"benchmarks.{PARTS[part]}").rows(data):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
