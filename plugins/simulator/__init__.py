"""A simulated bearing, for trying the monitor without hardware. It says nothing of accuracy."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.contract import AudioBlock, Demand, Item, Source, SourceError
from plugins.simulator.heat import FAULT_RISE_K, housing_frame
from plugins.simulator.sound import BearingSound, Fault


@dataclass(frozen=True, kw_only=True)
class Simulator(Source):
    kinds = frozenset({"acoustic", "thermal"})
    live = False

    fault: Fault = "healthy"
    """`healthy`, `outer_race`, `inner_race` or `ball`, of a 6205 bearing."""
    fault_after_s: float = 0
    """The bearing is healthy until then."""
    ramp_s: float = 0
    """The fault grows to its full size over this time."""
    warm_s: float = 300
    """The time constant with which a fault warms the housing."""
    rpm: float = 1770
    """The shaft's speed."""
    sample_rate: int = 48_000
    """The sound's rate in Hz."""
    duration_s: float | None = None
    """End after this time; by default never."""
    seed: int = 0
    """The same seed gives the same data."""

    def __post_init__(self) -> None:
        if not 12_000 <= self.sample_rate <= 192_000:
            raise ValueError("sample_rate should be from 12000 to 192000")
        if not 60 <= self.rpm <= 30_000:
            raise ValueError("rpm should be from 60 to 30000")
        times_s = (self.fault_after_s, self.ramp_s, self.warm_s, self.duration_s or 0)
        if not all(value >= 0 for value in (*times_s, self.seed)):
            raise ValueError("times and the seed cannot be negative")

    def stream(self, demand: Demand) -> Iterator[Item]:
        if demand.once and self.duration_s is None:
            raise SourceError("This simulation never ends. Give it a duration_s.")
        random = np.random.default_rng(self.seed)
        microphones = [
            BearingSound(self.sample_rate, random.integers(2**32).item())
            for _ in range(demand.channels)
        ]
        count = self.sample_rate // 20
        step_s = count / self.sample_rate
        frames = 0
        warmth = 0.0
        for step in itertools.count():
            now_s = step * step_s
            if self.duration_s is not None and now_s >= self.duration_s:
                return
            severity = self._severity(now_s)
            warmth += (severity - warmth) * -math.expm1(-step_s / max(self.warm_s, 1e-9))
            if demand.period_s and now_s >= (due_s := frames * min(demand.period_s, 1)):
                frames += 1
                yield housing_frame(
                    random, fault=self.fault, fault_rise_k=FAULT_RISE_K * warmth, offset_s=due_s
                )
            if microphones:
                channels = [
                    microphone.render(count, rpm=self.rpm, fault=self.fault, severity=severity)
                    for microphone in microphones
                ]
                yield AudioBlock(np.stack(channels, axis=1), self.sample_rate)

    def _severity(self, now_s: float) -> float:
        if now_s < self.fault_after_s:
            return 0.0
        return min(1.0, (now_s - self.fault_after_s) / self.ramp_s) if self.ramp_s else 1.0
