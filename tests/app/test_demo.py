"""ward demo."""

import re
import signal

import pytest

from support.traces import working_in
from support.waiting import wait_for


def leftovers(ward):
    return [*working_in(ward.directory), *ward.tmp.iterdir(), *ward.home.iterdir()]


def backlog(console):
    found = re.search(r"([\d,]+) unresolved", console.text)
    return found and int(found[1].replace(",", ""))


def test_without_a_terminal_it_plays_the_incident(ordinary_ward):
    elsewhere = {"WARD_DATABASE": "host=/nowhere", "PGSERVICE": "none", "WARD_CONTEXT": "none"}
    rows = ordinary_ward.json("demo", env=elsewhere)
    before, after = (row for row in rows if "by_reason" in row)
    batch = [row for row in rows if "approver" in row][-1]
    assert batch["approver"] == "simulated-approver"
    assert batch["resolved"] == batch["entries"] == before["by_reason"]["outage"] > 500
    assert after["by_reason"].get("outage", 0) == 0
    assert all(before["by_reason"][reason] for reason in ("invalid", "poison", "network", "auth"))
    assert before["oldest_age_seconds"] > 20 * 3600
    assert leftovers(ordinary_ward) == []


def test_the_hints_lead_through_the_incident(ward):
    console = ward.terminal("demo")
    console.wait_for_text("Press 2, then R", " unresolved")
    before = backlog(console)
    console.press("2")
    console.wait_for_text("thrown", "Payment gateway returned")
    console.press("R")
    console.wait_for_text("why:")
    console.type("mended\r")
    console.wait_for_text(re.compile(r"Ask to replay \d+ entries"))
    console.press("y")
    console.wait_for_text("a simulated one is reading it")
    console.press("1")
    console.wait_for_text("Drained.")
    console.wait_until(lambda: (backlog(console) or before) < before - 500)
    console.press("q")
    assert console.wait_for_exit() == 0
    assert leftovers(ward) == []


def test_a_batch_retries_itself(ward):
    console = ward.terminal("demo")
    console.wait_for_text("Press 2, then R")
    console.type("4")
    console.wait_for_text("Batch 2 will try again", "the last try failed", "its next try")


@pytest.mark.parametrize("moment", ["starting a throwaway", "Press 2"])
def test_nothing_is_left_after_a_kill(ward, moment):
    console = ward.terminal("demo")
    console.wait_for_text(moment)
    assert leftovers(ward) != []
    console.signal(signal.SIGKILL)
    wait_for(lambda: leftovers(ward) == [], lambda: f"{leftovers(ward)} to go")


def test_it_takes_no_real_database(ward):
    assert "its own" in ward.run("demo", "--database", "dbname=real", status=2).stderr
