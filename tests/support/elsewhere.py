"""A second cluster that costs no broker, and an address that can be moved between clusters."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterable
from typing import Self

from confluent_kafka import Producer, TopicPartition

from support.kafka import Kafka
from support.records import NETWORK, Failure, Record, order, spring_dead_letter
from support.servers.server import HOST
from support.waiting import PATIENCE


class Elsewhere(Kafka):
    """librdkafka's mock cluster, with an id of its own and the topic names of `twin`.

    It can produce and read. It answers no admin request, and each topic has four partitions.
    """

    def __init__(self, twin: Kafka) -> None:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 2})
        metadata = self._host.list_topics(timeout=PATIENCE)
        (broker,) = metadata.brokers.values()
        self.id = metadata.cluster_id
        self.address = f"{broker.host}:{broker.port}"
        self.prefix = twin.prefix
        self.dead_letter_pattern = twin.dead_letter_pattern
        self._client = {"bootstrap.servers": self.address, "log_level": 2}
        self._producer = self._new_producer({})
        self._orders_made = 9000

    def topic(self, name: str, partitions: int = 4, config: dict | None = None) -> str:
        assert (partitions, config) == (4, None)
        self._host.list_topics(self.name(name), PATIENCE)
        return self.name(name)

    def topics(self) -> list[str]:
        return sorted(self._host.list_topics(timeout=PATIENCE).topics)

    def end_offsets(self, name: str) -> list[int]:
        with contextlib.closing(self.consumer("ends", {})) as consumer:
            lanes = (TopicPartition(self.name(name), lane) for lane in range(4))
            return [consumer.get_watermark_offsets(lane, PATIENCE)[1] for lane in lanes]

    def dead_letters(
        self,
        records: int | Iterable[Record],
        failure: Failure = NETWORK,
        topic: str = "orders",
        group: str = "billing",
    ) -> list[Record]:
        """As Kafka's, but new orders are numbered from 9001, and the group commits nothing."""
        if isinstance(records, int):
            first, self._orders_made = self._orders_made + 1, self._orders_made + records
            records = map(order, range(first, self._orders_made + 1))
        originals = self.produce(topic, records)
        letters = [spring_dead_letter(record, failure, self.name(group)) for record in originals]
        self.produce(f"{topic}-dlt", letters)
        return originals

    def close(self) -> None:
        del self._producer, self._host

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class MovableAddress:
    """Stands for a broker's DNS name. The broker behind it seems to advertise this address."""

    def __init__(self, behind: str) -> None:
        self._listener = socket.create_server((HOST, 0))
        self._port = self._listener.getsockname()[1]
        self.address = f"{HOST}:{self._port}"
        self._lock = threading.Lock()
        self._open: list[socket.socket] = []
        self.move(behind)
        threading.Thread(target=self._accept, daemon=True).start()

    def move(self, behind: str) -> None:
        """Also ends every connection."""
        with self._lock:
            self._behind = int(behind.rpartition(":")[2])
            self._end(*self._open)
            self._open = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._end(self._listener, *self._open)

    @staticmethod
    def _end(*sockets: socket.socket) -> None:
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    broker = socket.create_connection((HOST, self._behind))
                    self._open += [client, broker]
                    for ends in ((client, broker, self._behind), (broker, client, self._behind)):
                        threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket, port: int) -> None:
        real, shown = (HOST.encode() + struct.pack(">i", each) for each in (port, self._port))
        with contextlib.suppress(OSError):
            while len(size := source.recv(4, socket.MSG_WAITALL)) == 4:
                body = source.recv(int.from_bytes(size), socket.MSG_WAITALL)
                sink.sendall(size + body.replace(real, shown))
        self._end(source, sink)
