"""Numbered orders, and the application that fails every one of them and some of their replays."""

import contextlib
import itertools
import random
from dataclasses import replace

from confluent_kafka import KafkaException, Message, Producer, TopicPartition

from chaos.scene import GROUP, PARTITIONS, TOPICS, Scene
from support.records import INVALID, MARKER, NETWORK, OUTAGE, Record, spring_dead_letter

FAILURES = (NETWORK, OUTAGE, INVALID)
REPLAYS_THAT_FAIL = 0.1
RETURNS_WITHOUT_MARKER = 0.2
ORDERS_PER_KEY = 4


def order(number: int, dice: random.Random) -> Record:
    customer = number // ORDERS_PER_KEY
    headers = [("number", str(number)), ("tag", dice.randbytes(4)), ("tag", b""), ("tag", None)]
    return Record(
        b"%d:" % number + dice.randbytes(dice.randrange(300)),
        f"customer-{customer}",
        headers[: dice.randint(1, len(headers))],
        TOPICS[customer % len(TOPICS)],
        customer // len(TOPICS) % PARTITIONS,
    )


def patient_producer(scene: Scene) -> Producer:
    """Waits out a dead broker."""
    return Producer(
        {
            "bootstrap.servers": scene.hospital.kafka.address,
            "enable.idempotence": True,
            "message.timeout.ms": 0,
            "queue.buffering.max.messages": 0,
            "reconnect.backoff.max.ms": 500,
            "compression.type": "lz4",
            "log_level": 0,
        }
    )


def require_delivery(error: object, _: Message) -> None:
    assert error is None, error


def produce(producer: Producer, topic: str, record: Record) -> None:
    producer.produce(
        topic,
        record.value,
        record.key,
        partition=record.partition,
        headers=record.headers,
        on_delivery=require_delivery,
    )


def place_orders(scene: Scene) -> None:
    """Spreads the orders over the kills that are still to come, so that each finds ward busy."""
    dice, producer = scene.dice("orders"), patient_producer(scene)
    numbers, left = itertools.count(), scene.records
    while left and not scene.over.is_set():
        kills_left = max(scene.kills - scene.killed.total(), 0)
        count = left if scene.calm.wait(0.25) else max(1, left // (6 * kills_left + 40))
        for number in itertools.islice(numbers, count):
            record = order(number, dice)
            produce(producer, scene.hospital.kafka.name(record.topic), record)
        left -= count
        while producer.flush(1) and not scene.over.is_set():
            continue


def dead_letter(message: Message, group: str, dice: random.Random) -> Record | None:
    record = Record(
        message.value(),
        message.key(),
        message.headers(),
        message.topic(),
        message.partition(),
        message.offset(),
        message.timestamp()[1],
    )
    if record.header(MARKER) and dice.random() >= REPLAYS_THAT_FAIL:
        return None
    if dice.random() < RETURNS_WITHOUT_MARKER:
        record = replace(record, headers=[h for h in record.headers if h[0] != MARKER])
    return spring_dead_letter(record, dice.choice(FAILURES), group)


def run_application(scene: Scene) -> None:
    """Commits a record only once its dead letter is safe, as Spring does."""
    kafka, dice, producer = scene.hospital.kafka, scene.dice("application"), patient_producer(scene)
    settings = {"reconnect.backoff.max.ms": 500, "log_level": 0}
    with contextlib.closing(kafka.consumer(GROUP, settings)) as consumer:
        consumer.assign(
            [TopicPartition(kafka.name(t), p, 0) for t in TOPICS for p in range(PARTITIONS)]
        )
        uncommitted = False
        while not scene.over.is_set():
            for message in consumer.consume(2000, 0.2):
                if message.error():
                    continue
                uncommitted = True
                if letter := dead_letter(message, kafka.name(GROUP), dice):
                    produce(producer, f"{message.topic()}-dlt", letter)
            while producer.flush(1) and not scene.over.is_set():
                continue
            with contextlib.suppress(KafkaException):
                if uncommitted:
                    consumer.commit(asynchronous=False)
                    uncommitted = False
