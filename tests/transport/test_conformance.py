"""The same story on every transport. Each folder of tui/transport needs its fixture."""

import runpy
import signal
from pathlib import Path

import pytest

from support.batches import ask, quick_rules, skip_time, states, status, steer, why_parked
from support.waiting import wait_for

HERE = Path(__file__).parent
TRANSPORTS = sorted(path.name for path in HERE.parents[1].glob("tui/transport/*") if path.is_dir())

# Longer than a chunk's lease and its last send together.
LEASE_SECONDS = 16


@pytest.fixture(params=TRANSPORTS)
def system(request, hospital):
    fixture = runpy.run_path(str(HERE / "fixtures" / f"{request.param}.py"))
    with fixture["system"](hospital) as system:
        yield system


def payloads(first, last):
    return [b'{"n":%d,"to":"Zo\xc3\xab"}' % n for n in range(first, last + 1)]


def entries(hospital):
    """By payload."""
    rows = hospital.sql("""
        SELECT p.value, e.id, e.state::text, e.evidence::text, e.failures FROM ward.entries e
        JOIN ward.payloads p ON (p.entry_id, p.n) = (e.id, e.payload_n) ORDER BY e.id""")
    assert len({row["value"] for row in rows}) == len(rows), "a letter was admitted twice"
    return {row["value"]: row for row in rows}


def work_until(system, hospital, condition, received, failing=()):
    __tracebackhide__ = True

    def worked():
        received.extend(system.work(failing))
        return condition()

    batches = "SELECT id, state::text, waiting_for FROM ward.batches"
    wait_for(worked, lambda: f"more than {received}, {states(hospital)}, {hospital.sql(batches)}")


def kill_at(hospital, step):
    worker = hospital.worker("--once", env={"WARD_FAULT": f"{step}:kill"})
    assert worker.wait_for_exit() == -signal.SIGKILL, f"{step} was never reached"


def test_from_a_dead_letter_to_a_resolved_entry(hospital, system):
    quick_rules(hospital, system.rules, threshold=3, settle="1h")
    sent = payloads(1, 12)
    system.fail(sent[:8], "there is no rate")
    system.fail(sent[8:], "the address is missing")
    hospital.worker()
    wait_for(lambda: states(hospital) == {"open": 12}, lambda: f"12, not {states(hospital)}")
    assert sorted(entries(hospital)) == sorted(sent)
    assert len(hospital.json("causes")) == system.causes

    batch = ask(hospital)
    wait_for(lambda: status(hospital, batch)["state"] == "pending", "the checks")
    assert system.work() == []
    steer(hospital, "approve", batch)
    received, again = [], sent[4]
    expected = {"sent": 11, "open": 1}
    if system.evidence == "confirmed":
        expected = {"resolved": 11, "open": 1}
    work_until(
        system,
        hospital,
        lambda: len(received) >= 12 and states(hospital) == expected,
        received,
        {again},
    )
    assert received == sent if system.ordered else sorted(received) == sorted(sent)
    returned = entries(hospital)[again]
    assert (returned["state"], returned["failures"]) == ("open", 2)

    def settled():
        skip_time(hospital, hours=1)
        return states(hospital) == {"resolved": 11, "open": 1}

    work_until(system, hospital, settled, received)
    assert len(received) == 12
    resolved = [entry for entry in entries(hospital).values() if entry["state"] == "resolved"]
    assert {entry["evidence"] for entry in resolved} == {system.evidence}


def test_a_kill_at_each_step_loses_and_doubles_nothing(hospital, system):
    quick_rules(hospital, system.rules)
    sent = payloads(1, 6)
    for step, some in zip(system.intake_steps, (sent[:2], sent[2:4], sent[4:]), strict=True):
        system.fail(some, "there is no rate")
        kill_at(hospital, step)
    wait_for(lambda: hospital.drain() and len(entries(hospital)) >= 6, "all six letters")
    admitted = entries(hospital)
    assert sorted(admitted) == sorted(sent)
    assert {entry["failures"] for entry in admitted.values()} == {1}

    # In this order each worker meets its own step, and not what the one before it left.
    steps = (
        "replay-recorded",
        "replay-intended",
        "replay-held",
        "replay-sent",
        "replay-ready",
        "checks-done",
    )
    for step, payload in zip(steps, sent, strict=True):
        ask(hospital, f"id:{admitted[payload]['id']}")
        kill_at(hospital, step)
        for recovery in ("recover-claimed", "recover-searched") if step == "replay-sent" else ():
            skip_time(hospital, seconds=LEASE_SECONDS)
            kill_at(hospital, recovery)
    skip_time(hospital, seconds=LEASE_SECONDS)

    hospital.worker()
    received = []

    def have_ended():
        ends = entries(hospital)
        return all(
            ends[p]["state"] == "parked" or (ends[p]["state"] == "resolved" and p in received)
            for p in sent
        )

    work_until(system, hospital, have_ended, received)
    received += system.work()
    parked = {payload for payload, entry in entries(hospital).items() if entry["state"] == "parked"}
    assert len(received) == len(set(received))
    assert set(received) >= set(sent) - parked
    assert parked <= (set(sent[1:4]) if system.parks_doubt else set())
    assert all(why.startswith("outcome unknown") for why in why_parked(hospital))


@pytest.mark.parametrize("system", ["bullmq", "rabbitmq", "sqs", "table"], indirect=True)
def test_a_batch_tries_its_canary_until_the_work_succeeds(hospital, system):
    quick_rules(hospital, system.rules, canary=2, max_replays=1, settle="30s")
    sent = payloads(1, 4)
    system.fail(sent, "there is no rate")
    hospital.worker()
    wait_for(lambda: states(hospital) == {"open": 4}, lambda: f"4, not {states(hospital)}")
    batch = ask(hospital, "--retry-canary", "1h")
    failed, received = [], []
    work_until(system, hospital, lambda: status(hospital, batch)["retried"] == 2, failed, sent)
    assert len(failed) == 2

    def settled():
        if not hospital.value("SELECT count(*) FROM ward.chunk WHERE open"):
            skip_time(hospital, seconds=3)
        return len(received) >= 4 and states(hospital) == {"resolved": 4}

    skip_time(hospital, hours=1)
    work_until(system, hospital, settled, received)
    assert sorted(received) == sorted(sent)
