"""RabbitMQ 4, which also cuts the workers' connections.

One queue's orders have a message_id and a classic dead-letter queue. The other's have none, and a
quorum queue with the default delivery limit. Both route their dead letters by the original key.
"""

import json
import threading
import time

import pika

from chaos import queues
from support.rabbitmq import Rabbit
from support.servers.rabbitmq_server import RabbitServer

OWN_HEADERS = ("ward-replay", "ward-routing-key", "BCC")


class Shop(queues.Shop):
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.server = self.enter_context(RabbitServer(self.directory / "rabbitmq", 4))
        self.rabbit = Rabbit(self.server)
        for number, queue in enumerate(self.scene.topics):
            self.rabbit.queue(queue, dead_letter_exchange="dead")
            self.rabbit.queue(f"{queue}.dlq", queue_type="quorum" if number else "classic")
            self.rabbit.bind(queue, "shop", f"{queue}.placed")
            self.rabbit.bind(f"{queue}.dlq", "dead", f"{queue}.placed")
        self.config = self.rabbit.section(queues=None)
        self._lock = threading.Lock()  # of the channel, and held until a message is answered
        self._closing = threading.Event()
        application = threading.Thread(target=self._work)
        application.start()
        self.callback(application.join)
        self.callback(self._closing.set)

    def _work(self) -> None:
        while not self._closing.is_set():
            if not sum(map(self._process_one, self.scene.topics)):
                time.sleep(0.02)

    def _process_one(self, queue: str) -> bool:
        channel = self.rabbit.channel
        with self._lock:
            method, properties, body = channel.basic_get(queue)
            if not method:
                return False
            headers = {k: v for k, v in properties.headers.items() if k not in OWN_HEADERS}
            rest = sorted((vars(properties) | {"headers": sorted(headers.items())}).items())
            key = properties.message_id and properties.message_id.encode()
            if self.journal.fails(queue, body, properties.headers.get("ward-replay"), key, rest):
                channel.basic_reject(method.delivery_tag, requeue=False)
            else:
                channel.basic_ack(method.delivery_tag)
            return True

    def place(self, queue: str, bodies: list[bytes]) -> None:
        with self._lock, self.rabbit.connection.channel() as channel:
            channel.tx_select()
            for body in bodies:
                number = json.loads(body)["number"]
                properties = pika.BasicProperties(
                    content_type="application/json",
                    delivery_mode=2,
                    message_id=f"order-{number}" if queue == self.scene.topics[0] else None,
                    headers={"number": number, "path": ["web", {"eu": True}], "raw": b"\x00\xff"},
                )
                channel.basic_publish("shop", f"{queue}.placed", body, properties)
            channel.tx_commit()

    def is_idle(self) -> bool:
        with self._lock:
            return not any(map(self.rabbit.depth, self.scene.topics))

    def disrupt(self) -> None:
        self.server.control("close_all_user_connections", self.rabbit.vhost, "maintenance")
        self.scene.inflicted["connections cut"] += 1


SETTING = queues.setting(Shop)
