"""One connection to the broker, as awaitable steps. The event loop drives paho."""

import asyncio
import contextlib
import math
import ssl
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from monitor.outputs.mqtt.account import Account

CONNECT_S = 10.0
ANSWER_S = 10.0
WINDOW = 20
"""Unanswered requests at a time, unless the broker announces fewer. Mosquitto takes as many."""
_UNSENT_LIMIT = 4096
_HEADER_BYTES = 10
_NO_RETAIN = "does not keep retained messages, which states need. Allow them (retain_available)"
_NO_QOS_1 = "does not allow QoS 1, which alerts need. Allow it (max_qos)"
_BAD_LOGIN = (
    "refused the login ({code}). Check the username and password, "
    "and that it admits the client ID {client_id}"
)
_REFUSALS = {
    "Unsupported protocol version": 'does not speak this MQTT version. Try protocol = "3.1.1"',
    "Retain not supported": _NO_RETAIN,
    "QoS not supported": _NO_QOS_1,
    "Client identifier not valid": "refused the client ID {client_id}. Set client_id",
    "Bad user name or password": _BAD_LOGIN,
    "Not authorized": _BAD_LOGIN,
}
_NO_OBJECTION = ("Keep alive timeout", "Server shutting down", "Session taken over")

OnMessage = Callable[[str, bytes, bool], None]
"""Takes the topic, the payload, and whether the message is an old, retained one."""


class BrokerError(Exception):
    """The connection failed or ended. The message gives the cause and the fix."""


class _Client(paho.Client):
    on_puback: Callable[[int, Any], None]

    def _do_on_publish(self, mid: int, reason_code: Any, properties: Any) -> MQTTErrorCode:
        """For `on_publish`, paho would invent an answer to each QoS 0 message, at great cost."""
        self.on_puback(mid, reason_code)
        return super()._do_on_publish(mid, reason_code, properties)

    def _sock_send(self, buf: bytes | bytearray) -> int:
        """Paho forgets a packet whose WebSocket frame went only in part, unless this raises."""
        if sent := super()._sock_send(buf):
            return sent
        raise BlockingIOError


class Connection:
    """Used once. Paho keeps nothing across connections, so its queues cannot grow.

    A request gives None if the broker accepts it, and otherwise the reason.
    """

    def __init__(
        self,
        account: Account,
        *,
        will: tuple[str, str] | None = None,
        on_message: OnMessage = lambda topic, payload, retained: None,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[str] = self._loop.create_future()
        self.hung_up = False
        """The broker ended it, and may have done so over something that it was sent."""
        self._account, settings = account, account.settings
        self._accepted: asyncio.Future[None] = self._loop.create_future()
        self._answers: dict[int, asyncio.Future[str | None]] = {}
        self._overdue: set[int] = set()
        self._window, self._slots, self._largest_bytes = WINDOW, asyncio.Semaphore(0), math.inf
        self._socket: Any = None
        self._writing, self._unsent = False, 0
        self._cause: str | None = None
        self._on_message = on_message
        client = self._client = _Client(
            CallbackAPIVersion.VERSION2,
            client_id=account.client_id,
            protocol=paho.MQTTv311 if settings.protocol == "3.1.1" else paho.MQTTv5,
            transport=settings.transport,
            reconnect_on_failure=False,
        )
        client.max_inflight_messages = 0  # paho cannot lower its own limit once it has connected
        if settings.path:
            client.ws_set_options(settings.path)
        if settings.username is not None:
            client.username_pw_set(settings.username, account.password)
        if account.tls:
            client.tls_set_context(account.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)

    async def open(self) -> None:
        # A name lookup cannot be cancelled, and must not delay the process's exit.
        threading.Thread(target=self._dial, daemon=True).start()
        either: list[asyncio.Future[Any]] = [self._accepted, self.ended]
        await asyncio.wait(either, timeout=CONNECT_S, return_when=asyncio.FIRST_COMPLETED)
        if not self._accepted.done():
            self._end(TimeoutError())
        self.require_open()

    def require_open(self) -> None:
        if self.ended.done():
            raise BrokerError(self.ended.result())

    def offer(self, topic: str, payload: str) -> bool:
        """Publish at QoS 0, unless the socket has stopped taking data."""
        if self.ended.done() or self._unsent >= _UNSENT_LIMIT or not self._fits(topic, payload):
            return False
        self._unsent += 1
        self._step(self._client.publish, topic, payload)
        return True

    async def publish(self, topic: str, payload: str | bytes, *, retain: bool) -> str | None:
        """At QoS 1."""
        if not self._fits(topic, payload):
            return f"it takes no message over {self._largest_bytes} bytes"
        return await self._ask(lambda: self._client.publish(topic, payload, 1, retain).mid)

    async def subscribe(self, topic: str) -> str | None:
        return await self._ask(lambda: self._client.subscribe(topic, qos=1)[1])

    async def round_trip(self) -> str | None:
        """Ask for something harmless, and wait for the answer."""
        return await self._ask(lambda: self._client.unsubscribe("bearing-monitor/round-trip")[1])

    def abort(self) -> None:
        """Drop the connection without a farewell, so that the broker sends the will."""
        self._end(None)

    async def close(self) -> None:
        self._step(self._client.disconnect)
        await asyncio.wait([self.ended], timeout=0.5)

    def _fits(self, topic: str, payload: str | bytes) -> bool:
        """Payloads are ASCII."""
        return _HEADER_BYTES + len(topic.encode()) + len(payload) <= self._largest_bytes

    async def _ask(self, send: Callable[[], int | None]) -> str | None:
        """A request keeps its slot until it is answered, since the broker may still count it."""
        await self._slots.acquire()
        answer: asyncio.Future[str | None] = self._loop.create_future()
        answer.add_done_callback(lambda _: self._slots.release())
        # Paho does not send under a number that has come round while its first use is overdue.
        while (mid := self._step(send)) in self._answers:
            pass
        if self.ended.done():
            answer.cancel()
        else:
            self._answers[mid] = answer
        await asyncio.wait([answer], timeout=ANSWER_S)
        if not answer.done():
            self._overdue.add(mid)
            if len(self._overdue) >= self._window:
                self._end(None)
        elif not answer.cancelled():
            return answer.result()
        self.require_open()
        return f"no answer within {ANSWER_S:g} s"

    def _dial(self) -> None:
        settings, failure = self._account.settings, None
        try:
            self._client.connect(*settings.address, keepalive=settings.keepalive_s)
        except Exception as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._attach, failure)

    def _attach(self, failure: Exception | None) -> None:
        client = self._client
        self._socket = client.socket()
        if self._socket is None or self.ended.done():
            self._end(failure)
            return
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_puback = self._answer
        client.on_subscribe = lambda _, __, mid, codes, ___: self._answer(mid, codes[0])
        client.on_unsubscribe = lambda _, __, mid, ___, ____: self._answer(mid, None)
        client.on_message = lambda _, __, it: self._on_message(
            it.topic, bytes(it.payload), it.retain
        )
        client.on_socket_close = lambda *_: self._detach()
        self._loop.add_reader(self._socket, self._read)
        self._keep_alive()

    def _detach(self) -> None:
        if self._socket:
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket.close()
            self._socket = None

    def _step(self, action: Callable[..., Any], *arguments: object) -> Any:
        """Any call into paho may write, leave a rest to write, or lose the socket."""
        if self.ended.done():
            return None
        try:
            result = action(*arguments)
        except Exception as error:
            self._end(error)
            return None
        if self._socket is None:
            self._end(None)
        elif not self._client.want_write():
            if self._writing:
                self._loop.remove_writer(self._socket)
            self._writing, self._unsent = False, 0
        elif not self._writing:
            self._loop.add_writer(self._socket, self._step, self._client.loop_write)
            self._writing = True
        return result

    def _read(self) -> None:
        self._step(self._client.loop_read)
        # What TLS has decrypted already does not make the socket readable.
        if self._account.tls and self._socket and self._socket.pending():
            self._loop.call_soon(self._read)

    def _keep_alive(self) -> None:
        self._step(self._client.loop_misc)
        if not self.ended.done():
            self._loop.call_later(min(self._account.settings.keepalive_s / 8, 1), self._keep_alive)

    def _answer(self, mid: int, code: Any) -> None:
        self._overdue.discard(mid)
        if answer := self._answers.pop(mid, None):
            answer.set_result(str(code) if code is not None and code.is_failure else None)

    def _on_connect(self, _: object, __: object, ___: object, code: Any, limits: Any) -> None:
        if code.is_failure:
            text = _REFUSALS.get(str(code), "refused the connection ({code})")
            self._cause = text.format(code=code, client_id=self._account.client_id)
        elif not getattr(limits, "RetainAvailable", True) or not getattr(limits, "MaximumQoS", 1):
            self._cause = _NO_RETAIN if getattr(limits, "MaximumQoS", 1) else _NO_QOS_1
            self._client.disconnect()
        else:
            self._window = min(WINDOW, getattr(limits, "ReceiveMaximum", WINDOW))
            self._slots = asyncio.Semaphore(self._window)
            self._largest_bytes = getattr(limits, "MaximumPacketSize", math.inf)
            self._accepted.set_result(None)

    def _on_disconnect(self, _: object, __: object, flags: Any, code: Any, ___: object) -> None:
        self.hung_up = str(code) not in _NO_OBJECTION
        if flags.is_disconnect_packet_from_server and self._cause is None:
            self._cause = f"ended the connection ({code})"

    def _end(self, error: Exception | None) -> None:
        self._detach()
        if not self.ended.done():
            self.ended.set_result(self._explain(error))
        while self._answers:
            self._answers.popitem()[1].cancel()

    def _explain(self, error: Exception | None) -> str:
        settings = self._account.settings
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"has a certificate that is not trusted ({error.verify_message}). Check ca_file"
        elif isinstance(error, ssl.SSLError):
            cause = f"failed the TLS handshake ({error.reason}). Check the port and certificates"
        elif isinstance(error, paho.WebsocketConnectionError):
            cause = "did not open a WebSocket. Check the port and path, and whether it needs TLS"
        elif isinstance(error, OSError):
            cause = f"cannot be reached ({error.strerror or 'no answer'}). Check host and port"
        elif error is not None:
            cause = f"sent something unreadable ({type(error).__name__})"
        elif self._cause or self._accepted.done():
            cause = self._cause or "closed the connection or stopped answering"
        else:
            cause = "hung up. Check whether it needs TLS, a client certificate or another transport"
            if settings.protocol == "3.1.1":  # which has no way to say so
                cause += ", and that it allows retained messages and QoS 1"
        host, port = settings.address
        return f"The broker at {host}:{port} {cause}."
