"""`run`: the daemon."""

import asyncio
import signal

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption


def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Monitor the assets in a config. SIGHUP reloads it, and SIGTERM stops."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the daemon is ready for it
    from monitor.daemon.service import serve
    from monitor.daemon.systemd import start_logging

    start_logging()
    asyncio.run(serve(config.absolute()))
