"""Long measurements: `python -m benchmarks.accuracy`, `.alarms` and `.speed`."""

from monitor.threads import use_one_thread

use_one_thread()
