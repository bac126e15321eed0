"""A webhook and a mail server on loopback. Each can be stopped and started on the same port."""

import base64
import email
import email.policy
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from rigs.processes import free_port

SECRET = "hunter2"
"""Part of each receiver's URL."""


@dataclass(frozen=True)
class Received:
    title: str
    body: str
    pictures: list[bytes]


class _Receiver:
    def __init__(self):
        self.port, self.messages, self._server = free_port(), [], None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def titles(self):
        return [it.title for it in list(self.messages)]


class Webhook(_Receiver):
    """`status` gives the answer to each message, and may take its time."""

    def __init__(self, status=lambda _: 200):
        super().__init__()
        self.status, self.url = status, f"json://me:{SECRET}@127.0.0.1:{self.port}/{SECRET}"

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                pictures = [base64.b64decode(it["base64"]) for it in sent.get("attachments", ())]
                message = Received(
                    sent.get("title", ""), sent.get("message") or sent.get("text"), pictures
                )
                if (status := hook.status(message)) == 200:
                    hook.messages.append(message)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps({"error": self.path}).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was killed
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None


class MailServer(_Receiver):
    """It knows every address but nobody@."""

    def __init__(self):
        super().__init__()
        self.url = f"mailto://127.0.0.1:{self.port}?from={SECRET}@plant.test&to=crew@plant.test"

    async def handle_RCPT(self, _, __, envelope, address, ___):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _, __, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        pictures = [it.get_content() for it in mail.iter_attachments()]
        self.messages.append(Received(mail["Subject"], mail.get_body().get_content(), pictures))
        return "250 OK"

    def start(self):
        self._server = Controller(
            self, "127.0.0.1", self.port, ready_timeout=30, server_hostname="plant.test"
        )
        self._server.start()

    def stop(self):
        if self._server:
            self._server.stop()
        self._server = None
