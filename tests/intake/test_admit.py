"""Direct admission: ward.admit() and `ward admit`."""

import json
import signal

import psycopg
import pytest

from support.shop import example
from support.waiting import wait_for

TRACE = """Traceback (most recent call last):
  File "/app/sync.py", line 12, in push
    raise ValueError(f"customer {id} has no email")
ValueError: customer 17 has no email
"""


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


def admit(hospital, *reports, **options):
    text = "".join(json.dumps(report) + "\n" for report in reports)
    return hospital.ward("admit", stdin=text, login="reporter", **options)


def values(hospital):
    return [r["value"] for r in hospital.sql("SELECT value FROM ward.payloads ORDER BY entry_id")]


def test_the_examples_become_entries(hospital):
    hospital.sql(example("sql report"), login="reporter")
    hospital.ward("admit", hospital.file("a.jsonl", example("json lines")), login="reporter")
    hospital.drain()
    entries = sorted(hospital.json("list"), key=lambda e: e["id"])
    assert [(e["route"], e["key"], e["exception"], e["message"]) for e in entries[:2]] == [
        ("crm-sync", "C-17", "ValidationError", "email is empty"),
        ("orders", "A-1", "TimeoutError", None),
    ]
    assert [(e["source"], e["topic"]) for e in entries] == [("direct", None)] * 3
    assert values(hospital) == [b'{"id": "C-17", "email": ""}', b'{"total": 19.90}', None]
    assert "web-3" in hospital.ward("show", entries[0]["id"]).stdout
    assert "s3://exports/7.csv" in hospital.ward("show", entries[2]["id"]).stdout


def test_a_report_keeps_its_trace_history_and_time(hospital):
    history = [{"at": "03:00", "error": "refused"}]
    report = {"route": "crm", "trace": TRACE, "history": history, "context": {"memory": 512}}
    admit(hospital, report | {"failed_at": "2024-03-01T15:05:00+01:00", "correlation_id": 7})
    hospital.drain()
    (failure,) = hospital.sql("SELECT * FROM ward.failures")
    assert failure["context"] == {"memory": 512, "history": history}
    assert (failure["failed_at"].timestamp(), failure["correlation_id"]) == (1709301900, "7")
    assert hospital.json("list")[0]["exception"] == "ValueError"
    assert 'File "/app/sync.py", line 12' in hospital.ward("show", failure["entry_id"]).stdout


def test_payloads_keep_their_bytes_whatever_saved_the_file(hospital):
    digits = b'{"id":18446744073709551615, "rate":1.10,"rate":1e2}'
    payloads = [b'"payload": ' + digits, rb'"payload": "a\u0000\n"', b'"payload_base64": "AP8="']
    lines = [b'{"route": "r", %s}' % payload for payload in payloads]
    text = b"\xef\xbb\xbf" + b"\r\n \r\n".join(lines)
    assert hospital.json("admit", stdin=text, login="reporter") == [{"reported": 3, "refused": 0}]
    hospital.drain()
    assert values(hospital) == [digits, b"a\0\n", b"\0\xff"]
    utf16 = hospital.ward("admit", stdin=lines[0].decode().encode("utf-16"), status=1)
    assert "UTF-16" in utf16.stderr


def test_bad_lines_are_named_and_good_ones_kept(hospital):
    bad = {
        '{"route": "r",': "invalid JSON at column",
        '{"route": "r"}\r{"route": "r"}': "lines end in CR alone",
        "[1]": "not a JSON object",
        '{"key": "k"}': "route is missing",
        '{"route": "r", "host": "h"}': "unknown field 'host'",
        '{"route": "r", "attempts": -1}': "attempts is not a count",
        '{"route": "r", "failed_at": "2026-03-01 10:00:00"}': "failed_at is not a time",
        '{"route": "r", "payload_base64": "a!b"}': "payload_base64 is not",
        '{"route": "r", "payload": 1, "payload_base64": ""}': "payload is given twice",
        '{"route": "r", "context": {"a": "\\u0000"}}': "unsupported Unicode escape",
        '{"route": "r", "trace": "' + "x" * 1_000_001 + '"}': "the fields besides the payload",
        "x" * (33 << 20): "longer than the limit",
    }
    text = "".join(f'{line}\n{{"route": "good", "attempts": 3.0}}\n' for line in bad)
    result = hospital.ward("admit", stdin=text, login="reporter", status=1)
    for index, complaint in enumerate(bad.values()):
        assert f"line {2 * index + 1}: {complaint}" in result.stderr
    hospital.drain()
    assert [entry["route"] for entry in hospital.json("list")] == ["good"] * len(bad)


def test_repeats_are_harmless_and_new_failures_join(hospital):
    first = {"route": "r", "key": "k", "payload": "a", "idempotency_key": "1"}
    admit(hospital, first, first)
    hospital.drain()
    admit(
        hospital,
        first,
        first | {"idempotency_key": "2"},
        first | {"route": "other"},
        first | {"idempotency_key": "3", "payload": "another update"},
        {"route": "r", "work": "w", "payload": "a"},
        {"route": "r", "work": "w", "payload": "b"},
    )
    hospital.drain()
    entries = hospital.sql("SELECT failures FROM ward.entries ORDER BY id")
    assert [entry["failures"] for entry in entries] == [2, 1, 1, 2]


def test_a_long_transaction_holds_up_no_one(hospital):
    call = "SELECT ward.admit('r', %s, idempotency_key => %s)"
    slow, undone = hospital.connect("reporter"), hospital.connect("reporter")
    slow.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    slow.execute(call, ["slow", "s"])
    slow.execute(call, ["quick", "q"])
    undone.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    undone.execute(call, ["undone", "u"])
    hospital.sql(call, ["quick", "q"], login="reporter")
    hospital.drain()
    assert [entry["key"] for entry in hospital.json("list")] == ["quick"]
    slow.execute("COMMIT")
    undone.execute("ROLLBACK")
    hospital.drain()
    assert sorted((e["key"], e["failures"]) for e in hospital.json("list")) == [
        ("quick", 1),
        ("slow", 1),
    ]


def test_a_killed_worker_and_its_successors_admit_each_report_once(hospital):
    hospital.sql("SELECT ward.admit('r') FROM generate_series(1, 6000)", login="reporter")
    killed = hospital.worker(env={"WARD_FAULT": "queue-stored:kill"})
    assert killed.wait_for_exit() == -signal.SIGKILL
    hospital.worker()
    hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.inbox") == 0)
    assert hospital.value("SELECT count(*) FROM ward.failures") == 6000


def test_the_function_refuses_what_the_command_would(hospital):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        hospital.sql("SELECT ward.admit('r')", login="operator")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        hospital.sql("SELECT ward.read_inbox()", login="reporter")
    for arguments in ("' '", "'r', context => '[]'", "'r', payload => repeat('x', 17 << 20)"):
        with pytest.raises((psycopg.DataError, psycopg.errors.ProgramLimitExceeded)):
            hospital.sql(f"SELECT ward.admit({arguments})", login="reporter")
    assert hospital.value("SELECT count(*) FROM ward.inbox") == 0


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_named_as_one(hospital, indent):
    text = json.dumps([{"route": "r", "error": "refused"}] * 2, indent=indent)
    assert "is a JSON array" in hospital.ward("admit", stdin=text, status=1).stderr
