import os
from pathlib import Path

import pytest

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

from hypothesis import settings  # noqa: E402

from tests.rigs.processes import missing  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BEARING_MONITOR_DATA", default)).resolve()
    if not folder.is_dir():
        missing(f"no recordings in {folder}; set BEARING_MONITOR_DATA")
    return folder
