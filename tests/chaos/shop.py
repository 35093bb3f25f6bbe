"""Numbered orders, and the application that fails every one of them and some of their replays."""

import base64
import contextlib
import functools
import json
import random
from dataclasses import replace

from confluent_kafka import KafkaException, Message, Producer, TopicPartition

from chaos import orders
from chaos.scene import GROUP, PARTITIONS, Scene
from support.records import MARKER, Failure, Record, spring_dead_letter

BINARY_ORDERS = 0.3
FAILED_TWICE = 0.03  # as after a rebalance; the second letter goes to another partition
RETURNS_WITHOUT_MARKER = 0.2


def order(scene: Scene, number: int) -> Record:
    dice, topics = scene.dice(f"order {number}"), scene.topics
    customer = number // scene.orders_per_key
    headers = [("number", str(number)), ("tag", dice.randbytes(4)), ("tag", b""), ("tag", None)]
    binary = b"%d:" % number + dice.randbytes(dice.randrange(300))
    return Record(
        binary if dice.random() < BINARY_ORDERS else orders.body(number, dice),
        f"customer-{customer}",
        headers[: dice.randint(1, len(headers))],
        topics[customer % len(topics)],
        customer // len(topics) % PARTITIONS,
    )


@functools.cache
def patient_producer(address: str, actor: str) -> Producer:
    """Waits out a dead broker."""
    return Producer(
        {
            "bootstrap.servers": address,
            "client.id": actor,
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


def flush(scene: Scene, producer: Producer) -> None:
    while producer.flush(1) and not scene.over.is_set():
        continue


def place(scene: Scene, count: int) -> None:
    kafka = scene.hospital.kafka
    producer = patient_producer(kafka.address, "orders")
    for number in range(scene.placed, scene.placed + count):
        record = order(scene, number)
        produce(producer, kafka.name(record.topic), record)
    scene.placed += count
    flush(scene, producer)


def envelope(record: Record, failure: Failure, group: str) -> Record:
    fields = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "group": group,
        "error": failure.about(record).message,
        "payload": base64.b64encode(record.value).decode(),
        "draft": base64.b64encode(b"not to be sent").decode(),
    }
    return replace(record, value=json.dumps(fields))


def dead_letter(scene: Scene, message: Message, dice: random.Random) -> Record | None:
    record = Record(
        message.value(),
        message.key(),
        message.headers(),
        message.topic(),
        message.partition(),
        message.offset(),
        message.timestamp()[1],
    )
    if not orders.fails(record.value, (record.header(MARKER) or b"").decode(), dice):
        return None
    if dice.random() < RETURNS_WITHOUT_MARKER:
        record = replace(record, headers=[h for h in record.headers if h[0] != MARKER])
    write = envelope if scene.envelopes else spring_dead_letter
    failure = orders.failure(int(record.header("number")), dice)
    return write(record, failure, scene.hospital.kafka.name(GROUP))


def run_application(scene: Scene) -> None:
    """Commits a record only once its dead letter is safe, as Spring does."""
    kafka, dice = scene.hospital.kafka, scene.dice("application")
    producer = patient_producer(kafka.address, "application")
    settings = {"reconnect.backoff.max.ms": 500, "log_level": 0}
    with contextlib.closing(kafka.consumer(GROUP, settings)) as consumer:
        consumer.assign(
            [TopicPartition(kafka.name(t), p, 0) for t in scene.topics for p in range(PARTITIONS)]
        )
        uncommitted = False
        while not scene.over.is_set():
            messages = consumer.consume(2000, 0.2)
            scene.consuming.wait()
            for message in messages:
                if message.error():
                    continue
                uncommitted = True
                if letter := dead_letter(scene, message, dice):
                    produce(producer, f"{message.topic()}-dlt", letter)
                    if MARKER not in dict(message.headers()) and dice.random() < FAILED_TWICE:
                        twin = replace(letter, partition=(letter.partition + 1) % PARTITIONS)
                        produce(producer, f"{message.topic()}-dlt", twin)
            flush(scene, producer)
            with contextlib.suppress(KafkaException):
                if uncommitted:
                    consumer.commit(asynchronous=False)
                    uncommitted = False
