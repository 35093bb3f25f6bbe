"""An Apache Kafka cluster of several brokers, each of which can be killed or frozen."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from support.servers.broker import Broker, new_cluster_id


class Node(Broker):
    def __init__(self, directory: Path, number: int, cluster_id: str) -> None:
        super().__init__(directory)
        self.number = number
        self._cluster_id = cluster_id

    def join(self, controllers: list["Node"], settings: dict[str, object]) -> None:
        voters = (f"{node.number}@{node.address_for('CONTROLLER')}" for node in controllers)
        self._extra_settings = {
            "node.id": self.number,
            "controller.quorum.voters": ",".join(voters),
            **settings,
        }
        if self not in controllers:
            listener = f"PLAINTEXT://{self.address}"
            self._extra_settings |= {
                "process.roles": "broker",
                "listeners": listener,
                "advertised.listeners": listener,
            }

    def advertise(self, address: str) -> None:
        """From its next start, it tells clients to find it there."""
        listeners = self._settings()["advertised.listeners"]
        self._extra_settings["advertised.listeners"] = listeners.replace(self.address, address)


class Cluster:
    """`Kafka(cluster)` works as with one broker. `nodes` is by broker id, from 1.

    Three nodes outlive the loss of any one. Of two, the first is the only controller and must stay.
    A new topic has `replicas` copies; with one, a partition has no leader while its broker is down.
    """

    def __init__(
        self,
        directory: Path,
        size: int = 3,
        replicas: int = 3,
        settings: dict[str, object] | None = None,
    ) -> None:
        cluster_id = new_cluster_id()
        self.nodes = {n: Node(directory / str(n), n, cluster_id) for n in range(1, size + 1)}
        nodes = list(self.nodes.values())
        self.address = ",".join(node.address for node in nodes)
        shared = {
            "default.replication.factor": replicas,
            "offsets.topic.replication.factor": replicas,
            "min.insync.replicas": replicas // 2 + 1,
            **(settings or {}),
        }
        for node in nodes:
            node.join(nodes if size >= 3 else nodes[:1], shared)

    def launch(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.launch, self.nodes.values()))

    def wait_until_ready(self) -> None:
        for node in self.nodes.values():
            node.wait_until_ready()

    def kill(self) -> None:
        for node in self.nodes.values():
            node.kill()

    def __enter__(self) -> Self:
        try:
            self.launch()
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
