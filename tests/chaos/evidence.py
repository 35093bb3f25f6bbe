"""What the checker goes by: the topics as a fresh client reads them, and the raw tables."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import psycopg
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition


class Place(NamedTuple):
    topic: str
    partition: int
    offset: int


class Order(NamedTuple):
    place: Place
    key: bytes
    content: bytes  # a hash of key, value and headers


class Replay(NamedTuple):
    place: Place
    number: int
    content: bytes  # likewise, without the marker
    entry: int
    attempt: int
    time: float


class Letter(NamedTuple):
    number: int
    origin: Place
    payload: bytes  # SHA-256 of the value
    key: bytes


@dataclass(frozen=True)
class Evidence:
    orders: dict[int, Order]  # by number
    replays: list[Replay]  # by place
    letters: dict[Place, Letter]
    database: psycopg.Connection
    threshold: int
    freezes: list[tuple[float, float]]
    whys: list[str]  # of the actions that ward said it had done

    def rows(self, query: str) -> list[tuple]:
        return self.database.execute(query).fetchall()


def messages(address: str, topics: list[str]) -> Iterator[Message]:
    settings = {
        "bootstrap.servers": address,
        "group.id": "checker",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": "read_uncommitted",
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": 10,
    }
    with contextlib.closing(Consumer(settings)) as consumer:
        known = consumer.list_topics(timeout=60).topics
        unread = {(topic, partition) for topic in topics for partition in known[topic].partitions}
        consumer.assign([TopicPartition(*lane, OFFSET_BEGINNING) for lane in unread])
        while unread:
            message = consumer.poll(60)
            assert message is not None, f"the end of {unread} never came"
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                unread.discard((message.topic(), message.partition()))
            else:
                yield message


def place_of(message: Message) -> Place:
    return Place(message.topic(), message.partition(), message.offset())


def read_letter(message: Message) -> Letter:
    headers = dict(message.headers())
    origin = Place(
        headers["kafka_dlt-original-topic"].decode(),
        int.from_bytes(headers["kafka_dlt-original-partition"]),
        int.from_bytes(headers["kafka_dlt-original-offset"]),
    )
    payload = hashlib.sha256(message.value()).digest()
    return Letter(int(headers["number"]), origin, payload, message.key())


def read_topics(
    address: str, origins: list[str]
) -> tuple[dict[int, Order], list[Replay], dict[Place, Letter]]:
    orders, replays = {}, []
    for message in messages(address, origins):
        headers = message.headers()
        marker = headers.pop()[1] if headers[-1][0] == "ward-replay" else None
        number = int(dict(headers)["number"])
        content = hashlib.sha256(repr((message.key(), message.value(), headers)).encode()).digest()
        if marker:
            entry, attempt = map(int, marker.split(b":")[1:])
            time = message.timestamp()[1] / 1000
            replays.append(Replay(place_of(message), number, content, entry, attempt, time))
        else:
            assert number not in orders, f"record {number} is there twice without a marker"
            orders[number] = Order(place_of(message), message.key(), content)
    dead = messages(address, [f"{topic}-dlt" for topic in origins])
    return orders, sorted(replays), {place_of(message): read_letter(message) for message in dead}
