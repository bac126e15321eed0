"""Sending from a process of its own, which lives only while there is something to send.

So the daemon never loads Apprise or sees its log, and a send that hangs can be ended for certain.
"""

import asyncio
import contextlib
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from dataclasses import asdict
from importlib.util import find_spec

from pydantic import SecretStr

from monitor.config.notify import Notify
from monitor.errors import InputError
from monitor.outputs.notify.wire import Message, Reply

DEADLINE_S = 120.0
"""Longer than two attempts that each run into the timeouts of `child`."""


def usable_url(table: Notify) -> SecretStr:
    if find_spec("apprise") is None:
        raise InputError(
            "A [notify.NAME] table needs the notify extra. "
            "In the checkout, run systemd/install.sh --extras notify, or pip install '.[notify]'."
        )
    return table.read_url()


async def probe(table: Notify) -> tuple[bool, str]:
    """Whether the table can be used, and words for that. It sends nothing."""
    try:
        sender = Sender(usable_url(table))
    except InputError as error:
        return False, str(error)
    async with contextlib.aclosing(sender):
        reply = await sender.send(None)
    understood = f"a valid URL for {reply.service}. Nothing was sent: test-alert does that"
    return reply.done, reply.problem or understood


class Sender:
    def __init__(self, url: SecretStr) -> None:
        self._url = url
        self._child: Process | None = None

    async def send(self, message: Message | None) -> Reply:
        """None only checks the URL. A failure is a reply, and never an exception."""
        request = {"url": self._url.get_secret_value(), "message": message and asdict(message)}
        try:
            async with asyncio.timeout(DEADLINE_S):
                return Reply(**json.loads(await self._ask(json.dumps(request))))
        except TimeoutError:
            problem = f"The service did not finish within {DEADLINE_S:.0f} s."
        except (OSError, ValueError):
            problem = "The process that sends has failed. Check the free memory and the install."
        await self.aclose()
        return Reply(False, problem)

    async def aclose(self) -> None:
        """End the process. The next `send` starts another."""
        child, self._child = self._child, None
        if child:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate()

    async def _ask(self, request: str) -> bytes:
        # The URL goes through a pipe, since anyone can read a process's arguments.
        self._child = self._child or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "monitor.outputs.notify.child"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            start_new_session=True,
        )
        assert self._child.stdin
        assert self._child.stdout
        self._child.stdin.write(f"{request}\n".encode())
        return await self._child.stdout.readline()
