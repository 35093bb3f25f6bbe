"""What ward makes of an origin's dates, partitions and groups."""

import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition, admin

from support.batches import ask, quick_rules, wait_for_states, why_parked
from support.records import NETWORK, Record, order, spring_dead_letter
from support.servers.broker import unsecured_token
from support.waiting import PATIENCE, wait_for


def now_ms():
    return int(time.time() * 1000)


def check(plan, name):
    (found,) = (c for c in plan["checks"] if c["name"] == name)
    return found


def letter_without_payload(kafka, record):
    place = {"topic": record.topic, "partition": 0, "offset": record.offset, "group": "billing"}
    headers = [(f"__dlq.errors.{name}", str(value)) for name, value in place.items()]
    kafka.produce("orders-dlq", [Record(headers=headers)])


@pytest.mark.parametrize("case", ["still ahead", "was ahead", "recreated"])
def test_an_origin_record_dated_after_its_failure(hospital, kafka, case):
    quick_rules(hospital)
    dated = now_ms() + (60_000 if case == "still ahead" else 0)
    if case == "was ahead":
        kafka.produce("orders", [replace(order(0), timestamp=dated - 1000)])
    (original,) = kafka.produce("orders", [replace(order(1), timestamp=dated)])
    letter_without_payload(kafka, original)
    hospital.drain()
    if case == "was ahead":
        hospital.sql("UPDATE ward.failure SET admitted_at = to_timestamp(%s)", [(dated - 1) / 1000])
    elif case == "recreated":
        kafka.delete_topic("orders")
        kafka.produce("orders", [order(2)])
    ask(hospital)
    hospital.drain()

    sent = [record.content for record in kafka.replays("orders")]
    assert sent == ([] if case == "recreated" else [original.content])
    assert ["recreated" in why for why in why_parked(hospital)] == [True] * (1 - len(sent))


def test_a_newer_record_is_found_in_a_partition_that_was_added(hospital, kafka):
    then = now_ms() - 60_000
    kafka.dead_letters(
        Record("failed", key, timestamp=then + n * 10) for n, key in enumerate("ABC")
    )
    kafka.add_partitions("orders", 4)
    others = [("B", then + 5), ("A", then + 8)]
    kafka.produce("orders", (Record("x", key, partition=2, timestamp=at) for key, at in others))
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    flagged = hospital.json("list", f"batch:{batch['id']}", "check:newer-key")
    assert [entry["key"] for entry in flagged] == ["A"]


def test_groups_that_may_not_be_described_are_counted(hospital, kafka, broker):
    kafka.dead_letters(1, group="seen-billing")
    kafka.commit("seen-email", "orders")
    kafka.commit("unrelated", kafka.topic("other"))
    hospital.drain()
    user = kafka.name("user")
    kafka.allow("topic", kafka.prefix, "read", "describe_configs", user=user)
    kafka.allow("group", kafka.name("seen"), "describe", user=user)
    who = (f"User:{user}", "*", "describe", "allow")
    binding = admin.AclBinding("broker", "kafka-cluster", "literal", *who)
    kafka.admin.create_acls([binding])[binding].result(PATIENCE)
    token = hospital.file("token", unsecured_token(user))
    properties = broker.client_properties("SASL_PLAINTEXT", "OAUTHBEARER")
    lines = "".join(f"kafka.{name} = {value}\n" for name, value in properties.items())
    hospital.config(f"[ward]\ntoken_command = cat {token}\n{lines}")

    def sentence():
        args = ("replay", "state:open", "--why", "x", "--dry-run")
        (plan,) = hospital.json(*args, env={"WARD_BROKERS": None})
        return check(plan, "other-groups")["sentence"]

    said = wait_for(lambda: "unknown" in (text := sentence()) and text)
    assert f"will get these too: {kafka.name('seen-email')}; " in said
    assert re.search(r"\d groups? that this Kafka user may not describe", said)


def test_many_groups_share_one_client(hospital, kafka):
    originals = kafka.produce("orders", map(order, range(200)))
    groups = [kafka.name(f"group-{record.offset}") for record in originals]
    letters = map(spring_dead_letter, originals, [NETWORK] * len(groups), groups)
    kafka.produce("orders-dlt", letters)
    kafka.commit(groups[0], "orders", [400])
    past = [TopicPartition(kafka.name("orders"), 0, 400)]
    requests = (ConsumerGroupTopicPartitions(group, past) for group in groups)
    for futures in [kafka.admin.alter_consumer_group_offsets([r]) for r in requests]:
        next(iter(futures.values())).result(PATIENCE)
    quick_rules(hospital)
    hospital.drain()
    ask(hospital)
    worker = hospital.worker()
    wait_for_states(hospital, resolved=200)
    assert hospital.value("SELECT count(*) FROM ward.entries WHERE evidence = 'consumed'") == 200
    for kind, most in {"task": 80, "fd": 150}.items():
        assert len(list(Path(f"/proc/{worker.process.pid}/{kind}").iterdir())) < most
    for future in kafka.admin.delete_consumer_groups(groups).values():
        future.result(PATIENCE)
