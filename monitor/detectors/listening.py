"""The stretch of sound that the search for impacts is still collecting."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.detectors.impact_finder import Range
from monitor.dsp.modulation import Stretch
from monitor.learning.model import Arrays
from monitor.named import named_under, prefixed


@dataclass(slots=True)
class Listening:
    stretch: Stretch
    rpm: Range | None
    measured: bool
    running: bool
    stands_for_s: float = 0.0
    room: Stretch | None = None

    def export(self) -> Arrays:
        conditions = json.dumps([self.rpm, self.measured, self.running, self.stands_for_s])
        room = prefixed("room", self.room.export()) if self.room else {}
        return prefixed("own", self.stretch.export()) | room | {"conditions": np.array(conditions)}

    @classmethod
    def restored(cls, arrays: Arrays) -> Self:
        rpm, measured, running, stands_for_s = json.loads(str(arrays["conditions"]))
        own, room = (named_under(it, arrays) for it in ("own", "room"))
        return cls(
            Stretch.restored(own),
            rpm and tuple(rpm),
            measured,
            running,
            stands_for_s,
            Stretch.restored(room) if room else None,
        )
