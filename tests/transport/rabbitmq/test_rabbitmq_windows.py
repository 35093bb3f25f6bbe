"""A chunk goes in windows of 50, and a crash leaves only one of them in doubt."""

import json
import signal

import pytest

from support.batches import (
    ask,
    fall_silent,
    postpone_landing,
    quick_rules,
    skip_time,
    states,
    wait_for_states,
)
from support.waiting import wait_for


def admit(hospital, rabbit):
    hospital.env = {}
    hospital.config(rabbit.section())
    rabbit.work_queue()
    rabbit.dead_letters(130)
    wait_for(lambda: hospital.drain() and states(hospital) == {"open": 130}, "the letters")


def killed_batch(hospital, rabbit, fault):
    admit(hospital, rabbit)
    quick_rules(hospital, settle="1h")
    ask(hospital)
    worker = hospital.worker("--once", env={"WARD_FAULT": fault})
    assert worker.wait_for_exit() == -signal.SIGKILL
    assert hospital.value("SELECT count(*) FROM ward.attempt WHERE state = 'intended'") == 130


def received(rabbit):
    return [json.loads(m.body)["order"] for m in rabbit.take("orders", rabbit.depth("orders"))]


@pytest.mark.parametrize(
    ("fault", "parked", "arrived"),
    [
        ("replay-intended:kill", range(50), False),
        ("replay-held:kill:2", range(50, 100), False),
        ("replay-sent:kill:2", range(50, 100), True),
        ("replay-sent:kill:3", range(100, 130), True),
    ],
)
def test_a_kill_parks_one_window_and_doubles_nothing(hospital, rabbit, fault, parked, arrived):
    killed_batch(hospital, rabbit, fault)
    skip_time(hospital, seconds=16)
    hospital.drain()
    assert states(hospital) == {"sent": 130 - len(parked), "parked": len(parked)}
    assert sorted(entry["id"] - 1 for entry in hospital.json("list", "state:parked")) == [*parked]
    assert received(rabbit) == [n for n in range(130) if arrived or n not in parked]


def test_a_window_is_parked_as_soon_as_its_sender_has_hung_up(hospital, rabbit):
    killed_batch(hospital, rabbit, "replay-sent:kill:2")
    postpone_landing(hospital)
    fall_silent(hospital)
    hospital.worker()
    wait_for_states(hospital, sent=80, parked=50)
    assert received(rabbit) == [*range(130)]


@pytest.mark.parametrize("first", ["review", "search"])
def test_after_a_restore_the_later_windows_are_in_doubt_too(hospital, rabbit, first):
    killed_batch(hospital, rabbit, "replay-sent:kill:2")
    hospital.ward("database", "restored", "--why", "from last night", "--yes")
    if first == "review":
        hospital.sql("UPDATE ward.chunk SET held_until = ward.clock() + '1h'")
        hospital.worker()
        wait_for(lambda: hospital.value("SELECT bool_and(settled) FROM ward.review"), "the review")
        skip_time(hospital, hours=1, seconds=16)
    else:
        skip_time(hospital, seconds=16)
        hospital.sql("SELECT ward.begin_search(1)", login="worker")
        skip_time(hospital, seconds=16)
        hospital.worker()
    wait_for_states(hospital, sent=50, parked=80)
    assert received(rabbit) == list(range(100))


def test_a_chunk_takes_only_the_room_that_max_lag_leaves(hospital, rabbit):
    admit(hospital, rabbit)
    quick_rules(hospital, settle="1h", max_lag=70)
    ask(hospital)
    hospital.drain()
    assert hospital.value("SELECT array_agg(sent ORDER BY id) FROM ward.chunk") == [70, 50]
    assert rabbit.depth("orders") == 120
