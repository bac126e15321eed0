"""How fast a rise grows."""

import numpy as np

from monitor.learning.model import Arrays

_HOUR_S, _DAY_HOURS, _KEPT_HOURS = 3600, 24, 28 * 24
_CLEAR_CHANGE_DB = 3


class Growth:
    """The rise at each of the latest hours."""

    def __init__(self) -> None:
        self._hourly_db = np.zeros(0, np.float32)
        self._since_s = float(_HOUR_S)

    def follow(self, rise_db: float, step_s: float) -> float | None:
        """The growth in dB a day; None on the first day.

        It is taken over the shortest time in which the rise changed clearly, from a day to four
        weeks, so that fast wear shows at once and slow wear is not lost in the scatter.
        """
        hours, self._since_s = divmod(self._since_s + step_s, _HOUR_S)
        if hours:
            self._hourly_db = np.append(self._hourly_db, [rise_db] * int(hours))[-_KEPT_HOURS:]
        if len(self._hourly_db) <= _DAY_HOURS:
            return None
        changes_db = rise_db - self._hourly_db[-1 - _DAY_HOURS :: -1]
        clear = np.flatnonzero(np.abs(changes_db) >= _CLEAR_CHANGE_DB)
        back = int(clear[0]) if len(clear) else len(changes_db) - 1
        return float(changes_db[back]) * _DAY_HOURS / (_DAY_HOURS + back)

    def export(self) -> Arrays:
        return {"hourly_db": self._hourly_db, "since_s": np.array(self._since_s)}

    def restore(self, arrays: Arrays) -> None:
        self._hourly_db, self._since_s = arrays["hourly_db"], float(arrays["since_s"])
