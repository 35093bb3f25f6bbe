"""Here `hospital` reads the queues of `sqs`, and no Kafka."""

import contextlib
from collections.abc import Iterator

import pytest

from support import services
from support.batches import quick_rules
from support.hospital import Hospital
from support.servers.elasticmq import ElasticMQ
from support.servers.postgres import Postgres
from support.sqs import Sqs
from support.ward import Ward


@pytest.fixture
def sqs() -> Iterator[Sqs]:
    with Sqs(ElasticMQ.shared()) as sqs:
        sqs.queue("orders", "orders-dlq")
        yield sqs


@pytest.fixture
def hospital(postgres: Postgres, sqs: Sqs) -> Iterator[Hospital]:
    with (
        services.scratch_directory() as directory,
        contextlib.closing(Hospital(postgres, None, Ward(directory))) as hospital,
    ):
        sqs.connect(hospital)
        hospital.init()
        quick_rules(hospital)
        yield hospital
