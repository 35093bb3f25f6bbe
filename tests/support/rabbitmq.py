"""One test's virtual host, and an outside client that sees every header's type."""

import contextlib
import secrets
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pika
import pika.data

from support.servers.rabbitmq_server import ADMIN, RabbitServer
from support.servers.server import HOST
from support.waiting import wait_for

PASSWORD = "carrots-4-ever"

# The bytes of each type of field that has a fixed size.
SIZES = dict(zip("tbBsuIilLfdDT", (1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 5, 8), strict=True)) | {"V": 0}


@dataclass(frozen=True)
class Field:
    """A header's value as it is on the wire. pika alone knows only Python's types."""

    tag: str
    data: bytes

    @classmethod
    def of(cls, tag: str, layout: str, *values: object) -> "Field":
        return cls(tag, struct.pack(f">{layout}", *values))

    @classmethod
    def sized(cls, tag: str, data: bytes) -> "Field":
        return cls(tag, struct.pack(">I", len(data)) + data)


_encode, _decode = pika.data._encode_value, pika.data._decode_value


def _encode_field(pieces: list[bytes], value: object, depth: int) -> int:
    if not isinstance(value, Field):
        return _encode(pieces, value, depth)
    pieces.append(value.tag.encode() + value.data)
    return 1 + len(value.data)


def _decode_field(encoded: bytes, offset: int, depth: int) -> tuple[object, int]:
    tag = chr(encoded[offset])
    if tag in "SAF":
        return _decode(encoded, offset, depth)
    size = SIZES[tag] if tag in SIZES else 4 + struct.unpack_from(">I", encoded, offset + 1)[0]
    return Field(tag, bytes(encoded[offset + 1 : offset + 1 + size])), offset + 1 + size


pika.data._encode_value = _encode_field


@contextlib.contextmanager
def _exact_types() -> Iterator[None]:
    pika.data._decode_value = _decode_field
    try:
        yield
    finally:
        pika.data._decode_value = _decode


@dataclass
class Message:
    body: bytes
    properties: pika.BasicProperties
    routing_key: str

    @property
    def headers(self) -> dict[str, Any]:
        return self.properties.headers or {}


class Rabbit:
    """ward's login has the virtual host's name."""

    def __init__(self, server: RabbitServer) -> None:
        self.server = server
        self.vhost = f"test-{secrets.token_hex(4)}"
        server.api("PUT", f"vhosts/{self.vhost}")
        server.api("PUT", f"users/{self.vhost}", password=PASSWORD, tags="management")
        self.permit(ADMIN[0])
        self.permit(self.vhost)
        self.connection = self.connect()
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def permit(self, user: str, configure: str = ".*", write: str = ".*", read: str = ".*") -> None:
        path = f"permissions/{self.vhost}/{user}"
        self.server.api("PUT", path, configure=configure, write=write, read=read)

    def connect(self) -> pika.BlockingConnection:
        login = pika.PlainCredentials(*ADMIN)
        port = self.server.ports["amqp"]
        return pika.BlockingConnection(
            pika.ConnectionParameters(
                HOST, port, self.vhost, login, heartbeat=0, socket_timeout=60, stack_timeout=90
            )
        )

    @property
    def url(self) -> str:
        return f"amqp://{self.vhost}:{PASSWORD}@{HOST}:{self.server.ports['amqp']}/{self.vhost}"

    def section(self, queues: str | None = "orders.dlq", **more: object) -> str:
        """For a config."""
        settings = {"url": self.url, "queues": queues} | more
        lines = (f"{key} = {value}\n" for key, value in settings.items() if value is not None)
        return "[rabbitmq shop]\n" + "".join(lines)

    def queue(self, name: str, **arguments: object) -> None:
        """`max_length=1` is the argument x-max-length."""
        named = {f"x-{key.replace('_', '-')}": value for key, value in arguments.items()}
        self.channel.queue_declare(name, durable=True, arguments=named)

    def work_queue(self, name: str = "orders", dead: str = "classic", **arguments: object) -> None:
        """With its dead letters in NAME.dlq, which is of that type."""
        self.queue(f"{name}.dlq", queue_type=dead)
        self.queue(
            name, dead_letter_exchange="", dead_letter_routing_key=f"{name}.dlq", **arguments
        )

    def bind(self, queue: str, exchange: str, key: str, kind: str = "direct", **options) -> None:
        self.channel.exchange_declare(exchange, kind, durable=True)
        self.channel.queue_bind(queue, exchange, key, **options)

    def publish(self, key: str, body: bytes = b"{}", exchange: str = "", **properties: Any) -> None:
        sent = pika.BasicProperties(**{"delivery_mode": 2} | properties)
        self.channel.basic_publish(exchange, key, body, sent, mandatory=True)

    def depth(self, queue: str) -> int:
        """Without those that a consumer has in hand."""
        return self.channel.queue_declare(queue, passive=True).method.message_count

    def consumers(self, queue: str) -> int:
        return self.channel.queue_declare(queue, passive=True).method.consumer_count

    def wait_for_depth(self, queue: str, depth: int) -> None:
        __tracebackhide__ = True
        wait_for(lambda: self.depth(queue) == depth, f"{depth} messages in {queue}")

    def take(self, queue: str, count: int = 1, fail: bool = False) -> list[Message]:
        """Waits for so many, and acknowledges or rejects them."""
        __tracebackhide__ = True
        messages = []

        def next_one() -> tuple | None:
            with _exact_types():
                got = self.channel.basic_get(queue)
            return got if got[0] else None

        for number in range(1, count + 1):
            method, properties, body = wait_for(next_one, f"message {number} in {queue}")
            messages.append(Message(body, properties, method.routing_key))
            if fail:
                self.channel.basic_reject(method.delivery_tag, requeue=False)
            else:
                self.channel.basic_ack(method.delivery_tag)
        return messages

    def dead_letters(self, count: int, queue: str = "orders", **properties: Any) -> list[Message]:
        """Orders that the consumer rejected. Only while nothing reads the dead-letter queue."""
        before = self.depth(f"{queue}.dlq")
        for number in range(count):
            self.publish(queue, b'{"order":%d}' % (before + number), **properties)
        messages = self.take(queue, count, fail=True)
        self.wait_for_depth(f"{queue}.dlq", before + count)
        return messages

    def close(self) -> None:
        with contextlib.suppress(pika.exceptions.AMQPError):
            self.connection.close()
        self.server.api("DELETE", f"vhosts/{self.vhost}")
        self.server.api("DELETE", f"users/{self.vhost}")


@contextlib.contextmanager
def virtual_host(major: int, alone: bool = False) -> Iterator[Rabbit]:
    server = RabbitServer.shared(major)
    with server.in_use(alone), contextlib.closing(Rabbit(server)) as rabbit:
        yield rabbit
