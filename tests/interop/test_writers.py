"""The dead letters that support/records.py builds have the headers that the frameworks write."""

import contextlib
from dataclasses import replace

import pytest

from interop.writers import Connect, SpringRecoverer
from support.records import NETWORK, connect_dead_letter, order, spring_dead_letter


def without_exception_text(record):
    return [(name, None if "exception" in name else value) for name, value in record.headers]


@pytest.mark.parametrize(
    "program, build", [(SpringRecoverer, spring_dead_letter), (Connect, connect_dead_letter)]
)
def test_a_built_dead_letter_is_like_the_real_one(kafka, scratch, program, build):
    with contextlib.closing(program(kafka, scratch)) as writer:
        (original,) = kafka.produce("orders", [replace(order(1), partition=1)])
        writer.wait_for_dead_letters(1)

    (real,) = kafka.read("orders-dlt")
    built = build(original, NETWORK, kafka.name("billing"))
    assert (built.key, built.value) == (real.key, real.value)
    assert without_exception_text(built) == without_exception_text(real)
