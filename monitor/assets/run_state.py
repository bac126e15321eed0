"""Whether the machine runs, by its sound, its speed signal and its heat, which check each other."""

from dataclasses import asdict, dataclass
from enum import Enum, auto
from typing import Any

from monitor.config.assets import Asset
from monitor.detectors.persistence import Spell, unconfirmed_wait_s
from monitor.records import Sensor


class Heard(Enum):
    """What one window sounds like."""

    DEAD = auto()
    """An input with nothing plugged in."""
    SILENT = auto()
    LEVELLED = auto()
    """The machine's sound has gone, yet it is just as loud, as under automatic gain."""
    PARTIAL = auto()
    """Not silent, but some of the machine's bands are missing: perhaps just a noise in the room."""
    FULL = auto()
    """The machine's sound could be within it."""
    OWN = auto()
    """The machine's sound is surely within it."""


STOPS = (Heard.DEAD, Heard.SILENT, Heard.LEVELLED)
_HOLD_S = dict.fromkeys((*STOPS, Heard.OWN), 3) | {Heard.FULL: 8, Heard.PARTIAL: 120}
"""How long each must last to change the state, so that no lull is a stop and no bang a start."""
_LONG_STOP_S = 3 * 86_400
_COOLING_S, _COOLED = 3600, 0.9
"""A housing that stands loses far more than a tenth of its rise in an hour."""

_DEAD = (
    "it gives only faint hiss, like an input with nothing plugged in. Check its cable, its power "
    "and its channel. If the machine only stands, raise the gain or add a speed signal."
)
_LEVELLED = (
    "the machine's sound has gone, but the level is the same. Turn off the input's automatic gain, "
    "which hides both stops and wear, and then run `baseline reset`."
)
_UNHEARD = "it does not hear the machine, though {}. Check whether it is covered or has come loose."
_NOT_STOPPED = (
    "it says that the machine stands, but the microphone hears it run, so the sound is judged "
    "without it. Check whether the drive is bypassed, or the value is an old retained one."
)


@dataclass(slots=True)
class _Stop:
    """A stop in progress."""

    length_s: float = 0.0
    first_k: float | None = None
    coolest_k: float = 1e4
    warm: bool = False
    """The camera says that the machine runs."""


class RunState:
    """The sound moves it between running and stopped. A credible signal overrides that."""

    def __init__(self, config: Asset, stored: dict[str, Any]) -> None:
        self.signal: bool | None = None
        """What the speed signal says; None when there is none, or it is lost."""
        self._config = config
        self._heard = Heard[stored["heard"]] if stored.get("heard") else None
        self._against_s: float = stored.get("against_s", 0.0)
        self._stop = _Stop(**stored["stop"]) if stored.get("stop") else None
        self._longest_stop_s: float = stored.get("longest_stop_s", 0.0)
        self._unheard, self._heard_own = Spell(config.alerts.raise_s), Spell(config.alerts.raise_s)
        self._heard_full = Spell(unconfirmed_wait_s(config))
        self._levelled = Spell(unconfirmed_wait_s(config))
        for spell, held in zip(self._spells, stored.get("held", ()), strict=False):
            spell.restore(held)

    @property
    def silent(self) -> bool:
        return self._heard in STOPS

    @property
    def told(self) -> bool | None:
        """What the signal says, unless the sound belies it."""
        belied = self.signal is False and (self._heard_own.holds or self._heard_full.holds)
        return None if belied else self.signal

    @property
    def stopped(self) -> bool:
        if self.told is not None:
            return not self.told
        return self.silent and not self.doubt("acoustic")

    def doubt(self, sensor: Sensor) -> str | None:
        """Why a sensor that gives data is not believed."""
        if sensor == "speed":
            return _NOT_STOPPED if self.signal is False and self.told is None else None
        if sensor != "acoustic" or self.signal is False or not self.silent:
            return None
        if self._heard is Heard.DEAD:
            return _DEAD
        if self._levelled.holds:
            return _LEVELLED
        if self.signal:
            return (
                _UNHEARD.format("the speed signal says that it runs")
                if self._unheard.holds
                else None
            )
        return _UNHEARD.format("the housing is warm") if self._stop and self._stop.warm else None

    def hear(self, heard: Heard, step_s: float) -> str | None:
        """Take a window. Gives a notice when a stop has become unusually long."""
        silent = heard in STOPS
        agrees = heard is self._heard or not (silent or self.silent)
        self._against_s = 0.0 if agrees else self._against_s + step_s
        hold_s = min(_HOLD_S[heard], max(self._config.alerts.raise_s, _HOLD_S[Heard.FULL]))
        # With a long hop, one odd window is still only one second of sound.
        odd_s = 2 * step_s if heard is Heard.PARTIAL else 0
        if agrees or self._heard is None or self._against_s >= max(hold_s, odd_s):
            self._heard, self._against_s = heard, 0.0
        self._unheard.add(self.signal is True and silent, step_s)
        self._heard_own.add(self.signal is False and heard is Heard.OWN, step_s)
        self._heard_full.add(self.signal is False and heard in (Heard.OWN, Heard.FULL), step_s)
        self._levelled.add(heard is Heard.LEVELLED, step_s)
        return self._time_stop(step_s)

    def feel(self, rise_k: float) -> None:
        """Take the hot spot's rise over the room."""
        if (stop := self._stop) and self._config.thermal:
            first_k = stop.first_k = rise_k if stop.first_k is None else stop.first_k
            stop.coolest_k, clear_k = (
                min(stop.coolest_k, rise_k),
                self._config.thermal.baseline_rise_k,
            )
            stays = stop.length_s >= _COOLING_S and rise_k >= max(clear_k, _COOLED * first_k)
            stop.warm = stays or rise_k >= stop.coolest_k + clear_k * (0.5 if stop.warm else 1)

    def lose_sound(self) -> None:
        self._heard = None

    def export(self) -> dict[str, Any]:
        return {
            "heard": self._heard and self._heard.name,
            "against_s": self._against_s,
            "stop": self._stop and asdict(self._stop),
            "longest_stop_s": self._longest_stop_s,
            "held": [spell.export() for spell in self._spells],
        }

    @property
    def _spells(self) -> tuple[Spell, ...]:
        return self._unheard, self._heard_own, self._heard_full, self._levelled

    def _time_stop(self, step_s: float) -> str | None:
        if not (self.silent if self.told is None else not self.told):
            self._longest_stop_s = max(
                self._longest_stop_s, self._stop.length_s if self._stop else 0
            )
            self._stop = None
            return None
        stop = self._stop = self._stop or _Stop()
        stop.length_s += step_s
        unusual_s = max(_LONG_STOP_S, 2 * self._longest_stop_s)
        if not stop.length_s - step_s < unusual_s <= stop.length_s:
            return None
        what = "microphone" if self.told is None else "speed signal"
        return (
            f"It has seemed stopped for {stop.length_s / 86_400:.0f} days, so its bearing is not "
            f"being judged. If it does run, check the {what}."
        )
