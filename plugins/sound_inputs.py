"""Finding a sound input by a name that survives a reboot.

PortAudio leaves busy and forbidden cards out of its list. The kernel's list has them, so that a
name which fits two cards is refused even while one of them is in use.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from monitor.contract import SourceError

_ADDRESS = re.compile(r" \(hw:(\d+),(\d+)\)$")
_CARD = re.compile(r"^ *(\d+) \[(\S+) *\]: .*? - (.*)\n(?:.* at (usb-[^,\s]+))?", re.MULTILINE)
_CAPTURE = re.compile(r"^(\d+)-(\d+): .*? : (.*?) : .*capture \d+", re.MULTILINE)
_BUSY = "is in use by another program, such as a sound server or the running monitor"
_FORBIDDEN = "may not be opened by this user, who must be in the audio group"


class BusyError(SourceError):
    """Another program has the input open."""


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    aliases: tuple[str, ...] = ()
    """The USB port and the ALSA ID, which tell identical cards apart."""
    problem: str | None = None
    index: int | None = None
    channels: int = 0
    rate_hz: int = 0


def list_inputs(devices: Iterable[Mapping[str, Any]], root: Path = Path("/")) -> list[Input]:
    """PortAudio's inputs, joined with the kernel's."""
    inputs: dict[object, Input] = dict(_kernel_inputs(root))
    for index, device in enumerate(devices):
        if device["max_input_channels"]:
            address = _ADDRESS.search(device["name"])
            key = (int(address[1]), int(address[2])) if address else index
            inputs[key] = replace(
                inputs.get(key) or Input(_ADDRESS.sub("", device["name"])),
                problem=None,
                index=index,
                channels=device["max_input_channels"],
                rate_hz=round(device["default_samplerate"]),
            )
    return list(inputs.values())


def choose(wanted: str, inputs: list[Input]) -> Input:
    """The one input of this name. There is no falling back to another."""
    matches = _matches(wanted, inputs)
    names = ", ".join(f'"{stable_name(one, inputs)}"' for one in matches or inputs)
    if not matches:
        raise SourceError(
            f'No sound input is named "{wanted}". Plug it in, or check the name. '
            f"Present: {names or 'none'}."
        )
    if len(matches) > 1:
        raise SourceError(f'"{wanted}" fits several sound inputs. Set device to one of {names}.')
    if matches[0].problem:
        error = BusyError if matches[0].problem == _BUSY else SourceError
        raise error(f"{matches[0].name} {matches[0].problem}.")
    return matches[0]


def stable_name(one: Input, inputs: list[Input]) -> str:
    """The plainest name that fits this input alone."""
    unique = (name for name in (one.name, *one.aliases) if _matches(name, inputs) == [one])
    return next(unique, one.name)


def _matches(wanted: str, inputs: list[Input]) -> list[Input]:
    wanted = wanted.strip().casefold()
    exact = [one for one in inputs if wanted in map(str.casefold, (one.name, *one.aliases))]
    return exact or [one for one in inputs if wanted in one.name.casefold()]


def _kernel_inputs(root: Path) -> Iterator[tuple[tuple[int, int], Input]]:
    try:
        cards, streams = [
            (root / "proc/asound" / name).read_text(errors="replace") for name in ("cards", "pcm")
        ]
    except OSError:  # no cards, or a container that hides them
        return
    details = {int(number): rest for number, *rest in _CARD.findall(cards)}
    for card_text, device_text, stream_name in _CAPTURE.findall(streams):
        card, device = int(card_text), int(device_text)
        if card in details:
            card_id, card_name, port = details[card]
            aliases = tuple(filter(None, (port, f"hw:CARD={card_id},DEV={device}")))
            allowed = os.access(root / f"dev/snd/pcmC{card}D{device}c", os.R_OK | os.W_OK)
            name = f"{card_name.strip()}: {stream_name.strip()}"
            yield (card, device), Input(name, aliases, _BUSY if allowed else _FORBIDDEN)
