"""Retention, erasure, and the audit's chain, which must outlast both."""

import base64
import gzip
import hashlib
import json
import signal

import psycopg
import pytest

from support import seed
from support.processes import is_stopped
from support.waiting import wait_for


@pytest.fixture
def closed(hospital, kafka):
    """orders: 1 and 2 are closed, 3 is open. invoices: 4 is closed."""
    hospital.originals = kafka.dead_letters(3)
    hospital.drain()
    kafka.dead_letters(1, topic="invoices")
    hospital.drain()
    hospital.ward("resolve", "id:1,2,4", "--why", "paid by hand", "--yes")
    return hospital


def advance(hospital, offset):
    hospital.sql("UPDATE ward.hospital SET clock_offset = %s::interval", [offset])


def ids(hospital, view, column="entry_id"):
    return sorted(row[column] for row in hospital.sql(f"SELECT {column} FROM ward.{view}"))


def assert_intact(hospital):
    (verdict,) = hospital.json("audit", "verify", login="viewer")
    assert (verdict["intact"], verdict["unchained"]) == (True, 0)
    assert verdict["chained"] == hospital.value("SELECT count(*) FROM ward.audits")


def test_by_default_payloads_go_after_30_days_and_the_story_stays(closed):
    for offset, kept in [("29 days", [1, 2, 3, 4]), ("31 days", [3])]:
        advance(closed, offset)
        closed.drain()
        assert ids(closed, "payloads") == kept
    history = closed.ward("history", "key:ORD-1").stdout
    assert "paid by hand" in history
    assert hashlib.sha256(closed.originals[0].value).hexdigest() in history
    assert closed.ward("show", 3, "--raw", "value").data == closed.originals[2].value
    assert_intact(closed)


def test_routes_differ_and_past_rates_stay_right(closed):
    flows = "SELECT sum(arrived) AS a, sum(resolved) AS r FROM ward.flows WHERE grain = 'hour'"
    before = closed.sql(flows)
    closed.rules("[retention]\nkeep_payload = 0\n[route a]\nmatch = *orders/*\nkeep_entry = 9d\n")
    closed.drain()
    assert ids(closed, "payloads") == [3]
    advance(closed, "10 days")
    closed.drain()
    assert ids(closed, "entries", "id") == ids(closed, "failures") == [3, 4]
    assert closed.sql(flows) == before
    assert closed.value("SELECT sum(entries) FROM ward.tallies") == 2
    assert_intact(closed)


def test_nothing_goes_before_its_archive_is_on_disk(closed, tmp_path):
    closed.rules("[retention]\nkeep_entry = 1d\narchive = yes\n")
    advance(closed, "2 days")
    assert "archive_dir" in closed.drain(status=1).stderr
    closed.config(f"[ward]\narchive_dir = {tmp_path}\n")
    closed.drain(env={"WARD_FAULT": "before-expire:kill"}, status=-9)
    assert ids(closed, "payloads") == [1, 2, 3, 4]

    (archive,) = tmp_path.glob("*.jsonl.gz")
    assert archive.stat().st_mode & 0o777 == 0o600
    first, *others = map(json.loads, gzip.decompress(archive.read_bytes()).splitlines())
    assert [entry["id"] for entry in others] == [2, 4]
    record = first["failures"][0]["record"]
    assert base64.b64decode(record["value"]) == closed.originals[0].value
    assert "kafka_dlt-exception-stacktrace" in [header["name"] for header in record["headers"]]
    assert [action["why"] for action in first["story"]] == ["paid by hand"]
    closed.drain()
    assert ids(closed, "entries", "id") == [3]


def test_the_slower_of_two_workers_stands_back_from_the_archive(closed, tmp_path):
    closed.rules("[retention]\nkeep_entry = 1d\narchive = yes\n")
    closed.config(f"[ward]\narchive_dir = {tmp_path}\n")
    advance(closed, "2 days")
    slower = closed.worker(env={"WARD_FAULT": "before-expire:stop"})
    wait_for(lambda: is_stopped(slower.process.pid))
    closed.worker()
    wait_for(lambda: ids(closed, "entries", "id") == [3])
    slower.process.send_signal(signal.SIGCONT)
    slower.wait_for_log("archiving is left to other workers")


def test_many_go_in_bounded_steps_and_the_audit_keeps_their_routes(hospital):
    hospital.rules("[approval]\nthreshold = 100000\n[retention]\nkeep_entry = 40d\n")
    for route, count in [("orders/billing", 5200), ("invoices/ledger", 3)]:
        cause = seed.cause(hospital, route, "no answer")
        seed.act(hospital, "resolve", seed.entries(hospital, cause, [60] * count), "paid by hand")
    for offset, action, left in [("31 days", "drop-payload", 5203), ("41 days", "delete", 0)]:
        advance(hospital, offset)
        hospital.drain()
        steps = hospital.sql("SELECT entries FROM ward.audits WHERE action = %s", [action])
        assert sorted(step["entries"] for step in steps) == [203, 5000]
        told = "SELECT count(*) FROM ward.entries WHERE dropped = 1 AND cardinality(story) = 2"
        assert hospital.value(told) == hospital.value("SELECT count(*) FROM ward.entries") == left
    shares = """SELECT sum(t.entries) FROM ward.audit_routes t JOIN ward.audits a ON a.id = audit_id
                WHERE a.action = 'delete' GROUP BY route_id ORDER BY 1"""
    assert [row["sum"] for row in hospital.sql(shares)] == [3, 5200]
    assert_intact(hospital)


def test_a_worker_cannot_remove_anything_early(closed):
    assert closed.value("SELECT ward.expire('{1,3}', NULL, true, 'x')", login="worker") == 0
    assert closed.value("SELECT ward.expire('{1,3}', NULL, false, 'x')", login="worker") == 0


def test_erasure_leaves_no_trace_of_the_key_or_payload(closed):
    closed.ward("erase", "key:ORD-1", "--why", "request 7", "--yes", login="approver", status=1)
    closed.ward("erase", "key:ORD-1,ORD-3", "--why", "request 7", "--yes")
    closed.drain()
    assert ids(closed, "payloads") == [2, 4]
    tables = closed.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'ward'")
    stored = str([closed.sql(f"SELECT * FROM ward.{table['tablename']}") for table in tables])
    assert "ORD-2" in stored
    assert not [text for text in ("ORD-1", "ORD-3", '"id":1,', '"id":3,') if text in stored]
    assert [row["id"] for row in closed.json("list")] == [3]
    assert_intact(closed)


@pytest.mark.parametrize(
    ("tampering", "verdict"),
    [
        ("UPDATE ward.audit SET why = 'other' WHERE id = {id}", "record {id} was altered"),
        ("UPDATE ward.audit_entry SET ids = '{{3}}' WHERE audit_id = {id}", "{id} was altered"),
        ("DELETE FROM ward.audit WHERE id = {id}", "record {id} is missing"),
        ("DELETE FROM ward.audit_link WHERE audit_id = {id}", "record {id} is outside the chain"),
        (
            "DELETE FROM ward.audit_link WHERE audit_id = {id};"
            "DELETE FROM ward.audit WHERE id = {id}",
            "follows a record that was removed",
        ),
        (
            "DELETE FROM ward.audit_link WHERE audit_id > {id};"
            "DELETE FROM ward.audit WHERE id > {id}",
            "cut short",
        ),
    ],
)
def test_verify_names_the_first_record_that_was_tampered_with(closed, tampering, verdict):
    record = closed.value("SELECT id FROM ward.audits WHERE action = 'resolve'")
    closed.ward("note", 3, "--text", "later", "--yes")
    assert closed.json("audit", "verify")[0]["unchained"] == 2
    closed.drain()
    head = closed.json("audit", "verify")[0]["head"]
    with pytest.raises(psycopg.Error, match="append-only"):
        closed.sql(tampering.format(id=record))

    closed.sql("SET session_replication_role = replica", login="postgres")
    closed.sql(tampering.format(id=record), login="postgres")
    result = closed.ward("audit", "verify", "--head", head[:12], status=1)
    assert verdict.format(id=record) in result.stderr
