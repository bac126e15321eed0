"""One connection to the broker, through paho, as awaitable steps."""

import asyncio
import contextlib
import hashlib
import socket
import ssl
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from monitor.config.broker import Mqtt
from monitor.config.load import Config
from monitor.errors import InputError

CONNECT_S = 10.0
_UNSENT_LIMIT = 4096


class BrokerError(Exception):
    """The connection failed or ended. The message gives the cause and the fix."""


@dataclass(frozen=True, slots=True)
class Account:
    """All that it takes to connect, with its files read."""

    settings: Mqtt
    client_id: str
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)
    certificates: bytes = b""
    """A digest of the files, so that a reload notices one that was replaced."""


def load_account(config: Config) -> Account | None:
    if (settings := config.mqtt) is None:
        return None
    # Stable, and different even for cloned boxes as long as their nodes differ.
    identity = f"{config.monitor.node}\n{config.monitor.state_dir.resolve()}\n"
    with contextlib.suppress(OSError):
        identity += Path("/etc/machine-id").read_text()
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    tls = _tls_context(settings) if settings.encrypted else None
    files = filter(None, (settings.ca_file, settings.cert_file, settings.key_file))
    certificates = hashlib.sha256(b"".join(it.read_bytes() for it in files)).digest()
    return Account(settings, f"bearing{digest}", settings.read_password(), tls, certificates)


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    files = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            files = settings.cert_file
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(
            f"{files}: this certificate or its key cannot be used ({error.strerror}). "
            "Give readable PEM files, with the key unencrypted."
        ) from None
    return context


class _Client(paho.Client):
    """Makes one attempt, and always tells how its network thread ended.

    https://github.com/eclipse-paho/paho.mqtt.python/issues/894
    """

    on_end: Callable[[Exception | None], None]

    def loop_forever(
        self, timeout: float = 1.0, retry_first_connection: bool = False
    ) -> MQTTErrorCode:
        failure = None
        try:
            super().loop_forever(timeout, retry_first_connection=False)
        except Exception as error:
            failure = error
        if sock := self.socket():
            sock.close()
        self.on_end(failure)
        return MQTTErrorCode.MQTT_ERR_SUCCESS


class Connection:
    """Used once. Paho keeps nothing across connections, so its queues cannot grow."""

    def __init__(
        self,
        account: Account,
        *,
        will_topic: str | None = None,
        on_message: Callable[[str, bytes, bool], None] = lambda topic, payload, retained: None,
    ) -> None:
        settings = self._settings = account.settings
        self._loop = asyncio.get_running_loop()
        self._accepted = self._loop.create_future()
        self.ended: asyncio.Future[str] = self._loop.create_future()
        self._answers: dict[int, asyncio.Future[str | None]] = {}
        self._unsent: deque[paho.MQTTMessageInfo] = deque()
        self._cause: str | None = None
        client = self._client = _Client(
            CallbackAPIVersion.VERSION2,
            client_id=account.client_id,
            protocol=paho.MQTTv311 if settings.protocol == "3.1.1" else paho.MQTTv5,
            reconnect_on_failure=False,
        )
        if settings.username is not None:
            client.username_pw_set(settings.username, account.password)
        if account.tls:
            client.tls_set_context(account.tls)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _, __, mid, code, ___: self._post(self._answer, mid, code)
        client.on_subscribe = lambda _, __, mid, codes, ___: self._post(self._answer, mid, codes[0])
        client.on_unsubscribe = lambda _, __, mid, ___, ____: self._post(self._answer, mid, None)
        client.on_message = lambda _, __, got: on_message(got.topic, bytes(got.payload), got.retain)
        client.on_end = lambda error: self._post(self._end, error)

    async def open(self) -> None:
        self._client.connect_async(*self._settings.address, keepalive=self._settings.keepalive_s)
        self._client.loop_start()
        try:
            async with asyncio.timeout(CONNECT_S):
                await self._unless_ended(self._accepted)
        except TimeoutError:
            raise BrokerError(self._explain(TimeoutError())) from None

    def offer(self, topic: str, payload: str) -> bool:
        """Publish at QoS 0, unless the socket has stopped taking data."""
        while self._unsent and (self._unsent[0].rc or self._unsent[0].is_published()):
            self._unsent.popleft()
        if self.ended.done() or len(self._unsent) >= _UNSENT_LIMIT:
            return False
        self._unsent.append(self._client.publish(topic, payload))
        return True

    async def publish(self, topic: str, payload: str | bytes, *, retain: bool) -> str | None:
        """Publish at QoS 1, and give the broker's reason if it refuses."""
        return await self._answer_to(self._client.publish(topic, payload, 1, retain).mid)

    async def subscribe(self, topic: str) -> str | None:
        return await self._answer_to(self._client.subscribe(topic, qos=1)[1] or 0)

    async def round_trip(self) -> None:
        """Ask for something harmless, and wait for the answer."""
        await self._answer_to(self._client.unsubscribe("bearing-monitor/round-trip")[1] or 0)

    def abort(self) -> None:
        """Drop the connection without a farewell, so that the broker sends the will."""
        if isinstance(sock := self._client.socket(), socket.socket):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
        self._client.disconnect()

    async def close(self) -> None:
        self._client.disconnect()
        await asyncio.wait([self.ended], timeout=0.5)

    async def _answer_to(self, mid: int) -> str | None:
        answer = self._answers[mid] = self._loop.create_future()
        try:
            return await self._unless_ended(answer)
        finally:
            self._answers.pop(mid, None)

    async def _unless_ended(self, future: asyncio.Future[Any]) -> Any:
        await asyncio.wait([future, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise BrokerError(self.ended.result())
        return future.result()

    def _post(self, callback: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _answer(self, mid: int, code: Any) -> None:
        if answer := self._answers.pop(mid, None):
            answer.set_result(str(code) if code is not None and code.is_failure else None)

    def _on_connect(self, _: object, __: object, ___: object, code: Any, ____: object) -> None:
        if not code.is_failure:
            self._post(self._accepted.set_result, None)
        elif "protocol" in str(code):
            self._cause = 'does not speak this MQTT version. Try protocol = "3.1.1"'
        else:
            self._cause = f"refused the login ({code}). Check the username and password"

    def _on_disconnect(self, _: object, __: object, flags: Any, code: Any, ___: object) -> None:
        if flags.is_disconnect_packet_from_server and self._cause is None:
            self._cause = f"ended the connection ({code})"

    def _end(self, error: Exception | None) -> None:
        self.ended.set_result(self._explain(error))
        self._client.on_connect = self._client.on_disconnect = self._client.on_message = None
        self._client.on_publish = self._client.on_subscribe = self._client.on_unsubscribe = None
        del self._client.on_end  # paho closes its wake-up sockets only when it is freed

    def _explain(self, error: Exception | None) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"has a certificate that is not trusted ({error.verify_message}). Check ca_file"
        elif isinstance(error, ssl.SSLError):
            cause = f"failed the TLS handshake ({error.reason}). Check the port and certificates"
        elif isinstance(error, OSError):
            cause = f"cannot be reached ({error.strerror or 'no answer'}). Check host and port"
        elif error is not None:
            cause = f"sent something unreadable ({type(error).__name__})"
        elif self._accepted.done():
            cause = self._cause or "closed the connection or stopped answering"
        else:
            cause = self._cause or "hung up. Check whether it needs TLS or a client certificate"
        host, port = self._settings.address
        return f"The broker at {host}:{port} {cause}."


async def probe(config: Config) -> str | None:
    """What keeps this config from connecting, if anything. A running daemon is not disturbed."""
    if (account := load_account(config)) is None:
        return None
    guest = Account(
        account.settings, f"check{uuid.uuid4().hex[:16]}", account.password, account.tls
    )
    connection = Connection(guest)
    try:
        await connection.open()
    except BrokerError as error:
        connection.abort()
        return str(error)
    await connection.close()
    return None
