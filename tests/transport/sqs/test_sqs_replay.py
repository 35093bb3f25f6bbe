"""Replays to SQS: what arrives, how often, and in which order."""

import signal

import pytest

from support.batches import (
    ask,
    checks,
    fall_silent,
    postpone_landing,
    quick_rules,
    skip_time,
    states,
    status,
    steer,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.servers.server import HOST
from support.servers.sqs_front import refusal
from support.sqs import attributes_of, marker_of, text
from support.waiting import wait_for

TEN = {f"a{n}": text(str(n)) for n in range(10)}


def admit(hospital, sqs, queue, *messages, **common):
    if queue.endswith(".fifo"):
        sqs.queue(queue, "dlq.fifo")
        common = {"MessageGroupId": "g"} | common
    originals = sqs.dead_letters(queue, *messages, **common)
    hospital.drain()
    assert states(hospital) == {"open": len(messages)}
    return originals


def replay(hospital):
    batch = ask(hospital)
    hospital.drain()
    return batch


def bodies(messages):
    return [message["Body"] for message in messages]


def once(sqs, answer):
    """Answers the next send so."""

    def instead(call):
        sqs.front.instead.clear()
        return answer(call)

    sqs.front.instead["SendMessageBatch"] = instead


def test_binary_and_custom_typed_attributes_are_equal_after_a_replay(hospital, sqs):
    attributes = {
        "price": text("19.990", "Number.float"),
        "blob": {"DataType": "Binary.gzip", "BinaryValue": bytes(range(256))},
        "readable": {"DataType": "Binary", "BinaryValue": b"plain"},
        "name": text("Zoë 🙂"),
        "id": text("7", "String.uuid"),
    }
    trace = {"AWSTraceHeader": text("Root=1-5759e988-bd86;Sampled=1")}
    body = '{"total": 19.990,\r\n\t"to": "\\u00e9 \\"é\\" 🙂"}'
    sent = {"MessageAttributes": attributes, "MessageSystemAttributes": trace}
    admit(hospital, sqs, "orders", body, MessageGroupId="tenant", **sent)
    assert "Number.float" in hospital.ward("show", 1).stdout
    replay(hospital)
    (message,) = sqs.empty("orders")
    assert (message["Body"], attributes_of(message)) == (body, attributes)
    assert message["Attributes"]["AWSTraceHeader"] == trace["AWSTraceHeader"]["StringValue"]
    assert message["Attributes"]["MessageGroupId"] == "tenant"
    assert marker_of(message).endswith(":1:1")


@pytest.mark.parametrize("early", [False, True], ids=["after its id is known", "before"])
def test_with_ten_attributes_a_plan_warns_and_the_return_is_recognised(hospital, sqs, early):
    admit(hospital, sqs, "orders", "full", MessageAttributes=TEN)
    seen = []

    def fail_before_answering(call):
        answer = call.forward()
        seen.extend(sqs.empty("orders", succeeds=False))
        wait_for(lambda: hospital.value("SELECT count(*) FROM ward.failure") == 2)
        return answer

    if early:
        once(sqs, fail_before_answering)
    quick_rules(hospital, settle="1h")
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, sent=1)
    assert "no room for the marker" in str(checks(hospital, batch)["no-marker"])
    (message,) = seen or sqs.empty("orders", succeeds=False)
    assert (attributes_of(message), marker_of(message)) == (TEN, None)
    wait_until(hospital, batch, returned=1)
    assert [(entry["id"], entry["failures"]) for entry in hospital.json("list")] == [(1, 2)]


def test_attributes_count_towards_the_size_limits_of_a_queue_and_a_batch(hospital, sqs):
    limit = 400_000
    sqs.front.attributes[sqs.name("orders")] = {"MaximumMessageSize": str(limit)}
    note = {"note": text("x" * 90)}
    sizes = [limit - 1000] * 3 + [limit - 100, limit - 99]
    for size in sizes:
        sqs.dead_letters("orders", "x" * size, MessageAttributes=note)
    hospital.drain()
    found = checks(hospital, replay(hospital))
    arrived = sorted((len(m["Body"]), bool(marker_of(m))) for m in sqs.empty("orders"))
    assert arrived == [(limit - 1000, True)] * 3 + [(limit - 100, False)]
    assert (found["no-marker"]["entries"], found["queue-limit"]["entries"]) == (1, 1)


def test_a_fifo_replay_within_five_minutes_is_delivered(hospital, sqs):
    admit(hospital, sqs, "pay.fifo", "same body")
    sqs.send("pay.fifo", "same body", MessageGroupId="g")
    assert sqs.count("pay.fifo") == 0
    replay(hospital)
    (message,) = sqs.empty("pay.fifo")
    assert message["Attributes"]["MessageDeduplicationId"] == marker_of(message)


def test_25_letters_of_one_group_are_admitted_and_replayed_in_order(hospital, sqs):
    sent = [f"step {n}" for n in range(25)]
    admit(hospital, sqs, "pay.fifo", *sent)
    stored = hospital.sql("SELECT value FROM ward.payloads ORDER BY entry_id")
    assert [row["value"].decode() for row in stored] == sent
    once(sqs, lambda _: refusal("ThrottlingException"))
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, sent=25)
    assert bodies(sqs.empty("pay.fifo")) == sent
    assert {len(call.request["Entries"]) for call in sqs.front.calls_of("SendMessageBatch")} == {1}


@pytest.mark.parametrize(
    ("queue", "seconds", "sends"), [("pay.fifo", 16, 2), ("pay.fifo", 241, 1), ("orders", 16, 1)]
)
def test_a_kill_after_the_send_leaves_one_copy(hospital, sqs, queue, seconds, sends):
    admit(hospital, sqs, queue, "once")
    ask(hospital)
    worker = hospital.worker(env={"WARD_FAULT": "replay-sent:kill"})
    assert worker.wait_for_exit() == -signal.SIGKILL
    skip_time(hospital, seconds=seconds)
    hospital.drain()
    assert states(hospital) == {"sent" if sends == 2 else "parked": 1}
    assert len(sqs.front.calls_of("SendMessageBatch")) == sends
    assert bodies(sqs.empty(queue)) == ["once"]


def test_a_send_is_parked_as_soon_as_its_sender_has_hung_up(hospital, sqs):
    admit(hospital, sqs, "orders", "once")
    ask(hospital)
    hospital.drain(env={"WARD_FAULT": "replay-sent:kill"}, status=-signal.SIGKILL)
    postpone_landing(hospital)
    fall_silent(hospital)
    hospital.worker()
    wait_for_states(hospital, parked=1)
    assert bodies(sqs.empty("orders")) == ["once"]


def test_a_cancelled_batch_parks_its_doubt_at_once_and_repeats_nothing(hospital, sqs):
    admit(hospital, sqs, "pay.fifo", "once")
    batch = ask(hospital)
    worker = hospital.worker(env={"WARD_FAULT": "replay-held:kill"})
    assert worker.wait_for_exit() == -signal.SIGKILL
    steer(hospital, "cancel", batch, "--why", "second thoughts", login="operator")
    skip_time(hospital, seconds=16)
    hospital.drain()
    assert (states(hospital), sqs.count("pay.fifo")) == ({"parked": 1}, 0)


@pytest.mark.parametrize("judge", ["the entry's result", "the whole answer"])
def test_one_bad_edit_among_ten_is_parked_and_nine_are_sent(hospital, sqs, judge):
    admit(hospital, sqs, "orders", *(f"order {n}" for n in range(10)))
    bad = "bad"
    hospital.ward("edit", 4, "--file", "-", "--why", "x", "--yes", stdin=bad)

    def refuse_the_bad(call):
        entries = call.request["Entries"]
        refused = [entry["Id"] for entry in entries if entry["MessageBody"] == bad]
        if refused and judge == "the whole answer":
            return refusal("InvalidMessageContents")
        entries[:] = [entry for entry in entries if entry["Id"] not in refused]
        failed = [{"Id": i, "Code": "InvalidMessageContents", "SenderFault": True} for i in refused]
        return 200, call.forward()[1] | {"Failed": failed}

    sqs.front.instead["SendMessageBatch"] = refuse_the_bad
    batch = replay(hospital)
    steer(hospital, "approve", batch)
    hospital.drain()
    assert states(hospital) == {"sent": 9, "parked": 1}
    assert len(set(bodies(sqs.empty("orders"))) - {bad}) == 9
    (why,) = why_parked(hospital)
    assert "InvalidMessageContents" in why
    assert "not-allowed" not in checks(hospital, batch)


@pytest.mark.parametrize("answer", [None, refusal("ServiceUnavailable", 503)], ids=["none", "503"])
def test_a_send_that_is_not_answered_is_made_once_and_is_in_doubt(hospital, sqs, answer):
    admit(hospital, sqs, "orders", "perhaps")
    once(sqs, lambda call: call.forward() and answer)
    batch = ask(hospital)
    hospital.worker()
    wait_for(lambda: status(hospital, batch)["waiting_for"])
    skip_time(hospital, seconds=16)
    wait_for_states(hospital, parked=1)
    assert why_parked(hospital)[0].startswith("outcome unknown")
    assert len(sqs.front.calls_of("SendMessageBatch")) == sqs.count("orders") == 1


def test_a_login_that_may_not_send_makes_the_batch_wait(hospital, sqs):
    admit(hospital, sqs, "orders", "a")
    sqs.front.instead["SendMessageBatch"] = lambda _: refusal("AccessDenied", 403)
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, waiting_for=lambda why: "AccessDenied" in (why or ""))
    sqs.front.instead.clear()
    wait_until(hospital, batch, sent=1, parked=0)


def test_quiet_waits_for_the_queue_to_empty_and_for_every_try(hospital, sqs):
    admit(hospital, sqs, "orders", "slow")
    longer = {"VisibilityTimeout": "3600"}
    sqs.client.set_queue_attributes(QueueUrl=sqs.url("orders"), Attributes=longer)
    replay(hospital)

    def after(**span):
        skip_time(hospital, **span)
        hospital.drain()
        return states(hospital)

    assert after(hours=2) == {"sent": 1}
    sqs.empty("orders")
    assert after(seconds=1) == after(minutes=59) == {"sent": 1}
    hospital.worker()
    skip_time(hospital, minutes=2)
    wait_for_states(hospital, resolved=1)
    assert hospital.value("SELECT evidence::text FROM ward.entries") == "quiet"


def test_counts_that_may_be_a_minute_late_delay_the_evidence(hospital, sqs):
    """libcurl takes this name for loopback, and ward does not, so it trusts counts as AWS's."""
    hospital.config(sqs.config().replace(HOST, "sqs.localhost"))
    admit(hospital, sqs, "orders", "a")
    replay(hospital)
    sqs.empty("orders")
    seen = []
    for seconds in (0, 70, 70):
        skip_time(hospital, seconds=seconds)
        hospital.drain()
        hospital.drain()
        seen += states(hospital)
    assert seen == ["sent", "sent", "resolved"]
