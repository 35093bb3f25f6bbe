"""A setting's servers. Each starts when it is first asked for."""

import contextlib
from functools import cached_property
from pathlib import Path

from support.servers.broker import Broker
from support.servers.cluster import Cluster
from support.servers.postgres import Postgres

CLUSTER = {
    "broker.session.timeout.ms": 3000,  # then a dead broker's partitions get new leaders
    "auto.leader.rebalance.enable": "false",
}


def shared_broker(campaign_directory: Path) -> Broker:
    return Broker(campaign_directory / "kafka")


class Servers(contextlib.ExitStack):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory

    @cached_property
    def postgres(self) -> Postgres:
        return self.enter_context(Postgres(self.directory / "postgres", durable=True))

    @cached_property
    def shared_broker(self) -> Broker:
        """The campaign runs it for the settings that do it no harm."""
        return shared_broker(self.directory.parent)

    @cached_property
    def own_broker(self) -> Broker:
        return self.enter_context(Broker(self.directory / "kafka"))

    @cached_property
    def cluster(self) -> Cluster:
        return self.enter_context(Cluster(self.directory / "cluster", settings=CLUSTER))
