"""`devices`: what can be opened, as config tables to paste."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from monitor.contract import SourceError
from monitor.redact import redact


def devices(
    network: Annotated[
        bool, typer.Option("--network", help="Also broadcast a search for GigE cameras.")
    ] = False,
) -> None:
    """List the microphones and cameras that can be opened, with a config table for each."""
    from monitor.capture.discovery import discover
    from monitor.registry import registered

    with ThreadPoolExecutor() as pool:
        searches = {
            name: pool.submit(discover, plugin, network=network)
            for name, plugin in sorted(registered("sources").items())
        }
    notes, count = [], 0
    for plugin, search in searches.items():
        try:
            found = search.result()
        except SourceError as error:
            notes.append(f"{plugin}: {error}")
            continue
        count += len(found)
        for number, device in enumerate(found, 1):
            print(_comment(device.description))
            print(f"[sources.{plugin.replace('.', '_')}{number}]")
            for key, value in ({"plugin": plugin} | device.settings).items():
                print(redact(f"{key} = {json.dumps(value, ensure_ascii=False)}"))
            print()
    if not count:
        notes.insert(0, "No device was found. Plug one in, and join the audio and video groups.")
    if not network:
        notes.append("To search for GigE cameras too, add --network.")
    notes.append('An RTSP or HTTP camera takes plugin = "opencv" and the url from its manual.')
    print("\n".join(map(_comment, notes)))


def _comment(text: str) -> str:
    """A device names itself, so its text is kept from ending the line or steering the terminal."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in redact(text))
