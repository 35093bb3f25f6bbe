"""RabbitMQ 4, beside a script on pika."""

import itertools
import json
import time
from pathlib import Path

import pika
import psycopg

from bench.queues import Broker
from support.rabbitmq import Rabbit
from support.servers.rabbitmq_server import RabbitServer
from support.waiting import wait_for

BODY = json.dumps({"order": 1, "lines": ["x" * 48] * 20}).encode()

# As ward's, which bound what a crash can double or leave in doubt.
INTAKE_BATCH = 1000
UNCONFIRMED = 50


class Bench(Broker):
    title = "RabbitMQ"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.rabbit = Rabbit(self.enter_context(RabbitServer(directory / "rabbitmq", 4)))
        self.rabbit.work_queue()
        self.config = self.rabbit.section()

    def fill(self, count: int) -> None:
        self.rabbit.channel.queue_purge("orders")
        with self.rabbit.connection.channel() as channel:
            for number in range(count):
                # What expires at once is dead-lettered without a consumer's round trip.
                properties = pika.BasicProperties(
                    "application/json", delivery_mode=2, message_id=str(number), expiration="0"
                )
                channel.basic_publish("", "orders", BODY, properties)
        wait_for(lambda: self.rabbit.depth("orders.dlq") == count, timeout=600)

    def plain_intake(self, conninfo: str) -> float:
        left = self.rabbit.depth("orders.dlq")
        began = time.monotonic()
        with self.rabbit.connect() as connection, psycopg.connect(conninfo) as database:
            channel = connection.channel()
            channel.basic_qos(prefetch_count=2 * INTAKE_BATCH)
            deliveries = channel.consume("orders.dlq")
            while batch := list(itertools.islice(deliveries, min(left, INTAKE_BATCH))):
                with database.cursor().copy("COPY plain FROM STDIN") as copy:
                    for _, properties, body in batch:
                        details = json.dumps(properties.headers, default=str)
                        copy.write_row((properties.message_id, body, details))
                database.commit()
                channel.basic_ack(batch[-1][0].delivery_tag, multiple=True)
                left -= len(batch)
        return time.monotonic() - began

    def plain_replay(self, conninfo: str) -> float:
        """pika's blocking client confirms singly, so this is on its faster, asynchronous one."""
        began = time.monotonic()
        with psycopg.connect(conninfo) as database, database.cursor("letters", binary=True) as rows:
            rows.execute("SELECT id, body FROM plain")
            published = 0

            def publish(channel: pika.channel.Channel) -> None:
                nonlocal published
                batch = rows.fetchmany(UNCONFIRMED)
                for message_id, body in batch:
                    properties = pika.BasicProperties(delivery_mode=2, message_id=message_id)
                    channel.basic_publish("", "orders", body, properties, mandatory=True)
                published += len(batch)
                if not batch:
                    connection.close()

            def start(channel: pika.channel.Channel) -> None:
                def confirmed(frame: pika.frame.Method) -> None:
                    assert isinstance(frame.method, pika.spec.Basic.Ack)
                    if frame.method.delivery_tag == published:
                        publish(channel)

                channel.confirm_delivery(confirmed, lambda _: publish(channel))

            connection = pika.SelectConnection(
                pika.URLParameters(self.rabbit.url),
                on_open_callback=lambda _: connection.channel(on_open_callback=start),
                on_close_callback=lambda *_: connection.ioloop.stop(),
            )
            connection.ioloop.start()
        return time.monotonic() - began

    def waiting(self) -> int:
        return self.rabbit.depth("orders")
