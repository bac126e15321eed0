import pytest
from hypothesis import settings

from monitor.threads import use_one_thread
from rigs.data import DATA, NO_DATA
from rigs.processes import missing

use_one_thread()
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not DATA.is_dir():
        missing(NO_DATA)
    return DATA
