"""Steering a batch from the Replays view."""

import re

from support.batches import ask, quick_rules, status
from support.console import confirm, open_view
from support.hospital import Hospital
from support.records import NETWORK, order, spring_dead_letter
from support.terminal import Terminal


def open_replays(hospital: Hospital, login: str) -> Terminal:
    console = hospital.console(login, (80, 24))
    console.wait_for_text("unresolved")
    console.press("4")
    return console


def answer(console: Terminal, key: str, question: str, why: str | None = None) -> None:
    console.press(key)
    if why:
        console.wait_for_text("why:")
        console.type(f"{why}\r")
    console.wait_for_text(question)
    console.press("y")


def test_a_batch_is_paused_slowed_passed_and_cancelled(hospital, kafka):
    kafka.dead_letters(200)
    hospital.drain()
    hospital.ward("replay", "state:open", "--why", "mended", "--yes", login="operator")
    hospital.worker()
    console = open_replays(hospital, "approver")
    console.wait_for_text("Batch 1 waits for approval")
    answer(console, "Y", "Approve batch 1")
    console.wait_for_text("is running its canary", "10 sent", "190 waiting", "waits for group")

    console.press("P")
    console.wait_for_text("Batch 1 is paused", "R resume")
    console.press("S")
    console.wait_for_text("the new rate")
    console.type("1\r")
    console.wait_for_text("up to 1/s")
    answer(console, "R", "Resume batch 1")
    console.wait_for_text("F pass canary")
    answer(console, "F", "batch 1, a replay", why="seen in the log")
    console.wait_for_text(re.compile(r"sending 1/s, about \dm.* left"))

    marker = kafka.replays("orders")[0].header("ward-replay").decode()
    hospital.sql("SELECT ward.confirm(%s)", [marker], login="reporter")
    console.wait_for_text("1 resolved", "1 confirmed", "0 consumed", "0 quiet")
    answer(console, "C", "Cancel batch 1")
    console.wait_for_text("Batch 1 was cancelled", "given back")


def test_rejecting_countersigning_and_the_automatic_switch(hospital, kafka):
    kafka.dead_letters(12)
    hospital.rules("[approval]\nemergency = yes\n")
    hospital.drain()
    replay = ("replay", "state:open", "--why", "mended", "--yes")
    hospital.ward(*replay, login="operator")
    hospital.drain()
    console = open_replays(hospital, "approver")
    console.wait_for_text("X reject")
    answer(console, "X", "Reject batch 1", why="not mended yet")
    console.wait_for_text("Batch 1 was rejected", "not mended yet")

    hospital.ward(*replay, login="operator")
    hospital.drain()
    hospital.ward("batch", "approve", 2, "--emergency", "--why", "alone", "--yes", login="operator")
    console.wait_for_text("2 batches", "Batch 1 was rejected")
    console.press("g")
    console.wait_for_text("not countersigned", "K countersign")
    answer(console, "K", "Countersign batch 2")
    console.wait_for_text(re.compile(r"countersigned by[\s│]+approver"))

    answer(console, "M", "Turn automatic replay off?")
    console.wait_for_text("automatic replay is OFF")


def test_a_canary_that_needs_a_person_is_announced(hospital, kafka):
    originals = kafka.produce("orders", map(order, range(5)))
    kafka.produce("orders-dlt", [spring_dead_letter(r, NETWORK, None) for r in originals])
    quick_rules(hospital, canary=2)
    hospital.drain()
    plan = hospital.ward("replay", "state:open", "--why", "mended", "--dry-run", login="operator")
    assert "a person must pass the canary" in plan.stdout
    ask(hospital)
    hospital.worker()
    console = open_view(
        hospital, "4", "! 1 canary waits for a person", "F pass canary", "cause 1: 5"
    )
    answer(console, "F", "Pass the canary of batch 1", "seen in its log")
    console.wait_for_text("Batch 1 is done")
    console.wait_for_no_text("canary waits")


def test_quitting_warns_when_it_would_stop_a_batch(hospital, kafka):
    kafka.dead_letters(200)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital, "--rate", 1)
    console = open_view(hospital, "4", "1 batch is running", login="admin")
    console.press("q")
    console.wait_for_text("A batch is running on this console's worker")
    console.press("n")
    console.wait_for_no_text("Quit anyway")
    console.press("q")
    confirm(console, "Quit anyway")
    assert console.wait_for_exit() == 0
    assert status(hospital, batch)["state"] == "running"
