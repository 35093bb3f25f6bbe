"""The work of a worker that falls silent."""

import signal

import pytest

from support.batches import (
    ask,
    fall_silent,
    postpone_landing,
    quick_rules,
    skip_time,
    states,
    status,
    wait_until,
)
from support.processes import is_stopped
from support.waiting import wait_for


def queued(hospital, kafka):
    kafka.dead_letters(3)
    quick_rules(hospital, settle="1h")
    hospital.drain()
    return ask(hospital)


def search(hospital):
    return hospital.sql("SELECT may_land, may_report FROM ward.begin_search(1)", login="worker")


@pytest.mark.parametrize("step", ["checks-done", "replay-intended", "replay-sent"])
def test_what_is_certain_goes_on_before_the_lease_ends(hospital, kafka, step):
    batch = queued(hospital, kafka)
    hospital.drain(env={"WARD_FAULT": f"{step}:kill"}, status=-signal.SIGKILL)
    postpone_landing(hospital)
    fall_silent(hospital)
    hospital.worker()
    wait_until(hospital, batch, state="done", sent=3)
    assert len(kafka.replays("orders")) == 3


def test_a_send_that_may_still_land_is_waited_for(hospital, kafka):
    batch = queued(hospital, kafka)
    hospital.drain(env={"WARD_FAULT": "replay-held:kill"}, status=-signal.SIGKILL)
    postpone_landing(hospital)
    landed_by = "SELECT ward.landed_by(c) FROM ward.chunk c"
    before = hospital.value(landed_by)
    fall_silent(hospital)
    worker = hospital.worker()
    worker.wait_for_log("in_doubt=3 not_found=3")
    worker.stop()
    (seen,) = hospital.json("batch", "list", login="viewer")
    assert "in doubt; they may still arrive for " in seen["waiting_for"]
    assert hospital.value(landed_by) >= before
    assert hospital.value("SELECT array_agg(DISTINCT state::text) FROM ward.attempt") == [
        "intended"
    ]
    assert kafka.replays("orders") == []

    skip_time(hospital, hours=2)
    hospital.drain()
    assert (status(hospital, batch)["sent"], len(kafka.replays("orders"))) == (3, 3)


def test_a_heartbeat_keeps_the_chunk_and_a_frozen_worker_may_still_report(hospital, kafka):
    queued(hospital, kafka)
    postpone_landing(hospital)
    worker = hospital.worker(env={"WARD_FAULT": "replay-held:stop"})
    wait_for(lambda: is_stopped(worker.process.pid))
    skip_time(hospital, seconds=10)
    hospital.sql("UPDATE ward.worker SET seen_at = now() + '1h'")
    assert search(hospital) == []

    hospital.sql("UPDATE ward.worker SET seen_at = now() - ward.silence()")
    assert search(hospital) == [{"may_land": True, "may_report": True}] * 3
    assert search(hospital) == []

    worker.kill()
    wait_for(lambda: hospital.value("SELECT ward.has_hung_up(sender) FROM ward.chunk"))
    hospital.sql("UPDATE ward.chunk SET in_doubt = false")
    assert search(hospital) == [{"may_land": True, "may_report": False}] * 3
    assert states(hospital) == {"queued": 3}
