"""That a call may have taken effect is a fact of the entry, whatever its cause says."""

import gzip
import json

import pytest

from support.batches import ask, checks
from support.records import NETWORK, TIMEOUT
from upgrade.reading import FIXTURES

HIDDEN = (
    "java.net.ConnectException: Connection refused\n\tat shop.Pay.charge(Pay.java:1)\n"
    "\tSuppressed: java.net.SocketTimeoutException: Read timed out\n"
)


def report(hospital, *reports):
    lines = (json.dumps({"route": "pay", "payload": "{}"} | r) + "\n" for r in reports)
    hospital.ward("admit", stdin="".join(lines), login="reporter")
    hospital.drain(env={"WARD_BROKERS": None, "WARD_TOPICS": None})


def unknown(hospital):
    return sorted(entry["key"] for entry in hospital.json("list", "is:effect-unknown"))


def left_out(hospital, included=()):
    rows = hospital.sql(
        "SELECT entries FROM ward.preview_replay(ARRAY(SELECT id FROM ward.entries), 'again', %s)"
        " WHERE name = 'timeout' AND verdict = 'out'",
        [list(included)],
    )
    return sum(row["entries"] for row in rows)


def test_no_reason_lifts_it(hospital, kafka):
    kafka.dead_letters(5, TIMEOUT)
    kafka.dead_letters(2, NETWORK)
    hospital.drain()
    (entry, *_) = hospital.json("list", "reason:timeout")
    hospital.ward("classify", f"cause:{entry['cause']}", "--reason", "outage", "--yes")
    assert (left_out(hospital), left_out(hospital, ["timeout"])) == (5, 0)
    assert "may have taken effect" in hospital.ward("show", entry["id"]).stdout
    hospital.rules("[route all]\nmatch = *\nverify_hook = ledger")
    assert left_out(hospital) == 0


def test_it_outlasts_overflow_rules_and_later_failures(hospital):
    hospital.rules("[causes]\nper_route = 1\n[reason all]\nexception = *\nreason = outage")
    refused = {"exception": "java.net.ConnectException", "message": "Connection refused"}
    late = {"exception": "java.net.SocketTimeoutException", "message": "Read timed out"}
    report(
        hospital,
        refused | {"key": "refused"},
        refused | {"key": "chain", "trace": HIDDEN},
        refused | {"key": "history", "history": [{"error": "socket hang up"}]},
        refused | {"key": "second"},
        late | {"key": "second"},
        late | {"key": "first"},
        late | {"key": "overflow"},
        {"key": "pool", "exception": "httpx.PoolTimeout"},
    )
    report(hospital, refused | {"key": "first"})
    assert unknown(hospital) == ["chain", "first", "history", "overflow", "second"]
    assert left_out(hospital) == 5
    assert hospital.json("list", "reason:timeout") == []


def test_a_table_s_rows_have_it_too(hospital):
    hospital.env = {}
    hospital.config(
        "[table jobs]\nquery = SELECT id, '2026-01-01Z'::timestamptz AS failed_at, message"
        " FROM (VALUES (1, 'socket hang up'), (2, 'connection refused')) dead (id, message)\n"
    )
    hospital.drain()
    assert unknown(hospital) == ["1"]


def test_a_failure_after_the_plan_takes_its_entry_out(hospital, kafka):
    refused = {"exception": "java.net.ConnectException", "message": "Connection refused"}
    report(hospital, refused | {"key": "a"}, refused | {"key": "b"})
    batch = ask(hospital, "--to", kafka.topic("again"))
    report(hospital, {"key": "b", "exception": "httpx.ReadTimeout"})
    hospital.drain(status=None)
    assert checks(hospital, batch)["timeout"]["verdict"] == "out"
    assert [entry["key"] for entry in hospital.json("list", "state:queued")] == ["a"]


@pytest.mark.parametrize("evidence", ["reason", "classify", "chain"])
def test_an_upgrade_finds_it_in_what_is_stored(empty_hospital, evidence):
    hospital = empty_hospital
    hospital.connect().execute(gzip.decompress((FIXTURES / "schema-6.sql.gz").read_bytes()))
    hospital.sql("SET search_path = ward; UPDATE cause SET reason = 'network'")
    hospital.sql("UPDATE failure SET message = 'no'; UPDATE cause SET exception = 'No'")
    # Two headers, as core/packing.c stores them.
    names = b"\x01\x12ward-failure-route\x01\x12ward-failure-trace"
    trace = (HIDDEN if evidence == "chain" else "no").encode()
    own = b"\x03pay" + bytes([len(trace) & 127 | 128, len(trace) >> 7]) + trace
    hospital.sql("INSERT INTO frames VALUES ('x', %s, now())", [names])
    hospital.sql("UPDATE failure SET frames = NULL")
    hospital.sql("UPDATE failure SET frames = 'x', headers = %s WHERE entry_id = 1", [own])
    cause = hospital.value("SELECT cause_id FROM entry WHERE id = 1")
    if evidence == "reason":
        hospital.sql("UPDATE cause SET reason = 'timeout' WHERE id = %s", [cause])
    elif evidence == "classify":
        detail = json.dumps({"causes": [cause], "from": "timeout"})
        hospital.sql("SELECT write_audit('classify', NULL, %s::jsonb)", [detail])
    alike = hospital.sql("SELECT DISTINCT entry_id FROM failure WHERE cause_id = %s", [cause])
    hospital.ward("init")
    found = {entry["id"] for entry in hospital.json("list", "state:any", "is:effect-unknown")}
    assert found == ({1} if evidence == "chain" else {row["entry_id"] for row in alike})
