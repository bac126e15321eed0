import time

import pytest

from monitor.clock import use_timezone


@pytest.fixture
def in_berlin():
    """The name of that zone now."""
    use_timezone("Europe/Berlin")
    yield time.strftime("%Z")
    use_timezone(None)
