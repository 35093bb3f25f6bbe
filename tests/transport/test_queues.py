"""What the seam gives every broker that hands over its only copy. RabbitMQ stands for them."""

from pathlib import Path

import pytest

from support.batches import (
    ask,
    quick_rules,
    skip_time,
    states,
    status,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.clock import advance
from support.waiting import wait_for


@pytest.fixture
def hospital(hospital, rabbit):
    hospital.kafka_env, hospital.env = hospital.env, {}
    hospital.config(rabbit.section())
    rabbit.work_queue()
    return hospital


def source(hospital):
    rows = hospital.sql("SELECT * FROM ward.source_statuses WHERE name = 'orders.dlq'")
    return rows[0] if rows else {"problem": None, "status": None}


def test_what_may_not_be_stored_whole_stays_on_the_broker(hospital, rabbit):
    hospital.rules("[route orders]\nstore_payload = no\ninput = reference\n")
    rabbit.dead_letters(3)
    assert "3 letters stay on the broker" in hospital.drain(status=1).stderr
    assert (states(hospital), source(hospital)["drained_at"]) == ({}, None)
    rabbit.wait_for_depth("orders.dlq", 3)

    hospital.worker()
    wait_for(lambda: rabbit.depth("orders.dlq") == 0, "the worker to hold them")
    assert "store_payload = no" in source(hospital)["problem"]
    hospital.rules("[route orders]\nstore_payload = yes\n")
    wait_for_states(hospital, open=3)
    wait_for(lambda: source(hospital)["status"] in ("ok", "warn"), lambda: str(source(hospital)))


@pytest.mark.parametrize("rabbit", [3], indirect=True)  # 4 takes no message of that size
def test_an_oversized_letter_stays_on_the_broker_and_the_rest_come_in(hospital, rabbit):
    huge = b"x" * (18 << 20)
    rabbit.publish("orders.dlq", huge)
    rabbit.dead_letters(2)
    assert "1 letter stays on the broker" in hospital.drain(status=1).stderr
    assert states(hospital) == {"open": 2}
    rabbit.wait_for_depth("orders.dlq", 1)
    assert rabbit.take("orders.dlq")[0].body == huge


def test_receipts_end_after_30_days(hospital, rabbit):
    rabbit.dead_letters(2, message_id="m")
    kept = []
    for days in (0, 29, 2):
        advance(hospital, f"{days} days")
        hospital.drain()
        kept.append(hospital.value("SELECT count(*) > 0 FROM ward.receipt"))
    assert kept == [True, True, False]


def test_a_batch_spans_transports_and_waits_for_a_deep_queue(hospital, rabbit, kafka):
    hospital.env = hospital.kafka_env
    quick_rules(hospital, "[route orders]\nmax_lag = 1\n")
    rabbit.dead_letters(2)
    kafka.dead_letters(2)
    kafka.application()
    rabbit.publish("orders"), rabbit.publish("orders")
    hospital.worker()
    wait_for_states(hospital, open=4)
    wait_for(lambda: hospital.json("stats", "--route", "orders")[0]["lag_words"] == "depth 2")
    assert "only intake reads" in hospital.ward("tail", "orders.dlq", status=1).stderr

    batch = ask(hospital)
    wait_for_states(hospital, resolved=2, queued=2)
    assert "the depth of orders to fall from 2 to 1" in status(hospital, batch)["waiting_for"]
    rabbit.take("orders", 2)
    wait_until(hospital, batch, waiting_for=lambda words: "the readers of orders" in (words or ""))
    assert states(hospital) == {"resolved": 2, "sent": 2}
    rabbit.take("orders", 2)
    wait_for_states(hospital, resolved=4)


def test_a_replay_goes_to_a_cluster_of_another_transport(hospital, rabbit, kafka):
    hospital.env = hospital.kafka_env
    (original,) = kafka.dead_letters(1)
    hospital.worker()
    wait_for(lambda: source(hospital)["status"] and states(hospital), "both clusters")
    batch = ask(hospital, "--to", "shop:orders")
    wait_until(hospital, batch, state="pending")
    hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")
    assert rabbit.take("orders")[0].body == original.value


def test_a_first_run_says_that_it_removes_and_asks_for_each_queue(ward, rabbit):
    rabbit.work_queue()
    rabbit.work_queue("refunds")
    rabbit.dead_letters(2)
    rabbit.dead_letters(1, "refunds")
    flags = ["--rabbitmq", rabbit.url, "--queues"]
    assert "orders.dlq: 2 messages" in ward.run("doctor", *flags, "orders.dlq").stdout

    console = ward.terminal(*flags, "orders.dlq")
    console.wait_for_text("Dead-letter queues", "2 messages", "REMOVES", "[y/N]")
    assert rabbit.depth("orders.dlq") == 2
    console.type("y\r")
    console.wait_for_text("Overview", "2 unresolved")
    console.press("q")
    assert console.wait_for_exit() == 0
    assert rabbit.depth("orders.dlq") == 0
    assert rabbit.url not in Path(ward.env["XDG_STATE_HOME"], "ward/private/brokers").read_text()

    console = ward.terminal(*flags, "refunds.dlq")
    console.wait_for_text("refunds.dlq", "REMOVES", "[y/N]")
    console.type("n\r")
    assert console.wait_for_exit() == 1
    assert rabbit.depth("refunds.dlq") == 1


def test_a_restore_is_a_gap_since_the_broker_has_no_copy(hospital, rabbit):
    quick_rules(hospital)
    rabbit.dead_letters(1)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    hospital.sql("SELECT ward.declare_database(true, 'from the backup')")
    assert source(hospital)["gaps"] == 1
    rabbit.take("orders")
    skip_time(hospital, minutes=1)
    hospital.worker()
    wait_for_states(hospital, parked=1)
    assert "its dead-letter queue lost records" in why_parked(hospital)[0]
