"""The benchmark's dead letters: Spring's, of about 600 bytes plus a 3.6 KB trace, in 400 causes."""

import multiprocessing
import random
import struct
import time
from binascii import hexlify
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from confluent_kafka import Producer

from support.kafka import Kafka

CAUSES = 400
GROUPS = ("billing", "shipping", "ledger", "search")
PARTITIONS = 4
TRACE_BYTES = 3600
# With more letters than this, two processes make them, each for its own partitions.
SHARED_FROM = 100_000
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
    return _numbered(origin, range(first, first + count), total, causes, _day_ago())


def _day_ago() -> int:
    return int(time.time() * 1000) - DAY


def _numbered(origin: str, numbers: range, total: int, causes: int, start: int) -> Iterator[Letter]:
    rng = random.Random(numbers.start)
    draw, draw_bytes, pack = rng.random, rng.randbytes, struct.Struct(">q").pack
    wrapper = ("kafka_dlt-exception-fqcn", WRAPPER)
    topic = ("kafka_dlt-original-topic", origin.encode())
    lanes = [("kafka_dlt-original-partition", struct.pack(">i", n)) for n in range(PARTITIONS)]
    kinds = [
        (
            ("kafka_dlt-exception-cause-fqcn", exception),
            trace.split(b"%s"),
            ("kafka_dlt-original-consumer-group", GROUPS[cause % len(GROUPS)].encode()),
        )
        for cause, (exception, trace) in enumerate(_CAUSES[:causes])
    ]
    for n in numbers:
        exception, trace, group = kinds[int(draw() * causes)]
        message = b"order %d failed after %d ms" % (n, int(draw() * 9000))
        at = start + DAY * n // total
        lane = n % PARTITIONS
        basket = hexlify(draw_bytes(44))
        value = b'{"id":%d,"amount":19.99,"currency":"EUR","basket":"%s"}' % (n, basket)
        headers = [
            wrapper,
            exception,
            ("kafka_dlt-exception-message", b"Listener failed; " + message),
            ("kafka_dlt-exception-stacktrace", message.join(trace)),
            topic,
            lanes[lane],
            ("kafka_dlt-original-offset", pack(n // PARTITIONS)),
            ("kafka_dlt-original-timestamp", pack(at - 500)),
            group,
        ]
        yield b"ORD-%d" % (n * 2654435761 % 2**32), value, lane, at, headers


def size(letter: Letter) -> int:
    key, value, _, _, headers = letter
    return len(key) + len(value) + sum(len(name) + len(data) for name, data in headers)


def produce(kafka: Kafka, topic: str, records: Iterator[Letter]) -> None:
    _send(kafka.address, topic, records)


def produce_range(
    kafka: Kafka, topic: str, origin: str, first: int, count: int, total: int
) -> None:
    hands = 2 if count > SHARED_FROM else 1
    parts = [range(first + hand, first + count, hands) for hand in range(hands)]
    work = partial(_send_numbered, kafka.address, topic, origin, total, _day_ago())
    if hands == 1:
        work(parts[0])
        return
    # Not forked, since this process has librdkafka's threads.
    with ProcessPoolExecutor(hands, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(work, parts))


def _send_numbered(
    address: str, topic: str, origin: str, total: int, start: int, numbers: range
) -> None:
    _send(address, topic, _numbered(origin, numbers, total, CAUSES, start))


def _send(address: str, topic: str, records: Iterator[Letter]) -> None:
    settings = {"compression.type": "lz4", "linger.ms": 50, "queue.buffering.max.kbytes": 200_000}
    producer = Producer(
        {"bootstrap.servers": address, "delivery.report.only.error": True, **settings}
    )
    for key, value, lane, at, headers in records:
        while True:
            try:
                producer.produce(topic, value, key, lane, timestamp=at, headers=headers)
                break
            except BufferError:
                producer.poll(0.05)
    assert producer.flush(120) == 0
