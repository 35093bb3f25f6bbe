"""Which dead letters are returns, which are the same work, and what counts as evidence."""

import hashlib
import struct
from dataclasses import replace

import pytest

from support.batches import ask, checks, quick_rules, skip_time, states, status, steer
from support.records import NETWORK, TIMEOUT, Record, order, spring_dead_letter, spring_trace


def entries(hospital):
    rows = hospital.json("list", "state:any")
    return sorted(rows, key=lambda row: row["id"])


def cloud_stream_letter(record, failure):
    headers = [
        ("x-original-topic", record.topic),
        ("x-original-partition", struct.pack(">i", record.partition)),
        ("x-original-offset", struct.pack(">q", record.offset)),
        ("x-exception-stacktrace", spring_trace(failure)),
    ]
    return Record(record.value, record.key, record.headers + headers)


def watermill_letter(record, handler):
    headers = [
        ("reason_poisoned", "connection refused"),
        ("topic_poisoned", record.topic),
        ("handler_poisoned", handler),
    ]
    return Record(record.value, None, record.headers + headers)


def test_our_marker_is_a_return_unless_the_reader_is_known_to_be_another(hospital, kafka):
    def failed(group, topic="orders", **changes):
        return lambda replay: spring_dead_letter(
            replace(replay, topic=kafka.name(topic), **changes),
            NETWORK,
            group and kafka.name(group),
        )

    returns = [
        failed(None),
        failed("billing-retry-0"),
        failed("retry-billing"),
        failed("second-try", "orders-retry-1000"),
        failed("second-try", "later"),
        lambda replay: Record(replay.value, replay.key, replay.headers),
    ]
    others = [
        failed("email"),
        failed("email-retry-0"),
        failed("billing-audit"),
        failed(None, "shipments", value=b"derived"),
    ]
    kafka.dead_letters(len(returns + others))
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    replays = kafka.replays("orders")
    kafka.produce("orders-dlt", [f(r) for f, r in zip(returns + others, replays, strict=True)])
    hospital.drain()

    own = f"{kafka.name('orders')}/{kafka.name('billing')}"
    assert [(e["state"], e["failures"], e["route"] == own) for e in entries(hospital)] == (
        [("open", 2, True)] * len(returns)
        + [("sent", 1, True)] * len(others)
        + [("open", 1, False)] * len(others)
    )
    assert status(hospital, batch)["returned"] == len(returns)


@pytest.mark.parametrize("group", [None, "billing-retry-0"])
def test_returns_that_do_not_name_the_group_fail_the_canary(hospital, kafka, group):
    kafka.dead_letters(8)
    quick_rules(hospital, canary=3)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    group = group and kafka.name(group)
    kafka.produce(
        "orders-dlt", [spring_dead_letter(r, NETWORK, group) for r in kafka.replays("orders")]
    )
    kafka.commit("billing", "orders")
    hospital.drain()
    hospital.drain()

    row = status(hospital, batch)
    assert (row["stopped"], row["sent"], row["returned"], row["resolved"]) == (True, 3, 3, 0)
    assert states(hospital) == {"open": 3, "queued": 5}


def test_a_replay_to_a_source_is_warned_of_and_returns(hospital, kafka):
    kafka.dead_letters(2)
    quick_rules(hospital)
    hospital.drain()
    letters = kafka.name("orders-dlt")
    batch = ask(hospital, "--to", letters)
    hospital.drain()
    check = checks(hospital, batch)["own-source"]
    assert check["verdict"] == "warn"
    assert f"{letters} is one of ward's sources" in check["sentence"]
    steer(hospital, "approve", batch)
    hospital.drain()
    hospital.drain()
    assert [(e["state"], e["failures"]) for e in entries(hospital)] == [("open", 2)] * 2
    assert [status(hospital, batch)[count] for count in ("returned", "resolved")] == [2, 0]


def test_unnamed_groups_with_their_own_dead_letter_topics_get_an_entry_each(hospital, kafka):
    (record,) = kafka.produce("orders", [order(1)])
    billing, email = (f"error.{record.topic}.{group}" for group in ("billing", "email"))
    kafka.produce(billing, [cloud_stream_letter(record, TIMEOUT)])
    kafka.produce(email, [cloud_stream_letter(record, NETWORK)])
    quick_rules(hospital)
    hospital.env["WARD_TOPICS"] = f"^error.{kafka.prefix}.*"
    hospital.drain()
    kafka.produce(email, [cloud_stream_letter(record, NETWORK)])
    hospital.drain()

    def by_reason():
        return {e["reason"]: (e["state"], e["failures"]) for e in entries(hospital)}

    assert by_reason() == {"timeout": ("open", 1), "network": ("open", 2)}
    both = ask(hospital, "--include", "timeout")
    assert checks(hospital, both)["double-send"]["entries"] == 2
    steer(hospital, "cancel", both, login="operator")

    batch = ask(hospital, "reason:network")
    hospital.drain()
    kafka.produce(billing, [cloud_stream_letter(kafka.replays("orders")[0], TIMEOUT)])
    hospital.drain()
    assert (len(entries(hospital)), status(hospital, batch)["returned"]) == (3, 0)


def test_work_is_stored_as_schema_6_stored_it(hospital, kafka):
    """Or an entry of that time would not be recognised when it fails again."""
    record = Record(b"value", b"key", topic="orders", partition=2, offset=7)
    kafka.produce("orders-dlq", [cloud_stream_letter(record, NETWORK)])
    hospital.drain()
    hashed = struct.pack(">q6s6q3sq5s", 6, b"orders", -1, -1, -1, 2, 7, 3, b"key", 5, b"value")
    work = int.from_bytes(hashlib.sha256(hashed).digest()[:8]) >> 1
    assert hospital.value("SELECT f.work # r.id FROM ward.failure f, ward.route r") == work


def test_two_watermill_handlers_that_fail_on_one_message_are_a_double_send(hospital, kafka):
    shared, twin = kafka.produce(
        "orders", [Record(b"same", None, [("_watermill_message_uuid", u)]) for u in ("u1", "u2")]
    )
    failures = [(shared, "bill"), (shared, "mail"), (twin, "bill")]
    kafka.produce("orders-dlq", [watermill_letter(*failure) for failure in failures])
    quick_rules(hospital, settle="10m")
    hospital.drain()
    batch = ask(hospital)
    assert sorted(checks(hospital, batch)["double-send"]["ids"]) == [1, 2]
    hospital.drain()

    kafka.produce("orders-dlq", [watermill_letter(r, "mail") for r in kafka.replays("orders")[:2]])
    hospital.drain()
    assert [e["state"] for e in entries(hospital)] == ["sent", "open", "sent", "open"]


def test_a_group_that_never_commits_is_treated_as_unknown(hospital, kafka):
    originals = kafka.produce("orders", map(order, range(3)))
    group = kafka.name("billing")
    kafka.produce("orders-dlt", [spring_dead_letter(r, NETWORK, group) for r in originals])
    quick_rules(hospital, canary=1)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert not status(hospital, batch)["awaits_pass"]
    skip_time(hospital, seconds=11)
    hospital.drain()
    assert "a person to pass the canary" in status(hospital, batch)["waiting_for"]
    assert f"group {group} commits nothing" in checks(hospital, batch)["silent-reader"]["sentence"]

    steer(hospital, "pass", batch, "--why", "seen in its log", login="operator")
    hospital.drain()
    hospital.drain()
    assert [e["evidence"] for e in entries(hospital)] == ["quiet"] * 3


def test_a_share_group_is_unknown_from_the_plan_on(hospital, kafka):
    (record,) = kafka.produce("orders", [order(1)])
    said = {"topic": record.topic, "partition": "0", "offset": "0", "group": kafka.name("shared")}
    headers = [(f"__dlq.errors.{name}", value) for name, value in said.items()]
    kafka.produce("orders-dlq", [Record(record.value, record.key, headers)])
    quick_rules(hospital, max_lag=1)
    hospital.drain()
    ask(hospital)
    assert hospital.value("SELECT reader FROM ward.batch_routes") is None
    hospital.drain()
    hospital.drain()
    assert [e["evidence"] for e in entries(hospital)] == ["quiet"]


def test_a_person_can_close_a_sent_entry(hospital, kafka):
    kafka.dead_letters(4)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    skip_time(hospital, minutes=2)
    hospital.drain()
    sent = [f"batch:{batch['id']}", "state:sent"]
    assert f"ward resolve {' '.join(sent)}" in status(hospital, batch)["waiting_for"]

    def close(verb, *words, **options):
        hospital.ward(
            verb, *words, "--why", "seen in the ledger", "--yes", login="operator", **options
        )

    close("resolve", "key:ORD-1", status=1)
    close("resolve", "key:ORD-1", "state:sent")
    close("discard", 2)
    hospital.ward("undo", "--yes", login="operator")
    assert [e["state"] for e in entries(hospital)] == ["resolved", "parked", "sent", "sent"]
    assert entries(hospital)[0]["evidence"] == "manual"
    assert "did not wait for evidence" in hospital.ward("history", "id:1").stdout

    quick_rules(hospital, threshold=1)
    close("resolve", *sent)
    steer(hospital, "approve", {"id": batch["id"] + 1})
    returned = spring_dead_letter(kafka.replays("orders")[0], NETWORK, kafka.name("billing"))
    kafka.produce("orders-dlt", [returned])
    hospital.drain()
    assert [e["state"] for e in entries(hospital)] == ["open", "parked", "resolved", "resolved"]
    assert [status(hospital, batch)[k] for k in ("resolved", "waiting_for")] == [0, None]


def test_silence_counts_only_once_the_inbox_is_drained(hospital, kafka):
    def report(key):
        hospital.sql("SELECT ward.admit('crm', key => %s, payload => 'x')", [key], login="reporter")

    def watch():
        """What the outcomes job does, while the inbox is not being read."""
        route = hospital.value("SELECT route_id FROM ward.batch_routes")
        hospital.sql("SELECT ward.watch_route(1, %s, NULL, NULL)", [route], login="worker")

    quick_rules(hospital, f"[route crm]\ntarget = {kafka.topic('crm')}\n", settle="1m")
    report("fails")
    report("works")
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    report("fails")
    skip_time(hospital, minutes=2)
    watch()
    hospital.sql("SELECT ward.clear_inbox('{}')", login="worker")
    watch()
    assert states(hospital) == {"sent": 2}
    assert "intake to reach the end of direct" in status(hospital, batch)["waiting_for"]

    hospital.drain()
    assert [(e["state"], e["evidence"]) for e in entries(hospital)] == [
        ("open", None),
        ("resolved", "quiet"),
    ]
