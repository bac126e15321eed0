"""What `check` says about the broker. It connects as the daemon does, but never in its place."""

import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.cli.check_lines import CheckResult
from monitor.config.load import Config
from monitor.daemon.client import NotRunning, request
from monitor.errors import InputError
from monitor.outputs.mqtt.account import Account, load_account
from monitor.outputs.mqtt.connection import BrokerError, Connection
from monitor.outputs.mqtt.topics import topic_of


async def broker_line(path: Path, config: Config) -> CheckResult:
    try:
        account = load_account(config)
    except InputError as error:
        return CheckResult("FAIL", f"broker: {error}")
    if account is None:
        fate = "only the notify services get alerts" if config.notify else "no alert is published"
        return CheckResult("warn", f"broker: there is no [mqtt] table, so {fate}")
    daemon, client_id = await _ask_daemon(path, account), account.client_id
    node = config.monitor.node
    if not (daemon["connected"] and daemon["client_id"] == client_id):
        problem = await _try(account, (topic_of(node, "status"), "offline"))
        success = f"connects as client {client_id}"
    elif daemon["same_account"]:
        problem, success = daemon["problem"], f"connects; the daemon is there as client {client_id}"
    else:
        # The broker would evict the daemon for its client ID, and believe a will on its status.
        guest = replace(account, client_id=f"check{uuid.uuid4().hex[:16]}")
        problem = await _try(guest, (topic_of(node, "box"), ""))
        success = f"connects; the daemon's client ID {client_id} was left to it"
        if problem and guest.client_id in problem:
            problem += f" The daemon holds {client_id}. To try that one, stop the daemon."
    host, port = account.settings.address
    return CheckResult("FAIL" if problem else "ok", f"broker {host}:{port}: {problem or success}")


async def _ask_daemon(path: Path, account: Account) -> dict[str, Any]:
    try:
        return await request(path, "broker", settings=account.fingerprint)
    except NotRunning:
        return {"connected": False}
    except InputError:  # one may be running, out of this user's reach
        return {"connected": True, "client_id": account.client_id, "same_account": False}


async def _try(account: Account, will: tuple[str, str]) -> str | None:
    connection = Connection(account, will=will)
    try:
        await connection.open()
    except BrokerError as error:
        return str(error)
    await connection.close()
    return None
