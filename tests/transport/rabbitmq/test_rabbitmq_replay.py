"""Sending to one queue, exactly, and knowing what became of it."""

import pytest

from support.batches import (
    ask,
    checks,
    quick_rules,
    states,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.rabbitmq import Field, virtual_host
from support.waiting import wait_for

both_versions = pytest.mark.parametrize("rabbit", [3, 4], indirect=True)

SCALARS = {
    "bool": Field.of("t", "B", 1),
    "int8": Field.of("b", "b", -128),
    "uint8": Field.of("B", "B", 255),
    "int16": Field.of("s", "h", -32768),
    "uint16": Field.of("u", "H", 65535),
    "int32": Field.of("I", "i", -(2**31)),
    "uint32": Field.of("i", "I", 2**32 - 1),
    "int64": Field.of("l", "q", -(2**63)),
    "float": Field.of("f", "f", 0.1),
    "double": Field.of("d", "d", 0.1 + 0.2),
    "decimal": Field.of("D", "Bi", 3, -1990),
    "timestamp": Field.of("T", "Q", 1_700_000_000),
    "void": Field("V", b""),
    "bytes": Field.sized("x", b"\x00\xff"),
    "string": 'é "quoted"',
    "empty": "",
}
HEADERS = SCALARS | {"array": [*SCALARS.values(), []], "table": SCALARS | {"$int8": {"5%": {}}}}
PROPERTIES = {
    "content_type": "application/x-protobuf",
    "content_encoding": "identity",
    "delivery_mode": 2,
    "priority": 3,
    "correlation_id": "c-1",
    "reply_to": "answers",
    "message_id": "m-1",
    "timestamp": 1_700_000_000,
    "type": "OrderPlaced",
    "app_id": "shop",
}


@pytest.fixture
def hospital(hospital, rabbit):
    hospital.env = {}
    hospital.config(rabbit.section())
    quick_rules(hospital)
    return hospital


def approve(hospital, batch):
    wait_until(hospital, batch, state="pending")
    hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")


@both_versions
def test_every_type_of_header_and_a_binary_body_come_back(hospital, rabbit):
    rabbit.work_queue(dead="quorum")
    body = bytes(range(256)) * 1000
    rabbit.publish("orders", body, headers=HEADERS, **PROPERTIES)
    (original,) = rabbit.take("orders", fail=True)
    assert original.headers == HEADERS
    hospital.worker()
    wait_for_states(hospital, open=1)
    shown = " ".join(hospital.ward("show", 1).stdout.split())
    assert "decimal -1.990 (decimal)" in shown
    assert "type OrderPlaced (property)" in shown

    ask(hospital)
    (replay,) = rabbit.take("orders")
    assert replay.headers.pop("ward-replay").endswith(":1:1")
    assert (replay.body, vars(replay.properties)) == (body, vars(original.properties))
    wait_for_states(hospital, resolved=1)


def test_an_edited_header_has_its_type_or_is_left_out(hospital, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(2, headers={"n": Field.of("s", "h", 7)})
    hospital.drain()
    # Where the rules name a cluster, only the plan knows the target.
    quick_rules(hospital, "[route orders]\ntarget = shop:orders\n")
    for entry, value in ((1, 8), (2, 40000)):
        editor = f"sed -i 's/^n (int16)=7$/n (int16)={value}/'"
        hospital.ward(
            "edit", entry, "--part", "headers", "--why", "w", "--yes", env={"EDITOR": editor}
        )
    batch = ask(hospital)
    hospital.worker()
    wait_for(lambda: "bad-header" in checks(hospital, batch))
    assert checks(hospital, batch)["bad-header"]["verdict"] == "out"
    assert "1 entry (2) with the header n (int16)" in str(checks(hospital, batch)["bad-header"])
    approve(hospital, batch)
    assert rabbit.take("orders")[0].headers["n"] == Field.of("s", "h", 8)


def route_by_key(rabbit, key):
    rabbit.queue("orders", dead_letter_exchange="dead")
    rabbit.queue("orders.dlq")
    rabbit.bind("orders", "shop", key)
    rabbit.bind("orders.dlq", "dead", key)
    rabbit.publish(key, exchange="shop")
    rabbit.take("orders", fail=True)


@both_versions
def test_replays_return_through_an_exchange_that_routes_by_key(hospital, rabbit):
    route_by_key(rabbit, "order.placed")
    quick_rules(hospital, settle="1h")
    hospital.worker()
    for failures in (1, 2, 3):
        wait_for(lambda n=failures: hospital.json("list", f"state:open failures:{n}..{n}"))
        ask(hospital)
        (replay,) = rabbit.take("orders", fail=True)
        assert replay.headers["ward-routing-key"] == "order.placed"
        assert "x-death" not in replay.headers
    assert len(hospital.json("list", "state:any")) == 1


def test_a_key_that_names_another_queue_needs_an_exchange(hospital, rabbit):
    rabbit.queue("audit")
    route_by_key(rabbit, "audit")
    worker = hospital.worker()
    wait_for_states(hospital, open=1)
    batch = ask(hospital)
    assert wait_for(lambda: checks(hospital, batch).get("key-names-queue"))["verdict"] == "out"
    worker.stop()

    rabbit.bind("orders", "replays", "", "headers", arguments={"ward-queue": "orders"})
    hospital.config(rabbit.section(exchange="replays"))
    hospital.worker()
    wait_for_states(hospital, open=1)
    ask(hospital)
    assert rabbit.take("orders")[0].routing_key == "audit"
    assert rabbit.depth("audit") == 0


@both_versions
def test_only_the_failing_queue_gets_the_replay(hospital, rabbit):
    rabbit.work_queue()
    for queue, key in (("orders", "placed"), ("shipping", "placed"), ("audit", "copy")):
        if queue != "orders":
            rabbit.queue(queue)
        rabbit.bind(queue, "shop", key)
    more = {"headers": {"CC": ["copy", "audit"]}, "user_id": "admin", "expiration": "600000"}
    rabbit.publish("placed", exchange="shop", delivery_mode=1, **more)
    rabbit.take("orders", fail=True)
    hospital.worker()
    wait_for_states(hospital, open=1)

    ask(hospital)
    (replay,) = rabbit.take("orders")
    assert set(replay.headers) == {"ward-replay", "ward-routing-key"}
    sent = replay.properties
    assert (sent.user_id, sent.expiration, sent.delivery_mode) == (None, None, 2)
    assert (rabbit.depth("shipping"), rabbit.depth("audit")) == (1, 1)


def test_a_target_that_is_deleted_during_a_batch_parks(hospital, rabbit):
    rabbit.work_queue(max_length=1, overflow="reject-publish")
    for _ in range(2):
        rabbit.dead_letters(1)
    hospital.drain()
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, sent=1)
    rabbit.channel.queue_delete("orders")
    wait_for_states(hospital, sent=1, parked=1)
    assert "no longer exists" in why_parked(hospital)[0]


def test_a_replay_that_no_queue_takes_parks(hospital, rabbit):
    rabbit.work_queue()
    rabbit.channel.exchange_declare("replays", "headers")
    hospital.config(rabbit.section(exchange="replays"))
    rabbit.dead_letters(2)
    hospital.drain()
    ask(hospital)
    hospital.worker()
    wait_for_states(hospital, parked=2)
    assert "no binding" in why_parked(hospital)[1]


@both_versions
def test_a_full_target_is_waited_for(hospital, rabbit):
    rabbit.work_queue(max_length=2, overflow="reject-publish")
    originals = rabbit.dead_letters(2) + rabbit.dead_letters(1)
    hospital.drain()
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, sent=2, waiting_for=lambda why: why and "full" in why)
    assert [m.body for m in rabbit.take("orders", 3)] == [m.body for m in originals]
    wait_for_states(hospital, resolved=3)
    assert rabbit.depth("orders") == 0


def test_a_body_past_the_brokers_limit_parks_alone(hospital, rabbit):
    rabbit.work_queue()
    with virtual_host(3) as old:
        old.queue("large.dlq")
        for body in (b"before", bytes(16 * 1024 * 1024 + 1), b"after"):
            old.publish("large.dlq", body)
        elder = old.section("large.dlq").replace("shop", "elder", 1)
        hospital.config(rabbit.section() + elder)
        hospital.drain()
        hospital.worker()
        approve(hospital, ask(hospital, "--to", "shop:orders"))
        assert [replay.body for replay in rabbit.take("orders", 2)] == [b"before", b"after"]
        assert "larger than" in wait_for(lambda: why_parked(hospital))[0]


def test_a_memory_alarm_leaves_one_chunk_unknown_and_never_resent(hospital_alone):
    hospital, rabbit = hospital_alone
    rabbit.work_queue()
    rabbit.dead_letters(3)
    hospital.drain()
    quick_rules(hospital)
    hospital.worker()
    batch = ask(hospital, "--canary", 1)
    wait_until(hospital, batch, sent=1)
    rabbit.server.control("set_vm_memory_high_watermark", "0.0000001")
    try:
        rabbit.take("orders")
        wait_for_states(hospital, resolved=1, parked=2)
        assert all("blocks publishers" in why for why in why_parked(hospital))

        held = ask(hospital, "3", "--include", "outcome-unknown")
        approve(hospital, held)
        wait_until(hospital, held, sent=0, waiting_for=lambda why: why and "blocks" in why)
        hospital.ward("batch", "cancel", held["id"], "--why", "alarm", "--yes", login="operator")
    finally:
        rabbit.server.control("set_vm_memory_high_watermark", "0.6")
    markers = [replay.headers["ward-replay"] for replay in rabbit.take("orders", 2)]
    assert [marker[13:] for marker in markers] == ["2:1", "3:1"]
    assert rabbit.depth("orders") == 0
    assert states(hospital) == {"resolved": 1, "parked": 2}


@pytest.fixture
def hospital_alone(empty_hospital):
    with virtual_host(4, alone=True) as rabbit:
        empty_hospital.init()
        empty_hospital.env = {}
        empty_hospital.config(rabbit.section())
        yield empty_hospital, rabbit


def test_a_spring_letter_needs_a_target(hospital, rabbit):
    rabbit.queue("orders")
    rabbit.queue("orders.dlq")
    failure = {
        "x-exception-message": "Connection refused",
        "x-exception-stacktrace": "a.Wrapper: no\nCaused by: java.net.ConnectException: refused\n",
        "x-original-exchange": "shop",
        "x-original-routingKey": "order.placed",
    }
    rabbit.publish("orders.dlq", headers=failure, expiration="600000")
    hospital.drain()
    plan = hospital.ward("replay", "state:open", "--why", "w", "--dry-run", status=None)
    assert "no-target" in plan.stdout

    quick_rules(hospital, "[route orders.dlq]\ntarget = orders\n")
    ask(hospital)
    hospital.worker()
    (replay,) = rabbit.take("orders")
    assert set(replay.headers) == {"ward-replay", "ward-routing-key"}
    assert replay.properties.expiration is None
