"""The alarms' published figures: `python -m benchmarks.alarms [PART...]`."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from monitor.threads import use_one_thread
from rigs.data import DATA, NO_DATA

PARTS = ("naming", "lives", "plant", "short", "ablation")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if not (DATA.is_dir() and set(parts) <= set(PARTS)):
        parser.error(f"the parts are {', '.join(PARTS)}" if DATA.is_dir() else NO_DATA)
    use_one_thread()
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"benchmarks.alarms.{part}").run(DATA, Path(folder))
