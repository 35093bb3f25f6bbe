"""Retry policies: their delays, whom they leave alone, probing, exhaustion and the switch."""

import itertools

import pytest

from support.clock import advance
from support.records import INVALID, NETWORK, OUTAGE, TIMEOUT
from support.waiting import wait_for

HOURLY = "[policy hourly]\nkind = schedule\ndelay = 1h\n"


def admit(hospital, kafka, rules, *groups):
    """Dead letters that arrive after the topic became a source, and so are not historic."""
    hospital.rules(rules)
    kafka.dead_letter_topic("orders")
    hospital.drain()
    for count, failure in groups:
        kafka.dead_letters(count, failure)
    hospital.drain()


def step(hospital):
    """What a worker does for the policies, without sending anything."""
    while hospital.value("SELECT ward.policy_step()", login="worker"):
        pass


def states(hospital):
    return [row["state"] for row in hospital.sql("SELECT state FROM ward.entries ORDER BY id")]


def waits(hospital):
    rows = hospital.sql(
        "SELECT id, due_at - changed_at AS wait"
        " FROM ward.retries JOIN ward.entries ON id = entry_id"
    )
    return {row["id"]: row["wait"].total_seconds() for row in rows}


def parkings(hospital):
    rows = hospital.sql("SELECT actor, why FROM ward.audits WHERE action = 'park' ORDER BY id")
    return [(row["actor"], row["why"]) for row in rows]


def batch_sizes(hospital):
    return [row["entries"] for row in hospital.sql("SELECT entries FROM ward.batches ORDER BY id")]


def test_every_kind_is_a_preset_of_one_delay(hospital):
    cases = {
        "kind = continuous": [30, 30, 30, 30],
        "kind = times\nmax_attempts = 2\ndelay = 5s": [5, 5, None, None],
        "kind = schedule\ndelay = 1m": [60, 60, 60, 60],
        "kind = linear\ndelay = 10s\nstep = 5s\nmax_delay = 1m": [10, 15, 20, 60],
        "kind = exponential\ndelay = 1s\nfactor = 3\nmax_delay = 1h": [1, 3, 9, 3600],
        "kind = exponential\ndelay = 8s\njitter = 50%\nmax_delay = 16s": [6, 12, 12, 12],
        "kind = random\nmin_delay = 10s\nmax_delay = 20s": [15, 15, 15, 15],
        "kind = delays\ndelays = 1s, 5s, 250ms": [1, 5, 0.25, None],
        "kind = abort": [None, None, None, None],
    }
    hospital.rules("".join(f"[policy p{n}]\n{text}\n" for n, text in enumerate(cases)))
    hospital.sql("SET search_path = ward")
    for n, (text, expected) in enumerate(cases.items()):
        delays = hospital.value(
            "SELECT array_agg(date_part('epoch',"
            "    ward.policy_delay(ward.rules() -> 'policies' -> %s::integer, attempt, 0.5)))"
            " FROM unnest(ARRAY[1, 2, 3, 100000]) attempt",
            [n],
        )
        assert delays == expected, text


def test_the_schedule_follows_rules_reasons_and_people(hospital, kafka):
    kafka.dead_letters(1, NETWORK)
    admit(hospital, kafka, "", (3, NETWORK), (1, INVALID))
    assert waits(hospital) == {}

    hospital.rules(HOURLY + "reason = network")
    step(hospital)
    assert waits(hospital) == {2: 3600, 3: 3600, 4: 3600}, "1 is historic, and 5 is invalid"

    hospital.ward("hold", 2, "--why", "mine", "--yes")
    hospital.ward("edit", 3, "--file", hospital.file("new", "{}"), "--why", "typo", "--yes")
    assert waits(hospital) == {4: 3600}
    hospital.ward("reopen", 2, "--why", "yours", "--yes")
    hospital.sql("UPDATE ward.cause SET reason = 'network', corrected = true")
    hospital.rules("[policy spread]\nreason = network\nkind = random\nmin_delay=1h\nmax_delay=2h")
    step(hospital)
    spread = waits(hospital)
    assert set(spread) == {2, 4, 5}
    assert len(set(spread.values())) == 3
    assert all(3600 <= wait <= 7200 for wait in spread.values())

    hospital.sql("UPDATE ward.cause SET reason = 'invalid' WHERE exception ~ 'Validation'")
    step(hospital)
    assert set(waits(hospital)) == {2, 4}
    hospital.rules("")
    step(hospital)
    assert hospital.value("SELECT count(*) FROM ward.retry") == 0
    assert batch_sizes(hospital) == []


def test_abort_age_and_a_failed_check_park_with_a_why(hospital, kafka):
    rules = (
        "[policy never]\nreason = invalid\nkind = abort\n"
        "[policy aged]\nreason = network\nkind = schedule\ndelay = 3h\nmax_age = 2h\n" + HOURLY
    )
    admit(hospital, kafka, rules, (1, INVALID), (1, TIMEOUT), (1, NETWORK))
    assert states(hospital) == ["parked", "open", "open"]
    for _ in range(3):
        advance(hospital, "61 minutes")
        step(hospital)
    assert states(hospital) == ["parked"] * 3
    aborted, excluded, aged = parkings(hospital)
    assert aborted == ("policy:never", "policy never allows no replay")
    assert excluded[1].startswith("policy hourly cannot replay it: batch 1 failed the check")
    assert aged == ("policy:aged", "policy aged gave up at the age of 2h 0m")
    assert batch_sizes(hospital) == [0]

    hospital.ward("reopen", 3, "--why", "once more", "--yes")
    step(hospital)
    assert states(hospital)[2] == "open", "its age counts from the reopening"


def test_the_switch_stops_everything_and_is_audited(hospital, kafka):
    admit(hospital, kafka, HOURLY, (12, NETWORK))
    hospital.ward("automatic", "off", "--yes", login="viewer", status=1)
    hospital.ward("automatic", "maybe", "--yes", status=2)
    hospital.ward("automatic", "off", "--why", "incident", "--yes", login="operator")
    assert "already off" in hospital.ward("automatic", "off", "--yes").stderr
    advance(hospital, "1 hour")
    hospital.drain()
    assert batch_sizes(hospital) == []

    hospital.ward("automatic", "--yes", login="operator")
    hospital.ward("batch", "approve", 1, "--yes", login="approver")
    hospital.drain()
    assert len(kafka.replays("orders")) == 12
    audit = hospital.sql(
        "SELECT actor, action FROM ward.audits WHERE action ~ '^(automatic|replay)' ORDER BY id"
    )
    assert [tuple(row.values()) for row in audit] == [
        ("operator", "automatic-off"),
        ("operator", "automatic-on"),
        ("policy:hourly", "replay"),
    ]


def test_a_failing_cause_is_probed_and_then_the_rest_follow(hospital, kafka):
    rules = "[replay]\nsettle = 1s\nautomatic_rate = 0\n" + HOURLY + "cooldown = 3h"
    admit(hospital, kafka, rules, (5, NETWORK))
    application = kafka.application(failure=NETWORK)
    hospital.worker()
    hospital.worker()

    def wait_for_returns(count):
        query = "SELECT sum(failures - 1) FROM ward.entries WHERE state = 'open'"
        wait_for(lambda: hospital.value(query) == count, f"{count} returns")

    advance(hospital, "1 hour")
    wait_for_returns(5)
    assert min(waits(hospital).values()) == pytest.approx(3 * 3600, abs=60)
    advance(hospital, "2 hours")
    step(hospital)
    assert batch_sizes(hospital) == [5], "the cool-down has an hour to go"
    advance(hospital, "1 hour")
    wait_for_returns(6)
    assert batch_sizes(hospital) == [5, 1]

    application.failure = None
    advance(hospital, "3 hours")
    wait_for(lambda: states(hospital) == ["resolved"] * 5, "the rest to follow")
    assert batch_sizes(hospital) == [5, 1, 1, 4]
    assert len(application.succeeded) == 5
    assert hospital.sql("SELECT * FROM ward.policy_counts") == [
        {"policy": "hourly", "sent": 11, "succeeded": 5, "exhausted": 0}
    ]


def test_a_lone_entry_keeps_its_delays_until_they_run_out(hospital, kafka):
    admit(hospital, kafka, "[policy quick]\nkind = delays\ndelays = 1h, 100ms", (1, NETWORK))
    application = kafka.application(failure=NETWORK)
    advance(hospital, "1 hour")
    hospital.worker()
    wait_for(lambda: states(hospital) == ["parked"], "exhaustion", timeout=45)
    assert parkings(hospital) == [("policy:quick", "policy quick gave up after 2 attempts")]
    wait_for(lambda: len(application.received) == 2)

    hospital.ward("reopen", 1, "--why", "mended", "--yes")
    assert waits(hospital) == {1: 3600}


def planned(hospital, kafka, rate, *groups):
    """Batches of the policy that no worker has seen yet."""
    admit(hospital, kafka, f"[replay]\nsettle = 1h\nautomatic_rate = {rate}\n{HOURLY}", *groups)
    advance(hospital, "1 hour")
    step(hospital)


def test_causes_share_one_rate_for_a_target(hospital, kafka):
    planned(hospital, kafka, 10, (10, NETWORK), (10, OUTAGE))
    hospital.worker()
    hospital.worker()
    wait_for(lambda: states(hospital) == ["sent"] * 20, "both batches")
    assert batch_sizes(hospital) == [10, 10]
    # Each chunk is half a second's worth, less the tenth that a late one earns back.
    starts = hospital.sql("SELECT DISTINCT intended_at AS at FROM ward.attempt ORDER BY 1")
    assert len(starts) == 4
    assert all((b["at"] - a["at"]).total_seconds() >= 0.4 for a, b in itertools.pairwise(starts))


def test_a_return_gives_back_what_its_batch_has_not_sent(hospital, kafka):
    planned(hospital, kafka, 1, (100, NETWORK))
    kafka.application(failure=NETWORK)
    hospital.worker()
    wait_for(lambda: hospital.value("SELECT state FROM ward.batches") == "cancelled", "a return")
    wait_for(lambda: states(hospital) == ["open"] * 100, "every entry to be open again")
    (batch,) = hospital.sql("SELECT sent, released FROM ward.batches")
    assert len(kafka.replays("orders")) == batch["sent"] == 100 - batch["released"] < 100
