"""Chunks that are admitted at the same time by two workers."""

from dataclasses import replace

import pytest

from support.records import NETWORK, order, spring_dead_letter
from support.waiting import wait_for

# Holds an admission between its failures and its entries, if a letter of it has the key "slow".
GATE = """
CREATE FUNCTION public.wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(7) FROM ward.failure f
    WHERE f.entry_id = NEW.id AND f.key = 'slow';
    RETURN NEW;
END $$;
CREATE TRIGGER gate BEFORE INSERT ON ward.entry FOR EACH ROW EXECUTE FUNCTION public.wait_at_gate()
"""
WAITING = """SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event = %s"""


def letter(kafka, number, **fields):
    origin = replace(order(number), topic=kafka.name("orders"), offset=number, **fields)
    return spring_dead_letter(origin, NETWORK, "billing")


def reading(kafka, topic):
    return {"WARD_TOPICS": kafka.name(topic)}


def wait_until_blocked(hospital, event):
    wait_for(lambda: hospital.value(WAITING, [event], login="postgres"), f"a wait for {event}")


def assert_counts_are_kept(hospital):
    kept = "SELECT owner, sum(entries) FROM ward.tally GROUP BY 1 HAVING sum(entries) > 0"
    counted = "SELECT coalesce(owner, '') AS owner, count(*) AS sum FROM ward.entry GROUP BY 1"
    assert hospital.sql(f"{kept} ORDER BY 1") == hospital.sql(f"{counted} ORDER BY 1")
    arrived = "SELECT sum(arrived) FROM ward.flow WHERE (grain, cause_id) = ('hour', 0)"
    assert hospital.value(arrived) == hospital.value("SELECT count(*) FROM ward.entry")


@pytest.fixture
def finish_slow(hospital, kafka):
    """Order 1 is in, and orders 2 and 3 are halfway until this is called."""
    kafka.produce("a-dlt", [letter(kafka, 1)])
    hospital.drain()
    hospital.sql(GATE, login="postgres")
    gate = hospital.connect("postgres")
    gate.execute("SELECT pg_advisory_lock(7)")
    kafka.produce("a-dlt", [letter(kafka, 2, key="slow"), letter(kafka, 3)])
    slow = hospital.worker("--once", env=reading(kafka, "a-dlt"))
    wait_until_blocked(hospital, "advisory")

    def finish():
        gate.close()
        assert slow.wait_for_exit() == 0

    return finish


def test_new_work_of_one_cause_does_not_wait_for_another_worker(hospital, kafka, finish_slow):
    kafka.produce("b-dlt", [letter(kafka, 4), letter(kafka, 5)])
    hospital.drain(env=reading(kafka, "b-dlt"))
    assert sorted(row["key"] for row in hospital.json("list")) == ["ORD-1", "ORD-4", "ORD-5"]
    finish_slow()
    assert [cause["backlog"] for cause in hospital.json("causes")] == [5]
    assert_counts_are_kept(hospital)


def test_the_same_work_in_two_chunks_at_once_is_one_entry(hospital, kafka, finish_slow):
    kafka.produce("b-dlt", [letter(kafka, 4), letter(kafka, 3)])
    other = hospital.worker("--once", env=reading(kafka, "b-dlt"))
    wait_until_blocked(hospital, "transactionid")
    finish_slow()
    assert other.wait_for_exit() == 0
    failures = sorted((row["key"], row["failures"]) for row in hospital.json("list"))
    assert failures == [("ORD-1", 1), ("ORD-3", 2), ("ORD-4", 1), ("slow", 1)]
    assert sorted(source["admitted"] for source in hospital.json("sources")) == [2, 3]
    assert_counts_are_kept(hospital)


def test_a_cause_that_is_assigned_meanwhile_takes_the_chunk_along(hospital, finish_slow):
    hospital.ward("assign", "cause:1", "--owner", "me", "--yes", login="operator")
    finish_slow()
    assert [row["owner"] for row in hospital.json("list")] == ["operator"] * 3
    assert_counts_are_kept(hospital)
