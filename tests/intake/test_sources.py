"""Following topics: where they start, and what happens when they or the workers change."""

import signal
import socket
import struct
import time
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from support.records import Record, order
from support.waiting import wait_for

HOUR_MS = 3_600_000


def orders(first, count, **fields):
    return [replace(order(n), **fields) for n in range(first, first + count)]


def keys(hospital):
    """The numbers of the orders admitted, one for each failure."""
    return sorted(int(row["key"][4:]) for row in hospital.sql("SELECT key FROM ward.failures"))


def wait_for_keys(hospital, expected):
    wait_for(lambda: keys(hospital) == list(expected), lambda: f"{expected}: {keys(hospital)}")


def historic(hospital):
    return hospital.value("SELECT array_agg(historic ORDER BY id) FROM ward.entries")


def drained_at(hospital):
    return hospital.value("SELECT min(drained_at) FROM ward.source_cursors")


def now(hospital):
    return hospital.value("SELECT ward.clock()")


def wait_until_drained(hospital):
    moment = now(hospital)
    wait_for(lambda: (at := drained_at(hospital)) and at > moment, "the sources to be drained")


def test_new_topics_and_partitions_are_picked_up(hospital, kafka):
    kafka.produce("a-dlt", orders(0, 1))
    kafka.produce("ordinary", orders(99, 1))
    hospital.worker()
    wait_for_keys(hospital, [0])
    kafka.produce("b-dlq", orders(1, 1))
    kafka.add_partitions("a-dlt", 2)
    kafka.produce("a-dlt", orders(2, 1, partition=1))
    wait_for_keys(hospital, range(3))
    assert historic(hospital) == [True, False, False]

    wait_until_drained(hospital)
    shown = [
        (s["name"], s["status"], s["lanes"], s["lag"], s["rate"]) for s in hospital.json("sources")
    ]
    assert shown == [(kafka.name("a-dlt"), "ok", 2, 0, 2), (kafka.name("b-dlq"), "ok", 1, 0, 1)]
    assert [w["clusters"] for w in hospital.json("sources", "--workers")] == [["default"]]


@pytest.mark.parametrize("start, first", [("earliest", 0), ("now", 4), ("90m", 3), ("group:", 1)])
def test_a_new_source_starts_where_the_config_says(hospital, kafka, start, first):
    moment = int(time.time() * 1000)
    kafka.produce(
        "a-dlt", [replace(order(n), timestamp=moment - (4 - n) * HOUR_MS) for n in range(4)]
    )
    kafka.commit("old", "a-dlt", [1])
    hospital.config(f"[ward]\nstart = {start}{kafka.name('old') if start == 'group:' else ''}\n")
    hospital.drain()
    kafka.produce("a-dlt", orders(4, 1))
    hospital.drain()
    assert keys(hospital) == list(range(first, 5))
    assert historic(hospital) == [True] * (4 - first) + [False]


def test_offsets_are_committed_for_lag_monitors(hospital, kafka):
    (record,) = kafka.produce("a-dlt", orders(0, 1))
    hospital.drain()
    group = "ward-" + hospital.value("SELECT id FROM ward.whoami()")
    with Consumer({"bootstrap.servers": kafka.address, "group.id": group}) as monitor:
        assert monitor.committed([TopicPartition(record.topic, 0)])[0].offset == 1
    assert hospital.json("sources")[0]["status"] == "unread"


def test_offsets_deleted_before_they_were_read_are_a_gap(hospital, kafka):
    kafka.produce("a-dlt", orders(0, 2))
    hospital.drain()
    kafka.produce("a-dlt", orders(2, 8))
    kafka.delete_records("a-dlt", before=7)
    hospital.drain()
    assert keys(hospital) == [0, 1, 7, 8, 9]
    (source,) = hospital.json("sources")
    assert (source["gaps"], source["lost"], source["lag"]) == (1, 5, 0)
    assert "5 offsets were deleted" in hospital.ward("sources", "--notices").stdout


@pytest.mark.parametrize("count", [4, 10, 15])
def test_a_recreated_topic_is_read_from_its_start(hospital, kafka, count):
    kafka.topic("a-dlt", partitions=2)
    kafka.produce("a-dlt", orders(0, 10, partition=0))
    hospital.drain()
    kafka.delete_topic("a-dlt")
    kafka.produce("a-dlt", orders(10, count))
    hospital.drain()
    assert keys(hospital) == list(range(10 + count))
    assert [n["kind"] for n in hospital.json("sources", "--notices")] == ["recreated"]
    assert hospital.json("sources")[0]["lanes"] == 1


def test_a_topic_recreated_while_the_worker_is_frozen_is_noticed(hospital, kafka):
    kafka.produce("a-dlt", orders(0, 10))
    worker = hospital.worker()
    wait_for_keys(hospital, range(10))
    wait_until_drained(hospital)
    worker.signal(signal.SIGSTOP)
    kafka.delete_topic("a-dlt")
    kafka.produce("a-dlt", orders(10, 15))
    worker.signal(signal.SIGCONT)
    wait_for_keys(hospital, range(25))


def test_records_that_come_again_at_their_offsets_are_not_admitted_twice(hospital, kafka):
    records = orders(0, 5, timestamp=int(time.time() * 1000))
    kafka.produce("a-dlt", records)
    hospital.drain()
    kafka.delete_topic("a-dlt")
    kafka.produce("a-dlt", [*records[:3], *orders(5, 1)])
    hospital.drain()
    assert keys(hospital) == list(range(6))


def test_aborted_records_are_no_entries_and_no_lag(hospital, kafka):
    kafka.transaction("a-dlt", orders(0, 3), commit=True)
    kafka.transaction("a-dlt", orders(3, 2), commit=False)
    for _ in range(2):
        hospital.drain()
        assert keys(hospital) == [0, 1, 2]
        assert [(s["lag"], s["notices"]) for s in hospital.json("sources")] == [(0, 0)]


def test_a_source_is_not_drained_behind_an_open_transaction(hospital, kafka):
    topic = kafka.topic("a-dlt")
    producer = Producer(
        {"bootstrap.servers": kafka.address, "transactional.id": topic, "log_level": 2}
    )
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, key="ORD-0")
    producer.flush()
    kafka.produce("a-dlt", orders(1, 1))
    hospital.drain()
    assert (keys(hospital), drained_at(hospital)) == ([], None)

    producer.commit_transaction()
    hospital.worker()
    wait_until_drained(hospital)
    assert keys(hospital) == [0, 1]


@pytest.mark.parametrize("step", ["intake-read", "intake-staged", "intake-admitted"])
def test_a_worker_killed_at_any_step_loses_and_repeats_nothing(hospital, kafka, step):
    kafka.topic("a-dlt", partitions=3)
    kafka.produce("a-dlt", orders(0, 50))
    assert hospital.worker(env={"WARD_FAULT": f"{step}:kill"}).wait_for_exit() == -signal.SIGKILL
    hospital.drain()
    assert keys(hospital) == list(range(50))


def test_a_worker_that_wakes_with_an_old_chunk_admits_none_of_it(hospital, kafka):
    kafka.dead_letters(5)
    worker = hospital.worker(env={"WARD_FAULT": "intake-staged:stop"})
    stat = f"/proc/{worker.process.pid}/stat"
    wait_for(lambda: ") T " in Path(stat).read_text(), "the worker to freeze")
    hospital.drain()
    worker.signal(signal.SIGCONT)
    kafka.dead_letters(1)
    wait_for_keys(hospital, range(1, 7))
    assert hospital.json("sources")[0]["admitted"] == 6


def test_workers_share_partitions_and_take_over_from_a_killed_one(hospital, kafka):
    kafka.topic("a-dlt", partitions=4)
    first, _ = hospital.worker(), hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.source_reader") == 2)
    kafka.produce("a-dlt", orders(0, 40))
    hospital.drain()
    assert keys(hospital) == list(range(40))
    first.kill()
    kafka.produce("a-dlt", orders(40, 40))
    wait_for_keys(hospital, range(80))


def test_tail_shows_the_newest_records_masked(hospital, kafka):
    hospital.rules("[mask]\nfields = card\nheaders = token\n")
    value = '{"card":"4111","note":"\x1b[2J"}'
    kafka.produce(
        "a-dlt", [*orders(0, 3), Record(value, "last", [("token", "s3cret"), ("n", None)])]
    )
    hospital.drain()
    rows = hospital.json("tail", kafka.name("a-dlt"), "--limit", 2, login="operator")
    assert [(r["offset"], r["key"]) for r in rows] == [(2, "ORD-2"), (3, "last")]
    assert rows[1]["value"] == '{"card":"***","note":"\\x1b[2J"}'
    assert rows[1]["headers"] == ["token=***", "n=(null)"]

    hospital.ward("tail", kafka.name("a-dlt"), login="viewer", status=1)
    assert "no source" in hospital.ward("tail", kafka.topic("orders"), status=1).stderr


@pytest.fixture
def mock():
    """A producer, and the address of the cluster that librdkafka embeds in it."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 2})
    (broker,) = producer.list_topics(timeout=10).brokers.values()
    return producer, (broker.host, broker.port)


def produce_damaged_batch(address, topic):
    """Two records that claim to be gzip and are not, which Apache Kafka would refuse."""
    batch = struct.pack(">ibIhiqqqhii", 0, 2, 0, 1, 1, 0, 0, -1, -1, -1, 2) + b"not gzip"
    batch = struct.pack(">qi", 0, len(batch)) + batch
    header = struct.pack(">hhih", 0, 3, 1, -1)  # Produce, version 3
    body = struct.pack(">hhiih", -1, 1, 1000, 1, len(topic)) + topic.encode()
    request = header + body + struct.pack(">iii", 1, 0, len(batch)) + batch
    with socket.create_connection(address) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        assert connection.recv(4)


def test_unreadable_records_get_entries_and_block_nothing(hospital, mock):
    producer, address = mock
    producer.produce("a-dlt", key="before", partition=0)
    producer.flush()
    produce_damaged_batch(address, "a-dlt")
    producer.produce("a-dlt", key="after", partition=0)
    producer.flush()
    hospital.drain("--brokers", "{}:{}".format(*address), "--topics", "a-dlt")
    assert hospital.sql(
        "SELECT f.position, coalesce(f.key, c.exception) AS what"
        " FROM ward.failures f JOIN ward.causes c ON c.id = f.cause_id ORDER BY 1"
    ) == [
        {"position": position, "what": what}
        for position, what in enumerate(["before", "UnreadableRecord", "UnreadableRecord", "after"])
    ]


def test_the_usual_names_are_found_and_two_clusters_stay_apart(hospital, kafka, mock):
    producer, (host, port) = mock
    usual = [
        "a-dlt",
        "a.DLT",
        "a_dlq",
        "dlq.a",
        "dead-letter-topic-a",
        "error.a.g",
        kafka.name("a-dlt"),
    ]
    for topic in [*usual, "orders", "adult", "a-retry", "error.log"]:
        producer.produce(topic, key="ORD-1")
    producer.flush()
    kafka.produce("a-dlt", orders(0, 1))
    hospital.config(f"[cluster eu]\nbrokers = {host}:{port}\n")
    hospital.drain()
    assert {(s["cluster"], s["name"], s["admitted"]) for s in hospital.json("sources")} == {
        ("default", kafka.name("a-dlt"), 1),
        *(("eu", topic, 1) for topic in usual),
    }
    assert "--cluster" in hospital.ward("tail", kafka.name("a-dlt"), status=2).stderr
    assert hospital.json("tail", kafka.name("a-dlt"), "--cluster", "eu")[0]["key"] == "ORD-1"
