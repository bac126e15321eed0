"""Where the real recordings are."""

import os
from pathlib import Path

_DEFAULT = Path(__file__).parents[2] / "shared" / "data"
DATA = Path(os.environ.get("BEARING_MONITOR_DATA", _DEFAULT)).resolve()
NO_DATA = f"no recordings in {DATA}; set BEARING_MONITOR_DATA (see docs/reference/accuracy.md)"
