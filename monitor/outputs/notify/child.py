"""The process that runs Apprise: requests come in on stdin, and replies leave on stdout."""

import contextlib
import functools
import io
import json
import logging
import os
import queue
import sys
import threading
from dataclasses import asdict, replace
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from apprise.conversion import text_to_markdown

from monitor.outputs.notify.causes import UNKNOWN, Causes
from monitor.outputs.notify.wire import Message, Reply

CONNECT_S = 15.0
READ_S = 30.0
"""With Apprise's 4 s, a slow service would take each message and be sent it again for ever."""
_ALWAYS_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Stoat", "Zulip")
"""These render as Markdown what Apprise sends them as plain text."""
_NOT_UNDERSTOOD = (
    "Apprise does not understand the URL. Compare it with the service's page in Apprise's manual. "
    "A plain webhook is json://host/path, or jsons:// with TLS."
)


class Service:
    def __init__(self, plugin: Any) -> None:
        self._plugin, self._causes, self._reached_some = plugin, Causes(), False
        self.name = str(plugin.service_name)
        logging.getLogger("apprise").addHandler(self._causes)
        logging.getLogger("apprise").setLevel(logging.DEBUG)
        plugin.socket_connect_timeout = max(plugin.socket_connect_timeout, CONNECT_S)
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, READ_S)
        plugin.optional = False  # it would report a failure as success
        if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:
            plugin.overflow_mode = apprise.OverflowMode.TRUNCATE  # too long would be refused
        mark = plugin.mark_delivered

        def note_delivery(*arguments: Any, **options: Any) -> None:
            self._reached_some = True
            mark(*arguments, **options)

        plugin.mark_delivered = note_delivery

    def send(self, message: Message) -> Reply:
        """The words matter more than the picture, which some servers refuse."""
        picture = _stacked(message.pictures) if self._plugin.attachment_support else None
        reply = self._attempt(message, picture)
        return self._attempt(message, None) if picture and not reply.done else reply

    def _attempt(self, message: Message, picture: bytes | None) -> Reply:
        self._causes.failure, self._reached_some = UNKNOWN, False
        # A file's name in a sensor's reason may hold bytes that are no text.
        texts = (it.encode(errors="replace").decode() for it in (message.title, message.body))
        title, body = self._as_text(*texts)
        attach = picture and AttachMemory(picture, name="evidence.png", mimetype="image/png")
        if apprise.Apprise(self._plugin).notify(body, title, message.tone, "text", attach=attach):
            return Reply(True)
        failure = self._causes.failure
        if self._reached_some and len(self._plugin) > 1:
            # Retrying for one wrong address would flood the others, and hold up their next alert.
            return Reply(True, f"Not every recipient got the last message. {failure.problem}")
        return failure

    def _as_text(self, title: str, body: str) -> tuple[str, str]:
        """Apprise escapes a body for the format that it knows of, but no title field."""
        whole = f"{title}\n\n{body}".replace("@", "@\N{ZERO WIDTH SPACE}")  # mentions nobody
        if self._plugin.resolve_format("text") == apprise.NotifyFormat.MARKDOWN:
            return "", whole
        return ("", text_to_markdown(whole)) if self.name in _ALWAYS_MARKDOWN else (title, body)


def _stacked(paths: tuple[str, ...]) -> bytes | None:
    """All in one picture, since several services make a message of each attachment."""
    from PIL import Image

    pictures = []
    for path in paths:
        with contextlib.suppress(OSError), Image.open(path) as picture:
            pictures.append(picture.convert("RGB"))
    if not pictures:
        return None
    width, top = max(it.width for it in pictures), 0
    sheet = Image.new("RGB", (width, sum(it.height for it in pictures)), "white")
    for it in pictures:
        sheet.paste(it, ((width - it.width) // 2, top))
        top += it.height
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@functools.cache
def _service(url: str) -> Service | None:
    # Without these addresses, no phone fetches Apprise's logo from the internet.
    asset = apprise.AppriseAsset(
        app_id="bearing-monitor",
        app_desc="bearing-monitor",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        service_timeout=0,
    )
    plugin = apprise.Apprise.instantiate(url, asset)
    return None if plugin is None else Service(plugin)


def answer(url: str, message: Message | None) -> Reply:
    if (service := _service(url)) is None:
        return Reply(False, _NOT_UNDERSTOOD)
    return replace(service.send(message) if message else Reply(True), service=service.name)


def main() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            requests.put(line)
        os._exit(0)  # the daemon has died, and its successor must not be overtaken

    threading.Thread(target=listen, daemon=True).start()
    replies, sys.stdout = sys.stdout, sys.stderr
    while request := json.loads(requests.get()):
        reply = answer(request["url"], request["message"] and Message(**request["message"]))
        print(json.dumps(asdict(reply)), file=replies, flush=True)


if __name__ == "__main__":
    main()
