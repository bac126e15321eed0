"""The tables that describe the daemon itself, its metrics and its evidence."""

import socket
import zoneinfo
from pathlib import Path

from pydantic import Field, field_validator

from monitor.config.section import ConfigPath, Host, Name, Port, Positive, Section


class Monitor(Section):
    node: Name = Field(default_factory=socket.gethostname)
    """This box's name in topics and metrics; by default the host name."""
    state_dir: ConfigPath = Field(Path("state"), validate_default=True)
    """The folder for alarm state, baselines, queued alerts, evidence and the control socket."""
    timezone: str | None = None
    """Such as `"Europe/Berlin"`, for the times that people read; by default the box's own."""

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in zoneinfo.available_timezones():
            raise ValueError('is no known time zone; write it like "Europe/Berlin"')
        return name


class Metrics(Section):
    host: Host = "127.0.0.1"
    """Where /metrics and /healthz listen. `"0.0.0.0"` admits a remote Prometheus."""
    port: Port = 9753
    """Their port."""


class Evidence(Section):
    enabled: bool = True
    """Keep sound and pictures of each machine alert. A microphone also hears people."""
    quota_mb: Positive = 500
    """The most that evidence may take on disk."""
