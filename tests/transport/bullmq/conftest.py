"""A Redis and an application for each process of the test run, emptied for each test."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import pytest

from support.batches import quick_rules
from support.bullmq import BullMQ
from support.hospital import Hospital
from support.servers.redis import Redis
from support.services import scratch_directory


@pytest.fixture(scope="session")
def redis() -> Iterator[Redis]:
    with scratch_directory() as directory, Redis(directory) as server:
        yield server


@pytest.fixture(scope="session")
def application_of(redis: Redis) -> Iterator[Callable[[int], BullMQ]]:
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda n: stack.enter_context(contextlib.closing(BullMQ(redis, n))))


@pytest.fixture
def app(request: pytest.FixtureRequest, application_of: Callable) -> Iterator[BullMQ]:
    """BullMQ 6, unless the test is parametrised with another version."""
    application = application_of(getattr(request, "param", 6))
    yield application
    application.reset()


@pytest.fixture
def hospital(hospital: Hospital, redis: Redis) -> Hospital:
    hospital.env = {}
    hospital.config(f"[bullmq shop]\nurl = {redis.url}\n")
    quick_rules(hospital)
    return hospital
