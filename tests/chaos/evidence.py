"""What the checker goes by: the topics as a fresh client reads them, and the raw tables."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import psycopg
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from chaos.orders import amount_of, without_amount
from chaos.scene import THRESHOLD, Edit, Scene, Site, Span, Window
from support.records import MARKER


class Place(NamedTuple):
    topic: str
    partition: int
    offset: int


class Order(NamedTuple):
    place: Place
    key: bytes
    content: bytes  # a hash of key, value and headers, without the amount
    amount: int | None


class Replay(NamedTuple):
    place: Place
    number: int
    content: bytes  # likewise, without the marker
    amount: int | None
    marker: bytes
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
    origins: Site
    forbidden: list[Site]
    orders: dict[int, Order]  # by number
    replays: list[Replay]  # by place
    letters: dict[Place, Letter]
    misdirected: list[Place]  # replays in the forbidden topics
    database: psycopg.Connection
    threshold: int
    freezes: list[Span]
    outages: list[Span]
    windows: dict[str, Window]  # that people asked for, by the why
    edits: dict[str, Edit]  # likewise
    whys: list[str]  # of the actions that ward said it had done
    before_restore: set[Place]  # replays that were judged while their plans still existed
    stored_place: str = "s.name, f.lane, f.position"  # of the failure f, from the source s
    stored_where: str = "true"
    # Of each order for the application, by queue. A replay behind one is seen no sooner.
    waits: dict[str, list[Span]] = field(default_factory=dict)

    def hold_ups(self, replay: Replay) -> list[Span]:
        return self.freezes + self.outages + self.waits.get(replay.place.topic, [])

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
        "log_level": 0,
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
    if "kafka_dlt-original-topic" in headers:
        origin = Place(
            headers["kafka_dlt-original-topic"].decode(),
            int.from_bytes(headers["kafka_dlt-original-partition"]),
            int.from_bytes(headers["kafka_dlt-original-offset"]),
        )
    else:
        envelope = json.loads(message.value())
        origin = Place(*(envelope[name] for name in Place._fields))
    payload = hashlib.sha256(message.value()).digest()
    return Letter(int(headers["number"]), origin, payload, message.key())


def content_of(key: bytes | None, value: bytes, rest: object) -> tuple[bytes, int | None]:
    kept = repr((key, without_amount(value), rest))
    return hashlib.sha256(kept.encode()).digest(), amount_of(value)


def read_origins(origins: Site) -> tuple[dict[int, Order], list[Replay]]:
    orders, replays = {}, []
    for message in messages(*origins):
        headers = message.headers()
        marker = headers.pop()[1] if headers[-1][0] == MARKER else None
        number = int(dict(headers)["number"])
        content = content_of(message.key(), message.value(), headers)
        if marker:
            entry, attempt = map(int, marker.split(b":")[1:])
            time = message.timestamp()[1] / 1000
            replays.append(
                Replay(place_of(message), number, *content, marker, entry, attempt, time)
            )
        else:
            assert number not in orders, f"record {number} is there twice without a marker"
            orders[number] = Order(place_of(message), message.key(), *content)
    return orders, sorted(replays)


def recorded_sends(database: psycopg.Connection) -> dict[tuple[int, int], Place]:
    rows = database.execute(
        "SELECT a.entry_id, a.n, t.name, a.lane, a.position FROM ward.attempt a"
        " JOIN ward.target t ON t.id = a.target_id WHERE a.sent_at IS NOT NULL"
    )
    return {row[:2]: Place(*row[2:]) for row in rows}


def renumbered(
    replays: list[Replay], before_restore: set[Place], database: psycopg.Connection
) -> list[Replay]:
    """A restore gives ids out again, so an older replay is the attempt recorded at its place."""
    attempts = {
        place: {"entry": entry, "attempt": n}
        for (entry, n), place in recorded_sends(database).items()
        if place in before_restore
    }
    return [replay._replace(**attempts.get(replay.place, {})) for replay in replays]


def read_forbidden(sites: list[Site]) -> list[Place]:
    found = (message for site in sites for message in messages(*site))
    return [place_of(message) for message in found if MARKER in dict(message.headers())]


@contextlib.contextmanager
def gathered(scene: Scene) -> Iterator[Evidence]:
    hospital, kafka = scene.hospital, scene.hospital.kafka
    origins = kafka.address, [kafka.name(topic) for topic in scene.topics]
    dead = messages(kafka.address, [f"{topic}-dlt" for topic in origins[1]])
    with hospital.postgres.connect(hospital.database) as database:
        orders, replays = read_origins(origins)
        yield Evidence(
            origins,
            scene.forbidden,
            orders,
            renumbered(replays, scene.before_restore, database),
            {place_of(message): read_letter(message) for message in dead},
            read_forbidden(scene.forbidden),
            database,
            THRESHOLD,
            scene.freezes,
            scene.outages,
            scene.windows,
            scene.edits,
            scene.whys,
            scene.before_restore,
        )
