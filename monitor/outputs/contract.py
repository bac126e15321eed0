"""The contract between the daemon and an output.

An output is a subclass of Output with an entry point in `bearing_monitor.outputs`. All but
`configured` is called on the event loop, and must not block it.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from monitor.alarms.records import Alert
from monitor.capture.speed import SpeedReport
from monitor.config.load import Config
from monitor.detectors.contract import Diagnosis
from monitor.outputs.overview import Overview
from monitor.outputs.payloads import Payload
from monitor.outputs.recent import Recent
from monitor.problems import Problems
from monitor.storage.history import History
from monitor.storage.outbox import Outbox


@dataclass(frozen=True, slots=True)
class Host:
    """All that an output may use of the daemon."""

    overview: Callable[[], Overview]
    recent: Recent
    problems: Problems
    outbox: Outbox
    report_speed: Callable[[SpeedReport], None]
    """Queues a speed that came in on the output's connection. Any thread may call it."""
    history: History
    operate: Callable[[dict[str, Any], str], Awaitable[dict[str, Any]]]
    """Runs an operator's request in a person's name. One that is refused raises InputError."""


class Output(ABC):
    queued: ClassVar[bool] = False
    """Each alert waits in `host.outbox.queue(name)`, across restarts, until it is removed there."""

    def __init__(self, name: str, settings: Any, config: Config, host: Host) -> None:
        """Contacts nothing. The other methods may be called before `start`."""
        self.name, self.settings, self.config, self.host = name, settings, config, host
        self.connected: bool | None = None
        """None unless it keeps a connection."""

    @classmethod
    @abstractmethod
    def configured(cls, config: Config) -> Mapping[str, Any]:
        """The name and settings of each instance that this config asks for.

        This may read files, and an InputError refuses the config. A reload replaces an instance
        only if its settings differ.
        """

    async def start(self) -> None:
        """Get ready. An InputError ends the daemon, so raise one only for its first config."""

    async def run(self) -> None:
        """Work until cancelled. An exception ends the daemon, which systemd starts anew."""

    async def stop(self) -> None:
        """Called once, after `run` has ended. Nothing is called afterwards."""

    def reload(self, config: Config) -> None:
        self.config = config

    def diagnosis(self, asset: str, diagnosis: Diagnosis) -> None:
        """Each window's and each frame's."""

    def state(self, asset: str, payload: Payload | None) -> None:
        """Each change, and all states after a start or a reload. None means the asset is gone."""

    def renamed(self, old: str, new: str) -> None:
        """An asset has taken over another's sensors and state."""

    def action(self, asset: str, event: Payload) -> None:
        """Each operator's command that was carried out, as history holds it."""

    def attachments(self, alert_id: str, asset: str, alert: Alert) -> dict[str, str]:
        """The paths of files that it will write for this alert, for the alert's `evidence`."""
        return {}
