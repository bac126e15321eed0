"""A small MQTT broker that behaves as HiveMQ and AWS IoT do, where Mosquitto does not.

It forwards nothing, and keeps what it accepts.
"""

import contextlib
import socket
import socketserver
import threading

CONNECT, PUBLISH, SUBSCRIBE, UNSUBSCRIBE, PING, DISCONNECT = 1, 3, 8, 10, 12, 14
NOT_AUTHORIZED, RECEIVE_MAXIMUM_EXCEEDED = b"\x87", b"\x93"


class ScriptedBroker(socketserver.ThreadingTCPServer):
    """A context manager.

    `receive_maximum` is announced and enforced, and answers then wait for a pause in the input.
    A topic for which `denies` holds ends the connection; with `explains`, after a reason.
    A message for which `withholds` holds is dropped without an answer.
    `admits` is the only client ID that may connect, and `properties` go into each CONNACK.
    """

    daemon_threads = True

    def __init__(
        self,
        *,
        receive_maximum=None,
        denies=lambda topic: False,
        explains=False,
        withholds=lambda topic: False,
        admits=None,
        properties=b"",
    ):
        super().__init__(("127.0.0.1", 0), _Session)
        self.port = self.server_address[1]
        self.receive_maximum, self.admits, self.properties = receive_maximum, admits, properties
        self.denies, self.explains, self.withholds = denies, explains, withholds
        self.clients, self.messages, self.subscriptions = [], [], []
        self.most_unanswered = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def texts(self, suffix):
        return [text for topic, text in list(self.messages) if topic.endswith(f"/{suffix}")]


class _Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.version_5, self.unanswered = False, []
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with contextlib.suppress(OSError, EOFError):
            while True:
                first, length, shift = self.read(1)[0], 0, 0
                while (byte := self.read(1)[0]) & 128:
                    length, shift = length | (byte & 127) << shift, shift + 7
                self.take(first, self.read(length | byte << shift))

    def read(self, count):
        data = b""
        while len(data) < count:
            self.request.settimeout(0.02 if self.unanswered else None)
            try:
                data += self.request.recv(count - len(data)) or self.hang_up()
            except TimeoutError:
                self.acknowledge()
        return data

    def take(self, first, body):
        kind, no_properties = first >> 4, b"\0" * self.version_5
        if kind == CONNECT:
            self.connect(body)
        elif kind == PUBLISH:
            self.publish(body, first >> 1 & 3)
        elif kind == SUBSCRIBE:
            topic, _ = _string(body[2 + self.version_5 :])
            if self.server.denies(topic):
                self.hang_up(NOT_AUTHORIZED)
            self.server.subscriptions.append(topic)
            self.send(0x90, body[:2] + no_properties + b"\1")
        elif kind == UNSUBSCRIBE:
            self.send(0xB0, body[:2] + no_properties * 2)
        elif kind == PING:
            self.send(0xD0, b"")
        elif kind == DISCONNECT:
            self.hang_up()

    def connect(self, body):
        server, self.version_5 = self.server, body[6] == 5
        client, _ = _string(body[11 + body[10] if self.version_5 else 10 :])
        server.clients.append(client)
        if server.admits not in (None, client):
            self.send(0x20, b"\0" + NOT_AUTHORIZED + b"\0" if self.version_5 else b"\0\5")
            self.hang_up()
        told = server.properties
        if server.receive_maximum:
            told += b"\x21" + server.receive_maximum.to_bytes(2)
        self.send(0x20, b"\0\0" + (bytes([len(told)]) + told) * self.version_5)

    def publish(self, body, qos):
        server, (topic, rest) = self.server, _string(body)
        number, payload = rest[: 2 * qos], rest[2 * qos + self.version_5 :]
        if server.denies(topic):
            if qos and server.explains and self.version_5:
                self.send(0x40, number + NOT_AUTHORIZED)
            self.hang_up(NOT_AUTHORIZED)
        if server.withholds(topic):
            return
        self.unanswered += [number] * qos
        server.most_unanswered = max(server.most_unanswered, len(self.unanswered))
        if server.receive_maximum and len(self.unanswered) > server.receive_maximum:
            self.hang_up(RECEIVE_MAXIMUM_EXCEEDED)
        server.messages.append((topic, payload.decode()))
        if not server.receive_maximum:
            self.acknowledge()

    def acknowledge(self):
        while self.unanswered:
            self.send(0x40, self.unanswered.pop(0))

    def send(self, first, body):
        self.request.sendall(bytes([first, len(body)]) + body)

    def hang_up(self, reason=None):
        if reason and self.version_5 and self.server.explains:
            self.send(0xE0, reason + b"\0")
        raise EOFError


def _string(data):
    end = 2 + int.from_bytes(data[:2])
    return data[2:end].decode(), data[end:]
