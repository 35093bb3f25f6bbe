"""One test's part of the shared broker, through a client that shares no code with ward."""

import contextlib
import secrets
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
    admin,
)

from support.records import MARKER, NETWORK, Failure, Record, order, spring_dead_letter
from support.servers.broker import Broker
from support.waiting import PATIENCE, wait_for

LARGEST_RECORD = 64 << 20


def _record(message: Message) -> Record:
    if message.error():
        raise KafkaException(message.error())
    return Record(
        message.value(),
        message.key(),
        message.headers() or [],
        message.topic(),
        message.partition(),
        message.offset(),
        message.timestamp()[1],
    )


def _results(futures: dict[object, Future]) -> list:
    return [future.result(PATIENCE) for future in futures.values()]


class Kafka:
    """Every topic and group gets this test's prefix. Methods take a name with or without it."""

    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.address = broker.address
        self.prefix = f"t{secrets.token_hex(3)}-"
        self.dead_letter_pattern = f"^{self.prefix}.*(dlt|DLT|dlq|DLQ)$"
        self._client = {"bootstrap.servers": self.address, "log_level": 2}
        self.admin = admin.AdminClient(self._client)
        self._producer = self._new_producer({"enable.idempotence": True})
        self._partitions: dict[str, int] = {}
        self._applications: list[Application] = []
        self._orders_made = 0

    def name(self, name: str) -> str:
        return name if self.prefix in name else self.prefix + name

    # Topics

    def topic(self, name: str, partitions: int = 1, config: dict | None = None) -> str:
        """Creates the topic, unless this test already has, and returns its whole name."""
        topic = self.name(name)
        if topic not in self._partitions:
            _results(
                self.admin.create_topics([admin.NewTopic(topic, partitions, config=config or {})])
            )
            self._wait_for_leaders(topic, partitions)
        return topic

    def add_partitions(self, name: str, total: int) -> None:
        _results(self.admin.create_partitions([admin.NewPartitions(self.name(name), total)]))
        self._wait_for_leaders(self.name(name), total)
        self._producer = self._new_producer({"enable.idempotence": True})

    def delete_topic(self, name: str) -> None:
        topic = self.name(name)
        _results(self.admin.delete_topics([topic]))
        self._partitions.pop(topic, None)
        wait_for(lambda: topic not in self.topics(), f"{topic} to go")
        # Its sequence numbers would not fit a new topic of the same name.
        self._producer = self._new_producer({"enable.idempotence": True})

    def topics(self) -> list[str]:
        """This test's topics, whoever created them."""
        return sorted(
            t for t in self.admin.list_topics(timeout=PATIENCE).topics if self.prefix in t
        )

    def end_offsets(self, name: str) -> list[int]:
        """By partition."""
        topic = self.name(name)
        count = len(self.admin.list_topics(timeout=PATIENCE).topics[topic].partitions)
        request = {TopicPartition(topic, p): admin.OffsetSpec.latest() for p in range(count)}
        futures = self.admin.list_offsets(request)
        return [futures[partition].result(PATIENCE).offset for partition in request]

    def delete_records(self, name: str, before: int, partition: int = 0) -> None:
        """What retention does."""
        _results(self.admin.delete_records([TopicPartition(self.name(name), partition, before)]))

    # Records

    def produce(self, name: str, records: Iterable[Record]) -> list[Record]:
        """Creates the topic if need be. Returns the records with their positions and times."""
        return self._send(self._producer, self.topic(name), records)

    def transaction(self, name: str, records: Iterable[Record], commit: bool) -> list[Record]:
        topic = self.topic(name)
        producer = self._new_producer({"transactional.id": self.name(secrets.token_hex(4))})
        producer.init_transactions(PATIENCE)
        producer.begin_transaction()
        sent = self._send(producer, topic, records)
        (producer.commit_transaction if commit else producer.abort_transaction)(PATIENCE)

        def marker_written() -> bool:
            ends = self.end_offsets(topic)
            last = {record.partition: record.offset for record in sent}
            return all(ends[partition] > offset + 1 for partition, offset in last.items())

        wait_for(marker_written, "the end of the transaction")
        return sent

    def read(self, name: str, isolation: str = "read_uncommitted") -> list[Record]:
        """Everything that the topic holds now, by partition and offset."""
        topic = self.name(name)
        unread = set(range(len(self.end_offsets(topic))))
        settings = {"enable.partition.eof": True, "isolation.level": isolation}
        records = []
        with contextlib.closing(self.consumer("reader", settings)) as consumer:
            # Knowing the leaders first saves the client a retry of half a second.
            consumer.list_topics(topic, PATIENCE)
            consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in unread])
            while unread:
                message = consumer.poll(PATIENCE)
                assert message is not None, f"the end of {topic} never came"
                if message.error() and message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
                else:
                    records.append(_record(message))
        return sorted(records, key=lambda record: (record.partition, record.offset))

    def replays(self, name: str) -> list[Record]:
        """The records that carry ward's marker."""
        return [record for record in self.read(name) if record.header(MARKER) is not None]

    def dead_letters(
        self,
        records: int | Iterable[Record],
        failure: Failure = NETWORK,
        topic: str = "orders",
        group: str = "billing",
    ) -> list[Record]:
        """Plays a Spring consumer that fails on these records, or on so many new orders.

        They go to `topic`, their dead letters go to `topic`-dlt, and the group commits past them.
        Returns the originals.
        """
        if isinstance(records, int):
            first, self._orders_made = self._orders_made + 1, self._orders_made + records
            records = map(order, range(first, self._orders_made + 1))
        originals = self.produce(topic, records)
        letters = [spring_dead_letter(record, failure, self.name(group)) for record in originals]
        self.produce(self.dead_letter_topic(topic), letters)
        if not any(app.is_running and app.group == self.name(group) for app in self._applications):
            self.commit(group, topic)
        return originals

    def dead_letter_topic(self, name: str) -> str:
        """Creates the topic and its -dlt twin, which has as many partitions."""
        topic = self.topic(name)
        return self.topic(f"{topic}-dlt", self._partitions[topic])

    # Groups

    def commit(self, group: str, name: str, offsets: list[int] | None = None) -> None:
        """Sets the offsets of a group that has no members: by partition, or else to the end."""
        offsets = self.end_offsets(name) if offsets is None else offsets
        partitions = [TopicPartition(self.name(name), *position) for position in enumerate(offsets)]
        request = ConsumerGroupTopicPartitions(self.name(group), partitions)
        errors = []

        def is_committed() -> bool:
            (result,) = _results(self.admin.alter_consumer_group_offsets([request]))
            errors[:] = [p.error for p in result.topic_partitions if p.error]
            return not errors

        # A new broker refuses until its group coordinator has loaded.
        wait_for(is_committed, lambda: f"a commit without {errors}")

    def committed(self, group: str, name: str) -> dict[int, int]:
        request = ConsumerGroupTopicPartitions(self.name(group))
        (result,) = _results(self.admin.list_consumer_group_offsets([request]))
        return {
            p.partition: p.offset for p in result.topic_partitions if p.topic == self.name(name)
        }

    def consumer(self, group: str, settings: dict | None = None) -> Consumer:
        """The caller closes it."""
        defaults = {
            "group.id": self.name(group),
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 100,
        }
        return Consumer(self._client | defaults | (settings or {}))

    def application(
        self,
        topic: str = "orders",
        group: str = "billing",
        failure: "Failure | Callable[[Record], Failure | None] | None" = None,
    ) -> "Application":
        self._applications.append(Application(self, topic, group, failure))
        return self._applications[-1]

    def allow(self, resource: str, name: str, *operations: str, user: str = "limited") -> None:
        """Grants operations such as "read" on each "topic" or "group" whose name starts so."""
        bindings = [
            admin.AclBinding(resource, name, "prefixed", f"User:{user}", "*", operation, "allow")
            for operation in operations
        ]
        _results(self.admin.create_acls(bindings))

    def close(self) -> None:
        for application in self._applications:
            application.stop()
        if topics := self.topics():
            _results(self.admin.delete_topics(topics))

    def _new_producer(self, settings: dict) -> Producer:
        defaults = {
            "partitioner": "murmur2_random",
            "message.max.bytes": LARGEST_RECORD,
            "batch.size": 500_000,
            "queue.buffering.max.messages": 0,
            "retry.backoff.ms": 10,
        }
        return Producer(self._client | defaults | settings)

    def _send(self, producer: Producer, topic: str, records: Iterable[Record]) -> list[Record]:
        records = list(records)
        reports: dict[int, Message] = {}
        # Otherwise the producer learns of a new topic only at its next scan, up to 1 s later.
        producer.list_topics(topic, PATIENCE)
        for index, record in enumerate(records):
            producer.produce(
                topic,
                record.value,
                record.key,
                partition=-1 if record.partition is None else record.partition,
                timestamp=record.timestamp or 0,
                headers=record.headers,
                on_delivery=lambda _, message, index=index: reports.update({index: message}),
            )
        producer.flush(PATIENCE)
        wait_for(lambda: len(reports) == len(records), f"{topic} to take the records")
        return [
            replace(_record(reports[index]), value=sent.value, key=sent.key, headers=sent.headers)
            for index, sent in enumerate(records)
        ]

    def _wait_for_leaders(self, topic: str, partitions: int) -> None:
        def led() -> bool:
            with contextlib.suppress(KeyError, KafkaException):
                return len(self.end_offsets(topic)) == partitions
            return False

        wait_for(led, f"the partitions of {topic}")
        self._partitions[topic] = partitions


class Application:
    """A consumer in the background, which dead-letters as Spring does and commits as it goes.

    Set `failure` at any time: None, a Failure, or a function from a record to either.
    `received` lists what it has finished with, and `succeeded` the part that did not fail.
    """

    def __init__(
        self,
        kafka: Kafka,
        topic: str,
        group: str,
        failure: Failure | Callable[[Record], Failure | None] | None,
    ) -> None:
        self.failure = failure
        self.group = kafka.name(group)
        self.received: list[Record] = []
        self.succeeded: list[Record] = []
        self.is_running = True
        self._kafka = kafka
        self._dead_letter_topic = kafka.dead_letter_topic(topic)
        self._consumer = kafka.consumer(group)
        self._consumer.subscribe([kafka.name(topic)])
        self._thread = ThreadPoolExecutor(1)
        self._outcome = self._thread.submit(self._run)

    def stop(self) -> None:
        """Leaves the group. Raises whatever went wrong in the background."""
        self.is_running = False
        self._thread.shutdown()
        self._outcome.result()

    def _run(self) -> None:
        with contextlib.closing(self._consumer):
            while self.is_running:
                if messages := self._consumer.consume(500, 0.05):
                    self._handle([_record(message) for message in messages])

    def _handle(self, records: list[Record]) -> None:
        decide = self.failure
        outcomes = [(r, decide(r) if callable(decide) else decide) for r in records]
        if letters := [spring_dead_letter(r, f, self.group) for r, f in outcomes if f]:
            self._kafka.produce(self._dead_letter_topic, letters)
        self._consumer.commit(asynchronous=False)
        self.succeeded += [record for record, failure in outcomes if not failure]
        self.received += records
