"""A worker that dies or freezes between the hospital and the target."""

import signal
from pathlib import Path

import pytest

from support.batches import (
    ask,
    quick_rules,
    skip_time,
    states,
    status,
    steer,
    wait_until,
    why_parked,
)
from support.waiting import wait_for

PAST_THE_LEASE = 20


def crash_at(hospital, step):
    hospital.drain(env={"WARD_FAULT": f"{step}:kill"}, status=-signal.SIGKILL)
    skip_time(hospital, seconds=PAST_THE_LEASE)


def queued(hospital, kafka, count):
    originals = kafka.dead_letters(count)
    quick_rules(hospital)
    hospital.drain()
    return originals, ask(hospital)


@pytest.mark.parametrize(
    "steps",
    [
        ("checks-done", "replay-ready", "replay-intended", "recover-claimed", "replay-held"),
        ("replay-sent", "recover-searched"),
    ],
    ids=["before the send", "after the send"],
)
def test_a_killed_worker_loses_nothing_and_sends_nothing_twice(hospital, kafka, steps):
    kafka.topic("orders", 2)
    originals, batch = queued(hospital, kafka, 20)
    for step in steps:
        crash_at(hospital, step)
    hospital.drain()

    replays = kafka.replays("orders")
    in_order = sorted(originals, key=lambda record: (record.partition, record.offset))
    assert [r.content for r in replays] == [r.content for r in in_order]
    attempts = hospital.sql("SELECT lane, position, n FROM ward.attempts ORDER BY 1, 2")
    assert [tuple(a.values()) for a in attempts] == [(r.partition, r.offset, 1) for r in replays]
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", 20]


@pytest.mark.parametrize("loss", ["truncated", "compacted"])
def test_a_send_that_cannot_be_looked_for_is_parked(hospital, kafka, loss):
    kafka.topic("orders", config={"cleanup.policy": "compact"} if loss == "compacted" else {})
    _, batch = queued(hospital, kafka, 2)
    if loss == "truncated":
        crash_at(hospital, "replay-sent")
        kafka.delete_records("orders", 3)
    else:
        crash_at(hospital, "replay-held")
    hospital.drain()

    found = 1 if loss == "truncated" else 0
    assert len(kafka.replays("orders")) == found
    assert [why.split(":")[0] for why in why_parked(hospital)] == ["outcome unknown"] * (2 - found)
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", found]
    assert ask(hospital, "state:parked", "--dry-run")["entries"] == 0


def test_cancelling_leaves_a_chunk_in_doubt_to_the_search(hospital, kafka):
    _, batch = queued(hospital, kafka, 3)
    crash_at(hospital, "replay-held")
    steer(hospital, "cancel", batch)
    assert states(hospital) == {"queued": 3}
    assert "in doubt" in status(hospital, batch)["waiting_for"]
    hospital.drain()
    assert states(hospital) == {"open": 3}
    assert [status(hospital, batch)[key] for key in ("sent", "released")] == [0, 3]


def test_a_worker_frozen_before_its_lease_check_sends_nothing(hospital, kafka):
    _, batch = queued(hospital, kafka, 3)
    frozen = hospital.worker(env={"WARD_FAULT": "replay-intended:stop"})
    stat = Path(f"/proc/{frozen.process.pid}/stat")
    wait_for(lambda: ") T " in stat.read_text(), "the worker to freeze")
    skip_time(hospital, seconds=PAST_THE_LEASE)
    hospital.drain(env={"WARD_TOPICS": f"^{kafka.prefix}none$"}, status=None)
    wait_until(hospital, batch, state="done")
    frozen.stop()
    assert len(kafka.replays("orders")) == 3


def test_a_late_delivery_is_found_by_the_second_look_and_reported(hospital, kafka):
    _, batch = queued(hospital, kafka, 2)
    crash_at(hospital, "replay-held")
    hospital.drain()
    (late,) = kafka.produce("orders", kafka.replays("orders")[:1])
    skip_time(hospital, minutes=2)
    hospital.drain()

    assert hospital.value("SELECT position FROM ward.duplicates") == late.offset
    assert hospital.value("SELECT entries FROM ward.audits WHERE action = 'duplicate'") == 1
    assert "1 duplicate reached the target" in hospital.ward("batch", "show", batch["id"]).stdout
