"""`status`: what the running daemon knows."""

import asyncio
import json as jsonlib
from collections.abc import Iterator
from typing import Any

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption
from monitor.clock import use_timezone
from monitor.stages import STAGE_WORDS
from monitor.text import one_line
from monitor.times import local_second, parse_time


def status(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Show each asset's state, sensors and baselines, and the daemon's own problems."""
    from monitor.daemon.client import request

    answer = asyncio.run(request(config, "status"))
    use_timezone(answer["timezone"])  # the daemon's own words hold times too
    print(jsonlib.dumps(answer) if json else "\n".join(map(one_line, _lines(answer))))


def _lines(answer: dict[str, Any]) -> Iterator[str]:
    broker = {None: "no broker configured", True: "broker connected", False: "broker not connected"}
    link = broker[answer["broker_connected"]]
    yield f"{answer['node']}: {link}, {answer['outbox']} alert(s) queued"
    if answer["client_id"]:
        yield f"  client ID: {answer['client_id']}"
    for part, problem in answer["problems"].items():
        yield f"  problem with the {part}: {problem}"
    if dropped := [f"{count} {queue}" for queue, count in answer["dropped"].items() if count]:
        yield f"  dropped: {', '.join(dropped)}"
    for name, asset in answer["assets"].items():
        yield ""
        yield from describe(name, asset)
        if command := asset["last_command"]:
            note = f", found {command['found']}" if command.get("found") else ""
            note += f" ({command['note']})" if command["note"] else ""
            when = local_second(parse_time(command["time"]))
            yield f"  last command: {command['command']}, by {command['who']} at {when}{note}"


def describe(name: str, asset: dict[str, Any]) -> Iterator[str]:
    faults = f" ({', '.join(asset['faults'])})" if asset["faults"] else ""
    yield f"{name}: {asset['state']}{faults} since {local_second(asset['since_wall_s'])}"
    if stage := asset["stage"]:
        yield f"  stage {stage} of 4 ({STAGE_WORDS[stage]})"
    if asset["reason"]:
        yield f"  {asset['reason']}"
    if asset["advice"]:
        yield f"  {asset['advice']}"
    if asset["acknowledged_by"]:
        yield f"  acknowledged by {asset['acknowledged_by']}"
    if asset["muted_until_wall_s"] is not None:
        yield f"  muted until {local_second(asset['muted_until_wall_s'])}"
    for sensor, condition in asset["sensors"].items():
        reason = f" ({condition['reason']})" if condition["reason"] else ""
        rows = asset.get("readings", {}).get(sensor, ())
        readings = [f"{title.lower()} {value} {unit}".rstrip() for title, value, unit in rows]
        starting = condition["reason"] == "no data yet"
        health = "no data yet" if starting else f"{condition['health']}{reason}"
        yield "  " + ", ".join([f"{sensor}: {health}", *readings])
        if baseline := asset["baselines"].get(sensor):
            yield f"    baseline {baseline['progress']:.0%} learned, {baseline['modes']} mode(s)"
            yield from (f"    {note}" for note in baseline["notes"])
