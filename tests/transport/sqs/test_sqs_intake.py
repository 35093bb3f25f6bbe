"""Finding SQS's dead-letter queues, and taking their only copies."""

import json
import signal

from support.batches import ask, checks, quick_rules, states, wait_for_states
from support.servers.elasticmq import REGION
from support.servers.sqs_front import KEY, refusal
from support.sqs import text
from support.waiting import wait_for

LOOKS = {"ListQueues", "GetQueueUrl", "GetQueueAttributes", "ListDeadLetterSourceQueues"}


def causes(hospital, sqs):
    rows = hospital.json("causes")
    return sorted((row["route"].removeprefix(sqs.prefix), row["title"]) for row in rows)


def without_source(call):
    status, answer = call.forward()
    for message in answer.get("Messages") or []:
        message["Attributes"].pop("DeadLetterQueueSourceArn", None)
    return status, answer


def test_a_kill_between_commit_and_delete_leaves_one_entry(hospital, sqs):
    sqs.dead_letters("orders", "twin", "twin")
    worker = hospital.worker(env={"WARD_FAULT": "queue-stored:kill"})
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert (states(hospital), sqs.count("orders-dlq")) == ({"open": 2}, 2)
    hospital.drain()
    assert [entry["failures"] for entry in hospital.json("list")] == [1, 1]
    assert sqs.count("orders-dlq") == 0


def test_two_origins_that_share_a_dead_letter_queue_are_two_routes(hospital, sqs):
    sqs.queue("refunds", "orders-dlq")
    quick_rules(hospital, "[route *refunds]\nkind = json:event\n")
    sqs.dead_letters("orders", "order")
    refunds = ['{"event": "Asked"}', '{"event": "Paid"}']
    sqs.dead_letters("refunds", *refunds)
    hospital.drain()
    title = "No error recorded (received too often)"
    assert causes(hospital, sqs) == [
        ("orders", title),
        ("refunds", f"{title}: Asked"),
        ("refunds", f"{title}: Paid"),
    ]
    ask(hospital)
    hospital.drain()
    assert [message["Body"] for message in sqs.empty("orders")] == ["order"]
    assert sorted(message["Body"] for message in sqs.empty("refunds")) == refunds


def test_without_the_source_arn_only_a_sole_source_is_the_origin(hospital, sqs):
    sqs.front.instead["ReceiveMessage"] = without_source
    sqs.dead_letters("orders", "first")
    hospital.drain()
    sqs.queue("refunds", "orders-dlq")
    sqs.dead_letters("orders", "second")
    hospital.drain()
    assert [route for route, _ in causes(hospital, sqs)] == ["orders", "orders-dlq"]


def test_a_lambdas_letter_needs_a_target_and_replays_its_event(hospital, sqs):
    context = {"functionArn": "arn:aws:lambda:::pay", "condition": "RetriesExhausted"}
    record = {
        "requestContext": context,
        "requestPayload": "EVENT",
        "responsePayload": {"errorType": "KeyError", "errorMessage": "no total"},
    }
    sqs.send("orders-dlq", json.dumps(record).replace('"EVENT"', '{"total": 19.990}'))
    failure = {"RequestID": text("r"), "ErrorCode": text("200", "Number")}
    sqs.send("orders-dlq", "{}", MessageAttributes=failure | {"ErrorMessage": text("no card")})
    hospital.drain()
    assert causes(hospital, sqs) == [
        ("orders-dlq", "KeyError: no total"),
        ("orders-dlq", "no card"),
    ]
    assert (
        "no-target"
        in hospital.ward("replay", "state:open", "--why", "x", "--dry-run", status=None).stdout
    )
    quick_rules(hospital, f"[route *-dlq]\ntarget = {sqs.name('orders')}\n")
    batch = ask(hospital)
    hospital.drain()
    replays = sqs.empty("orders")
    assert sorted(m["Body"] for m in replays) == ['{"total": 19.990}', "{}"], checks(
        hospital, batch
    )
    assert all(list(m["MessageAttributes"]) == ["ward-replay"] for m in replays)


def test_what_may_not_be_stored_stays_in_the_queue(hospital, sqs):
    quick_rules(hospital, "[route *]\nstore_payload = no\ninput = reference\n")
    sqs.dead_letters("orders", "private")
    hospital.drain(status=None)
    assert (states(hospital), sqs.count("orders-dlq")) == ({}, 1)
    assert "1 letter stays on the broker" in hospital.json("sources")[0]["problem"]
    assert not sqs.front.calls_of("DeleteMessageBatch")


def test_a_delete_that_fails_is_told_and_doubles_nothing(hospital, sqs):
    sqs.dead_letters("orders", *map(str, range(25)))
    sqs.front.instead["DeleteMessageBatch"] = lambda _: refusal("AccessDenied", 403)
    hospital.worker()
    wait_for(lambda: "DeleteMessageBatch with AccessDenied" in str(hospital.json("sources")))
    sqs.front.instead.clear()
    wait_for(lambda: sqs.count("orders-dlq") == 0)
    wait_for_states(hospital, open=25)


def test_the_doctor_discovers_by_redrive_policy_and_receives_nothing(hospital, sqs):
    sqs.queue("retries", "late-dlq")
    arn = sqs.client.get_queue_attributes(QueueUrl=sqs.url("retries"), AttributeNames=["QueueArn"])
    policy = {"deadLetterTargetArn": arn["Attributes"]["QueueArn"], "maxReceiveCount": 3}
    sqs.queue("work", RedrivePolicy=json.dumps(policy))
    sqs.queue("lambda-dlq")
    sqs.front.attributes[sqs.name("late-dlq")] = {"MessageRetentionPeriod": "1209600"}
    sqs.dead_letters("orders", "a", "b")
    said = " ".join(hospital.ward("doctor").stdout.replace(sqs.prefix, "").split())
    print(said)
    for finding in (
        "orders-dlq takes from orders",
        "late-dlq takes from retries",
        "after that was first sent",
        "a consumer may be retrying from it",
        "no queue's redrive policy names it",
        "from the environment",
    ):
        assert said.count(finding) == 1
    hospital.ward("replay", "state:open", "--why", "x", "--dry-run", status=None)
    assert {call.action for call in sqs.front.calls} <= LOOKS

    sqs.send("retries", "not dead yet")
    sqs.send("lambda-dlq", "not ours to take")
    hospital.drain()
    assert states(hospital) == {"open": 2}
    assert sqs.count("retries") == sqs.count("lambda-dlq") == 1


def test_named_queues_need_no_right_to_list_and_a_missing_one_is_told(hospital, sqs):
    sqs.front.instead["ListQueues"] = lambda _: refusal("AccessDenied", 403)
    sqs.connect(hospital, f"queues = absent, {sqs.url('orders')}, {sqs.name('orders-dlq')}\n")
    sqs.dead_letters("orders", "a")
    hospital.drain(status=None)
    assert states(hospital) == {"open": 1}
    said = hospital.ward("doctor", status=1).stdout
    assert f"there is no queue absent in {REGION}" in said
    assert "the last part of a URL" in said


def test_another_accounts_queues_are_neither_drained_nor_sent_to(hospital, sqs):
    sqs.dead_letters("orders", "a")
    hospital.drain()
    ask(hospital)
    sqs.dead_letters("orders", "b")
    sqs.front.logins[KEY].account = "999999999999"
    hospital.drain(status=None)
    assert (sqs.count("orders"), sqs.count("orders-dlq")) == (0, 1)
    assert f"{REGION}:999999999999" in hospital.ward("doctor", status=1).stdout


def test_a_first_run_asks_and_leads_to_a_resolved_entry(ward, sqs):
    ward.env |= sqs.env
    ward.home.chmod(0o700)
    sqs.dead_letters("orders", "a", "b")
    said = ward.run("worker", "--once", "--sqs", sqs.url("orders-dlq"), status=None).stderr
    assert "is not a region" in said
    console = ward.terminal("--sqs", REGION, size=(80, 24))
    console.wait_for_text(sqs.name("orders-dlq"), "2 messages", "[y/N]")
    print("\n".join(console.lines))
    assert {call.action for call in sqs.front.calls} <= LOOKS
    console.type("y\r")
    console.wait_for_text("2 unresolved")
    print("\n".join(console.lines))
    ward.run("rules", "apply", ward.file("rules.ini", "[replay]\nsettle = 0s\n"), "--yes")
    ward.run("replay", "state:open", "--why", "mended", "--yes")
    sqs.application("orders", lambda _: True)
    wait_for(lambda: len(ward.json("list", "state:resolved")) == 2)
    console.press("q")
    assert console.wait_for_exit() == 0
    assert sqs.count("orders-dlq") == 0
