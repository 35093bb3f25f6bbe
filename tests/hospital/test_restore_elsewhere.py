"""A restore whose replays went elsewhere than the rules say, or whose cluster is gone."""

from dataclasses import replace

import pytest
from test_restore import audited, by_key, dump, once, restore, sent_keys

from support.batches import ask, quick_rules, skip_time, states, status
from support.records import MARKER, NETWORK, order, spring_dead_letter
from support.waiting import wait_for


def aimed_elsewhere(hospital, kafka):
    """One letter from before the backup, and two from after it."""
    quick_rules(hospital, f"[route *]\ntarget = {kafka.topic('other')}\n", settle="1h")
    kafka.dead_letters(1)
    hospital.drain()
    backup = dump(hospital)
    kafka.dead_letters(2)
    hospital.drain()
    return backup


def stopped(hospital):
    return hospital.value("SELECT stopped FROM ward.restore_status")


@pytest.mark.parametrize("way", ["to", "rules"])
def test_replays_to_the_origin_are_found_whatever_the_target_is(hospital, kafka, way):
    backup = aimed_elsewhere(hospital, kafka)
    if way == "to":
        batch = ask(hospital, "key:ORD-1,ORD-2", "--to", kafka.name("orders"))
        hospital.drain()
        hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")
    else:
        quick_rules(hospital, settle="1h")
        ask(hospital, "key:ORD-1,ORD-2")
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2)
    restore(hospital, backup)

    hospital.drain()
    assert by_key(hospital) == {"ORD-1": "sent", "ORD-2": "sent", "ORD-3": "open"}
    assert "orders: 2 replays found" in str(audited(hospital, "reconcile"))


def test_a_replay_that_fits_no_entry_parks_the_letters_of_any_target(hospital, kafka):
    backup = aimed_elsewhere(hospital, kafka)
    marker = f"{hospital.value('SELECT id FROM ward.hospital')}:2:1"
    kafka.produce("orders", [replace(order(2), value=b"{}", headers=[(MARKER, marker.encode())])])
    restore(hospital, backup)

    hospital.drain()
    assert by_key(hospital) == {"ORD-1": "open", "ORD-2": "parked", "ORD-3": "parked"}
    assert "2 entries parked, 1 more found and matched to no entry" in str(
        audited(hospital, "reconcile")
    )


def test_a_return_that_was_queued_during_the_review_is_not_sent(hospital, kafka):
    quick_rules(hospital, settle="1h", max_returns=100)
    kafka.dead_letters(1)
    hospital.drain()
    backup = dump(hospital)
    ask(hospital)
    hospital.drain()
    (first,) = kafka.replays("orders")
    kafka.produce("orders-dlt", [spring_dead_letter(first, NETWORK, kafka.name("billing"))])
    hospital.drain()
    ask(hospital)
    hospital.drain()
    restore(hospital, backup)

    hospital.sql("UPDATE ward.incarnation SET search_at = now() + '1 hour'")
    worker = hospital.worker()
    wait_for(lambda: states(hospital) == {"open": 2})
    batch = ask(hospital)
    assert stopped(hospital)
    skip_time(hospital, minutes=61)
    wait_for(lambda: status(hospital, batch)["state"] == "done")
    worker.stop()
    assert sent_keys(kafka) == {"ORD-1": 2}
    rows = hospital.sql("SELECT replays, failures FROM ward.entries")
    assert rows == [{"replays": 2, "failures": 2}]


def meet_staging(hospital, kafka, elsewhere):
    quick_rules(hospital, settle="1h")
    kafka.dead_letters(1)
    hospital.drain()
    topic = elsewhere.topic("orders-dlt")
    hospital.config(f"[cluster staging]\nbrokers = {elsewhere.address}\ntopics = {topic}\n")
    hospital.drain(env={"WARD_BROKERS": None})
    hospital.config("")


def test_a_cluster_with_nothing_at_stake_is_not_waited_for(hospital, kafka, elsewhere):
    meet_staging(hospital, kafka, elsewhere)
    restore(hospital, dump(hospital))
    hospital.drain()
    assert not stopped(hospital)


def test_a_cluster_that_was_not_waited_for_is_reviewed_when_it_is_back(hospital, kafka):
    quick_rules(hospital, settle="1h")
    kafka.dead_letter_topic("orders")
    hospital.drain()
    backup = dump(hospital)
    kafka.dead_letters(2)
    hospital.drain()
    ask(hospital, 1)
    hospital.drain()
    restore(hospital, backup)

    hospital.sql("DELETE FROM ward.worker")
    for _ in range(2):
        hospital.drain(env={"WARD_BROKERS": None})
    assert not stopped(hospital)
    hospital.drain()
    assert sorted(by_key(hospital).values()) == ["open", "sent"]


def test_an_admin_retires_a_cluster_that_a_review_waits_for(hospital, kafka, elsewhere):
    elsewhere.dead_letters(1)
    meet_staging(hospital, kafka, elsewhere)
    restore(hospital, dump(hospital))
    worker = hospital.worker()
    blocked = f"sending has stopped for policies, {kafka.name('orders')}, because"
    wait_for(lambda: blocked in worker.log)
    hint = "an admin can run: ward cluster retire staging"
    wait_for(lambda: hint in hospital.ward("doctor", status=None).stdout)
    assert "\\n" not in hospital.ward("sources", "--workers").stdout

    words = ["--why", "switched off", "--yes"]
    assert "still reads" in hospital.ward("cluster", "retire", "default", *words, status=1).stderr
    skip_time(hospital, seconds=7)
    hospital.ward("cluster", "retire", "staging", *words)
    wait_for(lambda: not stopped(hospital))
    assert audited(hospital, "cluster-retire") == ["switched off"]
    assert states(hospital) == {"open": 1, "parked": 1}
    assert "retired" in [source["status"] for source in hospital.json("sources")]
