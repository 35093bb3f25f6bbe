"""A replay from request to evidence: its bytes, order, pace, canary and returns."""

from dataclasses import replace

import pytest

from support.batches import (
    ask,
    quick_rules,
    skip_time,
    states,
    status,
    steer,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.records import (
    INVALID,
    MARKER,
    NETWORK,
    Failure,
    Record,
    order,
    spring_dead_letter,
)
from support.waiting import wait_for


def fail_again(kafka, replay, group="billing", topic="orders"):
    letter = spring_dead_letter(replay, NETWORK, kafka.name(group))
    kafka.produce(kafka.dead_letter_topic(topic), [letter])


def unmarked(record):
    return replace(record, headers=[h for h in record.headers if h[0] != MARKER])


def entries(hospital):
    return hospital.sql(
        "SELECT id, state::text, failures, replays, evidence::text, linked_to"
        " FROM ward.entries ORDER BY id"
    )


def test_an_approved_replay_arrives_byte_for_byte_and_resolves(hospital, kafka):
    kafka.topic("orders", 3)
    headers = [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)]
    odd = [Record(b"", None, headers, partition=2), Record(b"null", b"", partition=1)]
    originals = kafka.dead_letters([*odd, *map(order, range(28))])
    quick_rules(hospital, threshold=10, canary=5)
    application = kafka.application()
    hospital.worker()
    wait_for_states(hospital, open=30)

    batch = ask(hospital)
    wait_until(hospital, batch, state="pending")
    assert kafka.replays("orders") == []
    steer(hospital, "approve", batch)
    wait_until(hospital, batch, state="done", sent=30, resolved=30, waiting_for=None)

    def placed(records):
        return sorted(repr((record.partition, record.content)) for record in records)

    assert placed(application.succeeded) == placed(kafka.replays("orders")) == placed(originals)
    assert {(e["state"], e["evidence"], e["replays"]) for e in entries(hospital)} == {
        ("resolved", "consumed", 1)
    }
    actions = hospital.sql("SELECT action FROM ward.audits WHERE batch_id = %s", [batch["id"]])
    assert {a["action"] for a in actions} == {"replay", "approve", "send", "pass", "resolve"}
    assert "30 of 30 sent, 30 resolved" in hospital.ward("batch", "show", batch["id"]).stdout
    assert [row["id"] for row in hospital.json("batch", "list", login="viewer")] == [batch["id"]]


def test_a_record_that_keeps_failing_is_one_entry_and_parks_at_the_cap(hospital, kafka):
    record = kafka.produce("orders", [order(1)])[0]
    long_trace = Failure(NETWORK.exception, "x" * 10_000)
    for _ in range(3):
        letter = spring_dead_letter(record, long_trace, kafka.name("billing"))
        record = replace(record, headers=letter.headers)
    kafka.produce(kafka.dead_letter_topic("orders"), [letter])
    kafka.commit("billing", "orders")
    quick_rules(hospital)
    kafka.application(failure=long_trace)
    hospital.worker()

    for failures in (1, 2, 3):
        wait_for(lambda n=failures: [e["failures"] for e in entries(hospital)] == [n])
        ask(hospital)
    wait_for(lambda: [(e["state"], e["failures"]) for e in entries(hospital)] == [("parked", 4)])
    replays = kafka.replays("orders")
    assert [r.content for r in replays] == [order(1).content] * 3
    assert [r.header(MARKER)[-2:] for r in replays] == [b":1", b":2", b":3"]
    assert why_parked(hospital) == ["replay cap reached"]
    assert ask(hospital, "state:parked", "--dry-run")["excluded"] == 1


def test_a_return_follows_its_send_and_leaves_the_first_times(hospital, kafka):
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    (before,) = hospital.json("show", 1)
    ask(hospital)
    hospital.drain()
    (replay,) = kafka.replays("orders")
    # As from a consumer whose clock is behind.
    kafka.produce(
        "orders-dlt",
        [replace(spring_dead_letter(replay, NETWORK, kafka.name("billing")), timestamp=1_000)],
    )
    hospital.drain()

    page = hospital.ward("show", 1).stdout
    assert page.index("sent it") < page.index("failed again") < page.index("saw it return")
    (after,) = hospital.json("show", 1)
    assert (after["made_at"], after["admitted_at"]) == (before["made_at"], before["admitted_at"])


def test_returns_are_told_from_other_groups_failures(hospital, kafka):
    kafka.dead_letters(2)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    first, second = kafka.replays("orders")
    fail_again(kafka, unmarked(first))
    fail_again(kafka, second, group="email")
    hospital.drain()

    returned, waiting, linked = entries(hospital)
    assert (returned["state"], returned["failures"]) == ("open", 2)
    assert (waiting["state"], waiting["failures"]) == ("sent", 1)
    assert (linked["state"], linked["linked_to"]) == ("open", waiting["id"])
    assert status(hospital, batch)["returned"] == 1


@pytest.mark.parametrize("strip", [lambda record: record, unmarked], ids=["marked", "unmarked"])
def test_a_return_before_its_send_is_recorded_never_resolves(hospital, kafka, strip):
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain(env={"WARD_FAULT": "replay-sent:kill"}, status=-9)
    fail_again(kafka, strip(kafka.replays("orders")[0]))
    kafka.commit("billing", "orders")
    skip_time(hospital, seconds=20)
    hospital.drain()
    hospital.drain()

    assert [(e["state"], e["failures"], e["replays"]) for e in entries(hospital)] == [
        ("open", 2, 1)
    ]
    row = status(hospital, batch)
    assert (row["state"], row["sent"], row["returned"], row["resolved"]) == ("done", 1, 1, 0)
    assert len(kafka.replays("orders")) == 1


def test_a_return_from_a_retry_topic_and_a_late_one_reopen_the_entry(hospital, kafka):
    kafka.dead_letters(1)
    retry = kafka.topic("retry")
    quick_rules(hospital, f"[route billing]\nmatch = *billing\ntarget = {retry}\n")
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    kafka.commit("billing", retry)
    hospital.drain()
    hospital.drain()
    assert states(hospital) == {"resolved": 1}

    (replay,) = kafka.replays(retry)
    fail_again(kafka, replay)
    fail_again(kafka, replay)
    hospital.drain()
    assert [(e["state"], e["failures"]) for e in entries(hospital)] == [("open", 3)]
    assert [status(hospital, batch)[k] for k in ("sent", "returned", "resolved")] == [1, 1, 0]
    assert kafka.replays("orders") == []


def test_a_stopped_consumer_holds_the_canary_until_a_person_passes_it(hospital, kafka):
    kafka.topic("orders", 2)
    kafka.dead_letters(replace(order(n), partition=0) for n in range(20))
    kafka.dead_letters([replace(order(20), partition=0)], INVALID)
    kafka.dead_letters([replace(order(21), partition=1)])
    quick_rules(hospital, canary=3)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    skip_time(hospital, hours=1)
    hospital.drain()

    assert {r.key for r in kafka.replays("orders")} == {b"ORD-0", b"ORD-20", b"ORD-21"}
    assert states(hospital) == {"sent": 3, "queued": 19}
    assert f"group {kafka.name('billing')} to consume" in status(hospital, batch)["waiting_for"]
    steer(hospital, "pass", batch, "--why", "seen in its log", login="operator")
    hospital.drain()
    assert states(hospital) == {"sent": 22}


def test_a_consumer_that_still_fails_stops_the_batch_after_the_canary(hospital, kafka):
    kafka.dead_letters(1000)
    quick_rules(hospital, canary=10, rate=50)
    application = kafka.application(failure=NETWORK)
    worker = hospital.worker()
    wait_for_states(hospital, open=1000)
    batch = ask(hospital)
    row = wait_until(hospital, batch, state="paused", returned=10)
    worker.stop()
    hospital.drain()

    assert "returned; the limit is 20%" in row["state_why"]
    assert len(kafka.replays("orders")) == 10
    assert states(hospital) == {"open": 10, "queued": 990}
    assert "lacks the role approver" in steer(hospital, "resume", batch, login="operator", status=1)
    application.failure = None
    steer(hospital, "resume", batch)
    hospital.worker()
    wait_until(hospital, batch, state="running", resolved=lambda n: n > 0)


def test_the_rate_holds_and_a_cancelled_batch_adds_up(hospital, kafka):
    kafka.dead_letters(1000)
    quick_rules(hospital, canary=10, rate=50)
    kafka.application()
    hospital.worker()
    hospital.worker()
    wait_for_states(hospital, open=1000)
    batch = ask(hospital)
    wait_until(hospital, batch, sent=lambda n: n >= 200)
    assert "can only be slowed" in steer(hospital, "slow", batch, "--rate", 60, status=1)
    steer(hospital, "slow", batch, "--rate", 40, login="operator")
    steer(hospital, "pause", batch, login="operator")
    steer(hospital, "resume", batch, login="operator2")
    steer(hospital, "cancel", batch, login="operator")
    row = wait_until(hospital, batch, state="cancelled", waiting=0)

    times = [record.timestamp for record in kafka.replays("orders")]
    assert row["sent"] == len(times) < 1000
    assert row["sent"] + row["released"] == 1000
    # Half a second's worth goes at once, and a late chunk may catch up a tenth.
    assert len(times) <= 50 * ((times[-1] - times[0]) / 1000 + 0.6)
    wait_for_states(hospital, resolved=row["sent"], open=row["released"])


def test_a_batch_waits_while_its_group_lags(hospital, kafka):
    kafka.dead_letters(2)
    kafka.produce("orders", map(order, range(100, 110)))
    quick_rules(hospital, max_lag=5)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert "to fall from 10 to 5" in status(hospital, batch)["waiting_for"]
    assert kafka.replays("orders") == []
    kafka.commit("billing", "orders")
    hospital.drain()
    assert states(hospital) == {"sent": 2}


def test_an_application_confirms_and_fails_inside_its_own_transaction(hospital, kafka):
    kafka.dead_letters(2)
    quick_rules(hospital)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    good, bad = (record.header(MARKER).decode() for record in kafka.replays("orders"))

    application = hospital.connect("reporter")
    application.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    said = application.execute(
        "SELECT ward.confirm(%s), ward.fail(%s, 'card declined'), ward.confirm(NULL),"
        " ward.confirm('0123456789ab:1:1')",
        [good, bad],
    ).fetchone()
    assert said == (True, True, False, False)
    hospital.drain()
    assert states(hospital) == {"sent": 2}
    application.execute("COMMIT")
    hospital.drain()
    assert [(e["state"], e["evidence"]) for e in entries(hospital)] == [
        ("resolved", "confirmed"),
        ("open", None),
    ]
    assert hospital.value("SELECT max(problem) FROM ward.attempts") == "card declined"


def test_without_a_group_silence_is_the_evidence_unless_there_was_a_gap(hospital, kafka):
    originals = kafka.produce("orders", [order(1), order(2)])
    letters = kafka.dead_letter_topic("orders")
    kafka.produce(letters, [spring_dead_letter(record, NETWORK, None) for record in originals])
    quick_rules(hospital, settle="10m")
    hospital.drain()
    batch = ask(hospital, "key:ORD-1")
    hospital.drain()
    assert "settle time of 10m" in status(hospital, batch)["waiting_for"]
    skip_time(hospital, minutes=11)
    ask(hospital, "key:ORD-2")
    hospital.drain()
    assert [e["evidence"] for e in entries(hospital)] == ["quiet", None]

    kafka.produce(letters, [Record(b"lost")])
    kafka.delete_records(letters, 3)
    skip_time(hospital, minutes=11)
    hospital.drain()
    assert states(hospital) == {"resolved": 1, "parked": 1}
    assert why_parked(hospital)[0].startswith("outcome unknown")
