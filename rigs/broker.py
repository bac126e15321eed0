"""A real Mosquitto, and a subscriber that keeps all that it gets."""

import json
import signal
import subprocess
import time
import uuid

from paho.mqtt import client as paho

from rigs.processes import free_port, is_listening, program, wait_for

DURABLE = """allow_anonymous true
persistence true
persistence_location {}/
autosave_on_changes true
autosave_interval 1
max_queued_messages 10000"""


class Broker:
    """A context manager. It can be killed, frozen and started again on the same port."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.process = None
        self.log = folder / f"mosquitto-{self.port}.log"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self._config], stderr=log)
        wait_for(lambda: is_listening(self.port), what="Mosquitto")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Subscriber:
    """A context manager with a lasting session, subscribed to everything."""

    def __init__(self, port, *, topic="#", login=None):
        self.messages, self.arrivals_s = [], []
        self._subscribed = False
        self.client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, uuid.uuid4().hex[:20], clean_session=False
        )
        if login:
            self.client.username_pw_set(*login)
        self.client.reconnect_delay_set(0.1, 0.5)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: setattr(self, "_subscribed", True)
        self.client.on_message = self._keep
        self.client.connect_async("127.0.0.1", port)

    def _keep(self, _, __, message):
        self.arrivals_s.append(time.monotonic())
        self.messages.append((message.topic, message.payload.decode()))

    def __enter__(self):
        self.client.loop_start()
        wait_for(lambda: self._subscribed, what="the subscription")
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def texts(self, suffix):
        """The payloads so far on topics that end like this, such as `status`."""
        return [text for topic, text in list(self.messages) if topic.endswith(f"/{suffix}")]

    def payloads(self, suffix, **fields):
        """The same as JSON, such as `payloads("pump/alert", kind="machine")`."""
        found = [json.loads(text, parse_constant=_refuse) for text in self.texts(suffix) if text]
        return [each for each in found if all(each[key] == fields[key] for key in fields)]

    def state(self, asset):
        """The asset's latest state message, or an empty dict."""
        return (self.payloads(f"{asset}/state") or [{}])[-1]


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
