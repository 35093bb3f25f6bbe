"""The whole cycle on the frameworks themselves: fail, admit, replay, fail again, succeed."""

import contextlib

import pytest

from interop.writers import Connect, SpringRecoverer, SpringRetryTopics, Streams
from support.batches import ask, states, wait_until
from support.records import Record, order

pytestmark = pytest.mark.timeout(400)

WRITERS = [SpringRecoverer, SpringRetryTopics, Connect, Streams]

RULES = """
[replay]
settle = 3s
retry_settle = 3s
"""

HEADERS = [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)]


@pytest.fixture(params=WRITERS)
def writer(request, kafka, scratch):
    with contextlib.closing(request.param(kafka, scratch)) as writer:
        yield writer


def test_fail_replay_fail_again_and_succeed(hospital, kafka, writer):
    def entry_when(**wanted):
        def matching():
            entries = hospital.json("list", "state:any")
            assert len(entries) <= 1, "a return must reopen its entry, not make another"
            return next((entry for entry in entries if wanted.items() <= entry.items()), None)

        return writer.wait_until(matching, f"an entry with {wanted}")

    def replay(entry):
        hospital.ward(
            "replay", entry["id"], "--why", "try", "--canary", 0, "--yes", login="operator"
        )

    hospital.rules(RULES)
    hospital.worker()
    original = Record(order(1).value, "ORD-1", HEADERS, partition=1)
    kafka.produce("orders", [original])

    entry = entry_when(state="open", failures=1)
    assert (entry["topic"], entry["partition"], entry["offset"]) == (writer.topic, 1, 0)
    assert entry["group"] == (None if isinstance(writer, Streams) else writer.group)
    assert (entry["exception"], entry["reason"]) == ("java.net.ConnectException", "network")

    replay(entry)
    assert entry_when(state="open", failures=2)["cause"] == entry["cause"]

    writer.mend()
    replay(entry)
    writer.wait_until(lambda: writer.charged, "the order to be charged")
    entry_when(state="resolved", failures=2)
    assert writer.charged == ["ORD-1"]
    assert [(r.partition, r.content) for r in kafka.replays("orders")] == [
        (1, original.content)
    ] * 2


def test_an_unreadable_value_is_poison_and_keeps_its_bytes(hospital, kafka, writer):
    kafka.produce("orders", [Record(b"\xff\x00junk", "ORD-2", partition=1)])
    writer.wait_for_dead_letters(1)
    hospital.drain()

    (entry,) = hospital.json("list")
    assert (entry["reason"], entry["topic"], entry["partition"]) == ("poison", writer.topic, 1)
    assert hospital.ward("show", entry["id"], "--raw", "value").data == b"\xff\x00junk"


def test_a_stopped_connector_holds_the_canary(hospital, kafka, scratch):
    with contextlib.closing(Connect(kafka, scratch)) as writer:
        kafka.produce("orders", map(order, range(1, 6)))
        writer.wait_for_dead_letters(5)
    hospital.rules(RULES)
    hospital.drain()
    batch = ask(hospital, "--canary", 2)
    hospital.worker()
    row = wait_until(hospital, batch, sent=2, waiting_for=lambda why: why and writer.group in why)
    assert row["in_canary"]
    assert states(hospital) == {"sent": 2, "queued": 3}
