"""What a dead letter becomes: its entry, its cause and its stored bytes."""

import hashlib
import random
import struct
import time
from dataclasses import replace

import psycopg
import pytest

from support.records import (
    INVALID,
    MARKER,
    NETWORK,
    TIMEOUT,
    Failure,
    Record,
    connect_dead_letter,
    order,
    spring_dead_letter,
)

MIB = 1 << 20
DAY_MS = 86_400_000


def failed(record, failure=NETWORK, offset=0, group="billing", partition=0):
    """The Spring dead letter of a record that stood at this offset of `orders`."""
    placed = replace(record, topic="orders", partition=partition, offset=offset)
    return replace(spring_dead_letter(placed, failure, group), partition=None)


def entries(hospital):
    return hospital.sql(
        "SELECT e.*, c.exception, c.title, c.reason, r.name AS route FROM ward.entries e"
        " JOIN ward.causes c ON c.id = e.cause_id JOIN ward.routes r ON r.id = c.route_id"
        " ORDER BY e.id"
    )


def stored(hospital):
    rows = hospital.sql("SELECT key_bytes, value FROM ward.payloads ORDER BY entry_id, n")
    return [(row["key_bytes"], row["value"]) for row in rows]


def test_origins_are_read_in_each_dialect(hospital, kafka):
    sunk = replace(order(2), topic="invoices", partition=1, offset=1234)
    connect = replace(connect_dead_letter(sunk, INVALID, "ledger"), partition=None)
    kafka.produce("mixed-dlt", [failed(order(1), partition=3, offset=7), connect, order(3)])
    hospital.drain()
    assert [(e["route"], e["origin_lane"], e["origin_position"]) for e in entries(hospital)] == [
        ("orders/billing", 3, 7),
        ("invoices/connect-ledger", 1, 1234),
        (kafka.name("mixed-dlt"), None, None),
    ]
    assert entries(hospital)[2]["reason"] == "unknown"
    assert hospital.value("SELECT sum(entries) FROM ward.tallies") == 3
    assert (
        hospital.value("SELECT sum(arrived) FROM ward.flows WHERE (cause_id, grain) = (0, 'hour')")
        == 3
    )


def test_null_empty_and_binary_fields_come_back_in_a_replay_as_they_came(hospital, kafka):
    headers = [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)]
    pairs = [(None, None), (b"", b""), (b"null", b"null"), (b"\x00\xc3\x28", bytes(range(256)))]
    originals = kafka.dead_letters([Record(value, key, headers) for key, value in pairs])
    hospital.drain()
    assert stored(hospital) == pairs
    assert [e["null_value"] for e in entries(hospital)] == [True, False, False, False]

    hospital.ward(
        "replay", "state:open", "--why", "mended", "--canary", 0, "--include", "null-value", "--yes"
    )
    hospital.drain()
    hospital.ward("batch", "approve", 1, "--yes", login="approver")
    hospital.drain()
    assert [r.content for r in kafka.replays("orders")] == [r.content for r in originals]


def test_a_trace_of_any_bytes_is_admitted_and_kept(hospital, kafka):
    letter = failed(order(1))
    trace = b"java.lang.IllegalStateException: \x00\xc3\x28\x1b[31m\n\tat a.B.c(B.java:1)\r\n\xff"
    letter.headers = [(n, trace if n.endswith("stacktrace") else v) for n, v in letter.headers]
    kafka.produce("orders-dlt", [letter, failed(order(2), offset=1)])
    hospital.drain()
    assert len(entries(hospital)) == 2
    assert b"\x00\xc3\x28\x1b[31m" in hospital.value(
        "SELECT headers FROM ward.payloads WHERE entry_id = 1"
    )
    shown = hospital.ward("show", 1).stdout
    assert "\\x1b[31m" in shown
    assert "\x1b" not in shown


def test_no_bytes_in_any_failure_header_block_a_partition(hospital, kafka):
    chance = random.Random(1)
    odd = [None, b"", b"\x00", b"\xff" * 8, b"\x7f\xff\xff\xff", b"\x7f" + b"\xff" * 7, b"9" * 30]
    odd += [b"\xed\xa0\x80", "\U0001f600'\"\\".encode() * 900, b"\\u0000", chance.randbytes(5000)]
    sunk = replace(order(1), topic="orders")
    letters = [
        failed(sunk),
        replace(connect_dead_letter(sunk, INVALID, "ledger"), partition=None),
    ] * 150
    letters = [
        Record(
            str(n),
            chance.choice(odd),
            [(name, chance.choice([*odd, *[value] * 12])) for name, value in letter.headers],
        )
        for n, letter in enumerate(letters)
    ]
    kafka.produce("orders-dlt", letters)
    hospital.drain()
    assert stored(hospital) == [(letter.key, letter.value) for letter in letters]


def test_causes_are_named_by_their_root_exception(hospital, kafka):
    def varied(failure, n):
        frame = f"com.shop.Billing$$SpringCGLIB$${n}.charge(Billing.java:{n})"
        return replace(failure, frame=frame)

    letters = [failed(order(n), varied((TIMEOUT, INVALID)[n % 2], n), n) for n in range(100)]
    kafka.produce("orders-dlt", letters)
    hospital.drain()
    assert hospital.sql("SELECT exception, reason FROM ward.causes ORDER BY id") == [
        {"exception": TIMEOUT.exception, "reason": "timeout"},
        {"exception": INVALID.exception, "reason": "invalid"},
    ]


def test_100000_failures_of_5_bugs_are_5_causes(hospital, kafka):
    messages = ["order {n} not found", "timed out after {n} ms", "HTTP 404 for /a/{n}",
                "HTTP 503 for /a/{n}", "bad tax id 'X-{n}'"]  # fmt: skip
    headers = [("kafka_dlt-exception-fqcn", "Bug"), ("kafka_dlt-original-topic", "orders")]
    topic = kafka.topic("orders-dlt")
    producer = kafka._new_producer({})
    for n in range(100_000):
        message = messages[n % 5].replace("{n}", str(1000 + n))
        producer.produce(topic, headers=[*headers, ("kafka_dlt-exception-message", message)])
    assert producer.flush(60) == 0
    hospital.drain()
    assert [t["entries"] for t in hospital.sql("SELECT entries FROM ward.tallies")] == [20_000] * 5


def test_a_route_with_endless_causes_overflows_into_one(hospital, kafka):
    hospital.rules("[causes]\nper_route = 3\n")
    bugs = [Failure(f"com.shop.{letter}Exception", "no") for letter in "ABCDEF"]
    for start in (0, 6):
        kafka.produce("orders-dlt", [failed(order(n), b, start + n) for n, b in enumerate(bugs)])
        hospital.drain()
    causes = hospital.sql(
        "SELECT c.title, t.entries FROM ward.causes c JOIN ward.tallies t ON t.cause_id = c.id"
        " ORDER BY c.id"
    )
    assert [c["entries"] for c in causes] == [2, 2, 2, 6]
    assert "too many causes" in causes[3]["title"]


def test_no_record_time_gives_an_absurd_age(hospital, kafka):
    now = int(time.time() * 1000)
    times = [1, now - 30 * DAY_MS, now + 365 * DAY_MS]
    letters = [replace(failed(order(n), offset=n), timestamp=t) for n, t in enumerate(times)]
    for n, made in enumerate([0, -1], 3):
        letters.append(failed(order(n), offset=n))
        letters[-1].headers.append(("kafka_dlt-original-timestamp", struct.pack(">q", made)))
    kafka.produce("orders-dlt", letters)
    hospital.drain()
    ages = [time.time() - e["failed_at"].timestamp() for e in entries(hospital)]
    assert [round(age / 86400) for age in ages] == [0, 30, 0, 0, 0]
    assert min(ages) >= 0


def test_two_groups_that_fail_on_one_record_make_two_entries(hospital, kafka):
    kafka.produce("orders-dlt", [failed(order(1), group=group) for group in ("billing", "email")])
    hospital.drain()
    assert [e["route"] for e in entries(hospital)] == ["orders/billing", "orders/email"]


def test_equal_records_without_an_origin_stay_apart(hospital, kafka):
    kafka.produce("orders-dlt", [replace(order(1), timestamp=int(time.time() * 1000))] * 2)
    hospital.drain()
    assert [e["failures"] for e in entries(hospital)] == [1, 1]


def test_the_same_work_joins_its_entry_and_moves_it_to_its_new_cause(hospital, kafka):
    kafka.produce("orders-dlt", [failed(order(1)), failed(order(2), offset=1), failed(order(1))])
    hospital.drain()
    assert [e["failures"] for e in entries(hospital)] == [2, 1]

    kafka.produce("orders-dlt", [failed(order(1), INVALID)])
    hospital.drain()
    first = entries(hospital)[0]
    assert (first["failures"], first["exception"]) == (3, INVALID.exception)
    audit = "SELECT action, automatic FROM ward.audits WHERE id = ANY (%s)"
    assert (
        hospital.sql(audit, [first["story"]]) == [{"action": "fail-again", "automatic": True}] * 2
    )
    assert hospital.value("SELECT sum(entries) FROM ward.tallies") == 2


def test_only_a_failure_newer_than_its_closing_reopens_an_entry(hospital, kafka):
    kafka.produce("orders-dlt", [failed(order(1))])
    hospital.drain()
    kafka.produce("orders-dlt", [failed(order(1))])
    hospital.ward("discard", 1, "--why", "a test order", "--yes")
    hospital.drain()
    assert [(e["state"], e["failures"]) for e in entries(hospital)] == [("discarded", 2)]

    kafka.produce("orders-dlt", [failed(order(1))])
    hospital.drain()
    assert [(e["state"], e["failures"]) for e in entries(hospital)] == [("open", 3)]


def test_a_position_alone_makes_a_return_only_with_the_same_key(hospital, kafka):
    kafka.dead_letters(2)
    hospital.drain()
    hospital.ward("replay", "state:open", "--why", "mended", "--canary", 0, "--yes")
    hospital.drain()
    ours, other = (replace(r, headers=[]) for r in kafka.replays("orders"))
    letters = [ours, replace(other, key=b"ORD-99")]
    kafka.produce(
        "orders-dlt", [spring_dead_letter(r, NETWORK, kafka.name("billing")) for r in letters]
    )
    hospital.drain()
    assert [(e["state"], e["failures"]) for e in entries(hospital)] == [
        ("open", 2),
        ("sent", 1),
        ("open", 1),
    ]


def test_new_entries_get_the_owner_of_their_cause_or_else_of_their_route(hospital, kafka):
    hospital.rules("[route orders]\nmatch = orders/*\nowner = operator\n")
    kafka.produce("orders-dlt", [failed(order(1))])
    hospital.drain()
    hospital.sql("UPDATE ward.cause SET owner = 'approver'")
    kafka.produce("orders-dlt", [failed(order(2), offset=1), failed(order(3), INVALID, 2)])
    hospital.drain()
    assert [e["owner"] for e in entries(hospital)] == ["operator", "approver", "operator"]


def test_a_route_can_store_no_payload(hospital, kafka):
    hospital.rules("[route cards]\nmatch = orders/billing\nstore_payload = no\ninput = reference\n")
    kafka.produce("orders-dlt", [failed(order(1)), failed(order(1), group="email")])
    hospital.drain()
    assert [e["size"] is None for e in entries(hospital)] == [True, False]
    bare = hospital.sql("SELECT * FROM ward.failure WHERE entry_id = 1")[0]
    assert [bare[part] for part in ("key_bytes", "value", "headers", "frames")] == [None] * 4
    assert bare["value_hash"] == hashlib.sha256(order(1).value).digest()


def test_16_mib_is_kept_whole_and_a_larger_record_gets_a_visible_entry(hospital, kafka):
    kafka.topic("orders-dlt", config={"max.message.bytes": 64 * MIB})
    whole = bytes(range(256)) * (16 * MIB // 256)
    values = [whole, b"x" * (20 * MIB), b"small"]
    kafka.produce("orders-dlt", [failed(Record(v, "k"), offset=n) for n, v in enumerate(values)])
    hospital.drain()
    assert stored(hospital) == [(b"k", whole), (b"k", b"small")]
    large = entries(hospital)[1]
    assert (large["exception"], large["reason"]) == ("RecordTooLarge", "unknown")
    assert (large["size"], large["origin_position"]) == (None, 1)


def test_the_marker_of_another_hospital_is_a_notice_and_no_return(hospital, kafka):
    kafka.produce("orders-dlt", [failed(order(1))])
    for n in (1, 2):
        kafka.produce(
            "orders-dlt", [failed(Record("{}", "k", [(MARKER, "0123456789ab:1:1")]), offset=n)]
        )
        hospital.drain()
    assert [e["failures"] for e in entries(hospital)] == [1, 1, 1]
    (notice,) = hospital.sql("SELECT * FROM ward.source_notices")
    assert (notice["kind"], notice["records"]) == ("foreign-marker", 2)
    assert "0123456789ab" in notice["detail"]


@pytest.mark.parametrize("relation", ["VIEW letter AS SELECT 1 AS i", "TABLE letter (i bigint)"])
def test_admission_reads_no_relation_of_the_callers(hospital, relation):
    hospital.sql(f"CREATE TEMPORARY {relation}", login="worker")
    for call in ("open_staging()", "admit_chunk('[]', '[]', '{}', 1)"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="was not made by"):
            hospital.sql(f"SELECT ward.{call}", login="worker")
