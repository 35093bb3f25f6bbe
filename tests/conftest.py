"""The fixtures. README.md beside this file shows how to use them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import services
from support.elsewhere import Elsewhere
from support.hospital import Hospital
from support.kafka import Kafka
from support.rabbitmq import Rabbit, virtual_host
from support.servers.broker import Broker
from support.servers.postgres import Postgres
from support.ward import Ward


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Runs before xdist starts its workers, which inherit the variable and share the servers."""
    if services.VARIABLE in os.environ or session.config.option.collectonly:
        return
    stack = contextlib.ExitStack()
    session.config.add_cleanup(stack.close)
    os.environ[services.VARIABLE] = str(stack.enter_context(services.running_servers()))


@pytest.fixture(scope="session")
def postgres() -> Postgres:
    """Shared by all tests: one that stops a server starts its own, in `scratch`."""
    return Postgres(Path(os.environ[services.VARIABLE], "postgres"))


@pytest.fixture(scope="session")
def broker() -> Broker:
    return Broker(Path(os.environ[services.VARIABLE], "kafka"))


@pytest.fixture
def scratch() -> Iterator[Path]:
    with services.scratch_directory() as directory:
        yield directory


@pytest.fixture
def kafka(broker: Broker) -> Iterator[Kafka]:
    with contextlib.closing(Kafka(broker)) as kafka:
        yield kafka


@pytest.fixture
def elsewhere(kafka: Kafka) -> Iterator[Elsewhere]:
    with Elsewhere(kafka) as elsewhere:
        yield elsewhere


@pytest.fixture
def rabbit(request: pytest.FixtureRequest) -> Iterator[Rabbit]:
    """On RabbitMQ 4, unless a test gives another major version as an indirect parameter."""
    with virtual_host(getattr(request, "param", 4)) as rabbit:
        yield rabbit


@pytest.fixture
def ward() -> Iterator[Ward]:
    with services.scratch_directory() as directory, contextlib.closing(Ward(directory)) as ward:
        yield ward


@pytest.fixture
def ordinary_ward() -> Iterator[Ward]:
    with (
        services.scratch_directory() as directory,
        contextlib.closing(Ward(directory, ordinary=True)) as ward,
    ):
        yield ward


@pytest.fixture
def empty_hospital(postgres: Postgres, kafka: Kafka) -> Iterator[Hospital]:
    """Before `ward init`."""
    with (
        services.scratch_directory() as directory,
        contextlib.closing(Hospital(postgres, kafka, Ward(directory))) as hospital,
    ):
        yield hospital


@pytest.fixture
def hospital(empty_hospital: Hospital) -> Hospital:
    empty_hospital.init()
    return empty_hospital
