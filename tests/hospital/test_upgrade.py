"""What each released schema version stored still opens whole, and still works."""

import gzip
import json

import pytest

from support.waiting import wait_for
from upgrade.reading import FIXTURES, read_whole


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*.sql.gz")), ids=lambda path: path.name)
def test_a_stored_hospital_migrates_and_reads_whole(empty_hospital, kafka, dump):
    hospital = empty_hospital
    hospital.connect().execute(gzip.decompress(dump.read_bytes()))
    # The dump has no grants, so the views and functions must be remade even if they are equal.
    hospital.sql(
        "UPDATE ward.hospital SET code_hash = NULL,"
        " clock_offset = (SELECT max(at) FROM ward.audit) - now()"
    )
    hospital.ward("init")

    expected = json.loads(dump.with_suffix("").with_suffix(".json").read_text())
    assert read_whole(hospital, expected) == expected
    assert len({entry["state"] for entry in expected["list state:any"]}) == 7
    assert hospital.json("audit", "verify")[0]["intact"]
    flows = "SELECT sum(arrived), sum(resolved) AS closed FROM ward.route_flows WHERE route_id {} 0"
    assert hospital.sql(flows.format(">")) == hospital.sql(flows.format("="))
    assert "looking into it" in hospital.ward("history", "state:any").stdout
    assert "all yours" in hospital.ward("handoff", "show", 1).stdout
    stored = hospital.value("SELECT report FROM ward.handoff WHERE audit_id IS NOT NULL")
    (received,) = hospital.json("handoff", login="operator2")
    assert {name: received["report"][name] for name in stored} == stored

    hospital.ward("database", "moved", "--why", "nothing was lost", "--yes")
    # These brokers stand in for those on which the dump was made.
    brokers = kafka.admin.list_topics(timeout=10).cluster_id
    hospital.sql("UPDATE ward.cluster SET identity = %s WHERE identity IS NOT NULL", [brokers])

    target = kafka.topic("again")
    words = ["replay", 1, "--to", target, "--why", "after the upgrade", "--yes"]
    (batch,) = hospital.json(*words, login="operator")
    hospital.drain(status=None)
    hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")
    hospital.worker()
    (sent,) = wait_for(lambda: kafka.replays(target))
    headers = (("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None))
    assert sent.content == (b"K\x1b", b"\x00\xff", headers)
