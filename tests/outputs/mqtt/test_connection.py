import asyncio

import pytest

from monitor.config.broker import Mqtt
from monitor.outputs.mqtt.account import Account
from monitor.outputs.mqtt.connection import BrokerError, Connection
from rigs.broker import DURABLE, Broker, Subscriber
from rigs.processes import free_port, wait_for


def account(broker):
    return Account(Mqtt(port=broker.port), "test", None, None)


def test_an_exception_in_a_callback_ends_the_connection_visibly(tmp_path):
    async def main(broker):
        connection = Connection(account(broker), on_message=lambda *_: 1 / 0)
        await connection.open()
        await connection.subscribe("t")
        connection.offer("t", "boom")
        assert "ZeroDivisionError" in await asyncio.wait_for(connection.ended, 10)
        with pytest.raises(BrokerError):
            await connection.publish("t", "more", retain=False)

    with Broker(tmp_path) as broker:
        asyncio.run(main(broker))


def test_diagnoses_for_a_frozen_broker_do_not_pile_up(tmp_path):
    async def main(broker):
        connection = Connection(account(broker))
        await connection.open()
        broker.freeze()
        taken = sum(connection.offer("t", "x" * 10_000) for _ in range(20_000))
        connection.abort()
        await asyncio.wait_for(connection.ended, 10)
        assert 4096 <= taken < 8000

    with Broker(tmp_path) as broker:
        asyncio.run(main(broker))


def test_after_a_round_trip_a_message_outlives_the_broker(tmp_path):
    async def publish_and_kill(broker, text):
        connection = Connection(account(broker))
        await connection.open()
        await connection.publish("pump/alert", text, retain=False)
        await connection.round_trip()
        broker.kill()
        connection.abort()

    with Broker(tmp_path, DURABLE.format(tmp_path)) as broker:
        with Subscriber(broker.port) as subscriber:
            pass
        for text in "abcde":
            asyncio.run(publish_and_kill(broker, text))
            broker.start()
        subscriber.client.connect_async("127.0.0.1", broker.port)
        with subscriber:
            wait_for(lambda: subscriber.texts("alert") == list("abcde"), 10)


def test_websocket_messages_stay_whole_when_the_socket_takes_only_part_of_one(tmp_path):
    port, filler = free_port(), "x" * 30_000
    settings = (
        f"allow_anonymous true\nlistener {port} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4"
    )

    async def main(broker):
        connection = Connection(Account(Mqtt(port=port, transport="websockets"), "box", None, None))
        await connection.open()
        broker.freeze()
        assert all(connection.offer("a/b", f"{number}{filler}") for number in range(200))
        broker.thaw()
        assert await connection.publish("a/b", "end", retain=False) is None
        await connection.close()

    with Broker(tmp_path, settings) as broker, Subscriber(broker.port) as heard:
        asyncio.run(main(broker))
        wait_for(lambda: heard.texts("b")[-1:] == ["end"])
    assert heard.texts("b")[:-1] == [f"{number}{filler}" for number in range(200)]
