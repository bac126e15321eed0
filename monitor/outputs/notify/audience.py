"""What one service should hear, given what it has heard."""

import json
import math

from monitor.alarms.records import AssetStatus
from monitor.config.notify import Notify
from monitor.outputs.payloads import Payload
from monitor.records import Moment
from monitor.storage.store import Store

_LEAST_STAGE = {"warning": 2, "alarm": 3}


class Audience:
    """Remembers, across restarts, when the service last heard of each open finding."""

    def __init__(self, name: str, table: Notify, store: Store, at: Moment) -> None:
        self._kind, self._table, self._store = f"delivered/{name}", table, store
        self._told_s: dict[str, float] = {}
        for asset, record in store.objects(self._kind).items():
            # If the wall clock has gone back, the age is unknown: better early than never.
            age_s = at.wall_s - record["wall_s"]
            self._told_s[asset] = at.time_s - age_s if age_s >= 0 else -math.inf

    def wants(self, alert: Payload) -> bool:
        """Whoever heard of a finding hears of its easing and its end, whatever their stage."""
        least = self._table.min_stage
        if alert["kind"] == "notice":
            return least == 1
        if alert["kind"] not in ("machine", "worsening") or alert["stage"] >= least:
            return True
        heard = alert["asset"] in self._told_s or _LEAST_STAGE.get(alert["previous"], 0) >= least
        return heard and alert["state"] != alert["previous"]

    def is_due(self, asset: str, status: AssetStatus, at: Moment) -> bool:
        """Whether an open finding calls for a reminder, or is new to this service."""
        if status.acknowledged_by or status.muted_until_wall_s is not None:
            return False
        if status.state not in _LEAST_STAGE or status.damage.stage < self._table.min_stage:
            return False
        if asset not in self._told_s:
            return True
        repeat_s = self._table.repeat_s
        return repeat_s is not None and at.time_s - self._told_s[asset] >= repeat_s

    def told(self, asset: str, state: str, at: Moment) -> None:
        if state in _LEAST_STAGE:
            self._told_s[asset] = at.time_s
            self._store.put(self._kind, asset, json.dumps({"wall_s": at.wall_s}).encode())
        else:
            self._told_s.pop(asset, None)
            self._store.delete(self._kind, asset)
