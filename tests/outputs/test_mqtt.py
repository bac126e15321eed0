import asyncio

import pytest

from monitor.config.service import Mqtt
from monitor.outputs.mqtt import Account, BrokerError, Connection
from tests.rigs.broker import Broker


def account(broker):
    return Account(Mqtt(port=broker.port), "test", None, None)


def test_an_exception_in_the_network_thread_ends_the_connection_visibly(tmp_path):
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
