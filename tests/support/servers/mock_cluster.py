"""librdkafka's mock cluster, whose brokers stop or freeze at once and cost nothing to start."""

import ctypes
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from support.records import MARKER, Record
from support.waiting import PATIENCE

LIBRARY = ctypes.CDLL("librdkafka.so.1")
LIBRARY.rd_kafka_new.restype = ctypes.c_void_p
LIBRARY.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
LIBRARY.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
LANES = (0, 1)


class MockCluster:
    """Brokers 1 and 2, which lead partitions 0 and 1 of every topic."""

    def __init__(self, *topics: str) -> None:
        self._owner = ctypes.c_void_p(LIBRARY.rd_kafka_new(0, None, None, 0))
        self._cluster = ctypes.c_void_p(LIBRARY.rd_kafka_mock_cluster_new(self._owner, len(LANES)))
        self.address = LIBRARY.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self.addresses = self.address.split(",")
        self._client = {"bootstrap.servers": self.addresses[0], "log_level": 0}
        for topic in topics:
            self._call("topic_create", topic.encode(), len(LANES), 1)
            for lane in LANES:
                self._call("partition_set_leader", topic.encode(), lane, lane + 1)

    def break_second(self, how: str) -> None:
        if how == "frozen":
            self._call("broker_set_rtt", 2, 600_000)
        else:
            self._call("broker_set_down", 2)

    def mend_second(self) -> None:
        self._call("broker_set_rtt", 2, 0)
        self._call("broker_set_down", 2)
        self._call("broker_set_up", 2)

    def produce(self, topic: str, records: list[Record]) -> None:
        producer = Producer(self._client)
        producer.list_topics(topic, PATIENCE)
        for r in records:
            producer.produce(topic, r.value, r.key, r.partition, headers=r.headers)
        assert producer.flush(PATIENCE) == 0

    def replays(self, topic: str, lane: int) -> list[bytes]:
        """The values that carry ward's marker."""
        settings = {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        values = []
        with Consumer(self._client | settings | {"enable.auto.commit": False}) as consumer:
            consumer.list_topics(topic, PATIENCE)
            consumer.assign([TopicPartition(topic, lane, OFFSET_BEGINNING)])
            while not (message := consumer.poll(PATIENCE)).error():
                if MARKER in dict(message.headers() or []):
                    values.append(message.value())
        assert message.error().code() == KafkaError._PARTITION_EOF
        return values

    def _call(self, name: str, *args: object) -> None:
        assert getattr(LIBRARY, f"rd_kafka_mock_{name}")(self._cluster, *args) == 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        LIBRARY.rd_kafka_mock_cluster_destroy(self._cluster)
        LIBRARY.rd_kafka_destroy(self._owner)
