"""The batches that a released schema stored are sent after the upgrade."""

import gzip
import re

import pytest

from support.batches import status, steer
from support.records import Record
from upgrade.reading import FIXTURES

BATCH = {"id": 3}


@pytest.mark.parametrize("state", ["pending", "approved", "sent since the dump"])
def test_a_batch_of_schema_6_is_sent_once(empty_hospital, kafka, state):
    hospital = empty_hospital
    dump = gzip.decompress((FIXTURES / "schema-6.sql.gz").read_bytes()).decode()
    prefix = re.search(r"'(t\w{6}-)orders'", dump)[1]
    hospital.connect().execute(dump.replace(prefix, kafka.prefix).encode())
    hospital.sql(
        "UPDATE ward.hospital SET code_hash = NULL,"
        " clock_offset = (SELECT max(at) FROM ward.audit) - now()"
    )
    if state != "pending":
        # With that release's own function. The dump has no grants.
        hospital.sql("GRANT USAGE ON SCHEMA ward TO approver")
        hospital.sql("SELECT ward.approve_batch(3)", login="approver")
    # The cursor is of the broker on which the dump was made, and would show this one to be another.
    hospital.sql("DELETE FROM ward.source_cursor")
    kafka.dead_letter_topic("orders")
    kafka.commit("billing", "orders")
    if state == "sent since the dump":
        name = hospital.value("SELECT id FROM ward.hospital")
        markers = {n: [("ward-replay", f"{name}:{n}:1".encode())] for n in (9, 10, 11, 12)}
        kafka.produce("orders", [Record(b"{}", b"ORD-%d" % n, h) for n, h in markers.items()])
    hospital.ward("init")

    hospital.drain()
    if state == "approved":
        # No record that was read before the upgrade is left to vouch for the brokers.
        assert "nothing shows that cluster default" in status(hospital, BATCH)["state_why"]
        steer(hospital, "resume", BATCH)
    elif state == "pending":
        assert status(hospital, BATCH)["state"] == "pending"
        steer(hospital, "approve", BATCH)
    hospital.drain()
    replays = kafka.replays("orders")
    assert [record.key for record in replays] == [b"ORD-9", b"ORD-10", b"ORD-11", b"ORD-12"]
    assert [status(hospital, BATCH)[key] for key in ("state", "sent")] == ["done", 4]
    if state != "sent since the dump":
        assert replays[0].value == b'{"id":9,"rate":1.10}'
