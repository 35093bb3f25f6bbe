"""The benchmark's dead letters: Spring's, of about 600 bytes plus a 3.6 KB trace, in 400 causes."""

import random
import struct
import time
from collections.abc import Iterator

from confluent_kafka import Producer

from support.kafka import Kafka

CAUSES = 400
GROUPS = ("billing", "shipping", "ledger", "search")
PARTITIONS = 4
TRACE_BYTES = 3600
DAY = 86_400_000
WRAPPER = b"org.springframework.kafka.listener.ListenerExecutionFailedException"

# Key, value, partition, time in milliseconds, headers
Letter = tuple[bytes, bytes, int, int, list[tuple[str, bytes]]]


def _cause(number: int) -> tuple[bytes, bytes]:
    """Its exception, and its trace with %s where the message goes."""
    name = "".join(chr(ord("a") + int(digit)) for digit in f"{number:03}").title()
    exception = (
        b"java.net.ConnectException" if number % 2 else b"jakarta.validation.ValidationException"
    )
    rng = random.Random(number)
    trace = (
        WRAPPER
        + b": Listener failed\n\tat org.springframework.kafka.Listener.poll(Listener.java:3)\n"
    )
    trace += b"Caused by: " + exception + b": %s\n"
    trace += f"\tat com.shop.orders.{name}Step.run({name}Step.java:48)\n".encode()
    while len(trace) < TRACE_BYTES - 100:
        part = "".join(rng.choices(["Message", "Listener", "Adapter", "Invoker", "Handler"], k=3))
        line = f"\tat org.springframework.kafka.{part}.invoke({part}.java:{rng.randrange(3000)})\n"
        trace += line.encode()
    return exception, trace


_CAUSES = [_cause(number) for number in range(CAUSES)]


def letters(
    origin: str, first: int, count: int, total: int, causes: int = CAUSES
) -> Iterator[Letter]:
    """Failure times rise through the last day, as `total` letters would arrive."""
    rng = random.Random(first)
    start = int(time.time() * 1000) - DAY
    topic = origin.encode()
    for n in range(first, first + count):
        cause = rng.randrange(causes)
        exception, trace = _CAUSES[cause]
        message = b"order %d failed after %d ms" % (n, rng.randrange(9000))
        at = start + DAY * n // total
        lane, offset = n % PARTITIONS, n // PARTITIONS
        value = b'{"id":%d,"amount":19.99,"currency":"EUR","basket":"%s"}' % (
            n,
            rng.randbytes(44).hex().encode(),
        )
        headers = [
            ("kafka_dlt-exception-fqcn", WRAPPER),
            ("kafka_dlt-exception-cause-fqcn", exception),
            ("kafka_dlt-exception-message", b"Listener failed; " + message),
            ("kafka_dlt-exception-stacktrace", trace % message),
            ("kafka_dlt-original-topic", topic),
            ("kafka_dlt-original-partition", struct.pack(">i", lane)),
            ("kafka_dlt-original-offset", struct.pack(">q", offset)),
            ("kafka_dlt-original-timestamp", struct.pack(">q", at - 500)),
            ("kafka_dlt-original-consumer-group", GROUPS[cause % len(GROUPS)].encode()),
        ]
        yield b"ORD-%d" % (n * 2654435761 % 2**32), value, lane, at, headers


def size(letter: Letter) -> int:
    key, value, _, _, headers = letter
    return len(key) + len(value) + sum(len(name) + len(data) for name, data in headers)


def produce(kafka: Kafka, topic: str, records: Iterator[Letter]) -> None:
    settings = {"compression.type": "lz4", "linger.ms": 50, "queue.buffering.max.kbytes": 200_000}
    producer = Producer({"bootstrap.servers": kafka.address, **settings})
    for key, value, lane, at, headers in records:
        while True:
            try:
                producer.produce(topic, value, key, lane, timestamp=at, headers=headers)
                break
            except BufferError:
                producer.poll(0.05)
    assert producer.flush(120) == 0
