"""Replays with a window, and `batch wait`."""

import re
from datetime import datetime, timedelta

from support.batches import ask, checks, quick_rules, skip_time, states, status, steer
from support.records import order
from support.waiting import wait_for


def test_approval_comes_first_and_outlasts_the_request(hospital, kafka):
    kafka.dead_letters(3)
    quick_rules(hospital, threshold=1)
    hospital.drain()
    asked = hospital.ward(
        *("--json", "replay", "state:open", "--at", "tomorrow 9pm", "--before", "02:00"),
        *("--why", "after the release", "--yes"),
        login="operator",
        env={"TZ": "JST-9"},
    )
    (batch,) = asked.json
    assert "21:00:00 JST (in " in asked.stderr
    opens, closes = (datetime.fromisoformat(batch[end]) for end in ("not_before", "not_after"))
    assert (opens.hour, closes - opens) == (12, timedelta(hours=5))
    hospital.drain()
    assert "sends from" in steer(hospital, "approve", batch)
    steer(hospital, "pause", batch, login="operator")
    steer(hospital, "resume", batch, login="operator")

    early = opens - hospital.value("SELECT ward.clock()") - timedelta(minutes=5)
    skip_time(hospital, seconds=early.total_seconds())
    hospital.drain()
    row = status(hospital, batch)
    assert (row["state"], row["scheduled_at"]) == ("approved", opens)
    assert kafka.replays("orders") == []
    assert "gave up" in steer(hospital, "wait", batch, "--timeout", "0", status=1)

    waiter = hospital.runner.start(
        "batch", "wait", batch["id"], env={"WARD_DATABASE": hospital.conninfo("viewer")}
    )
    waiter.wait_for_log("is approved and scheduled")
    cut = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE datname = current_database() AND usename = 'viewer'"""
    limit = f"ALTER DATABASE {hospital.database} CONNECTION LIMIT "
    hospital.sql(limit + "0")
    hospital.sql(cut, login="postgres")
    waiter.wait_for_log("still waiting")
    hospital.sql(limit + "-1")
    skip_time(hospital, minutes=5)
    hospital.drain()
    assert waiter.wait_for_exit() == 0
    assert len(kafka.replays("orders")) == 3


def test_a_script_waits_for_a_database_that_is_down_at_first(hospital, kafka):
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert "needs the role viewer" in steer(hospital, "wait", batch, login="reporter", status=1)
    hospital.sql("SELECT 1")
    limit = f"ALTER DATABASE {hospital.database} CONNECTION LIMIT "
    hospital.sql(limit + "0")
    assert "cannot connect" in steer(hospital, "wait", batch, "--timeout", "0", status=1)
    waiter = hospital.runner.start(
        "batch", "wait", batch["id"], env={"WARD_DATABASE": hospital.conninfo("viewer")}
    )
    waiter.wait_for_log("still waiting: cannot connect")
    hospital.sql(limit + "-1")
    assert waiter.wait_for_exit() == 0


def test_a_plan_warns_of_a_window_that_is_too_short(hospital, kafka):
    kafka.dead_letters(90)
    quick_rules(hospital, canary=0)
    hospital.drain()

    def plan(rate):
        window = ("--at", "1h", "--before", "61m", "--rate", rate)
        said = hospital.ward("replay", "cause:1", "--why", "x", "--dry-run", *window)
        return said.stdout + said.stderr

    assert "its window will cut it off: it needs about 1m 30s, and has 1m" in plan(1)
    assert "cut it off" not in plan(2)


def test_what_the_checks_find_by_then_goes_to_an_approver(hospital, kafka):
    kafka.dead_letters(2)
    quick_rules(hospital)
    hospital.drain()
    skip_time(hospital, minutes=10)
    hospital.drain()
    batch = ask(hospital, "--at", "in 2h")
    hospital.drain()
    assert status(hospital, batch)["state"] == "approved"

    kafka.produce("orders", [order(1)])
    skip_time(hospital, hours=2)
    hospital.sql("UPDATE ward.cause SET last_seen = ward.clock()")
    hospital.drain()
    why = status(hospital, batch)["state_why"]
    assert "newer record" in why
    assert "still failed in the last 5 minutes" in why
    assert kafka.replays("orders") == []
    assert "stopped itself" in steer(hospital, "wait", batch, status=1)
    assert "an approver can run" in steer(hospital, "retry", batch, login="operator", status=1)
    steer(hospital, "resume", batch)
    hospital.drain()
    assert len(kafka.replays("orders")) == 2


def test_a_batch_that_is_cut_off_says_what_is_left(hospital, kafka):
    kafka.dead_letters(7)
    quick_rules(hospital, canary=2)
    hospital.drain()
    batch = ask(hospital, "--before", "1h")
    hospital.drain()
    skip_time(hospital, hours=1)
    hospital.drain()
    said = hospital.ward("batch", "wait", batch["id"], status=1).stdout
    assert "was cut off" in said
    assert "with 5 of 7 entries left" in said
    assert checks(hospital, batch)["cut-off"]["entries"] == 5
    assert states(hospital) == {"sent": 2, "open": 5}

    assert ask(hospital, *said.split("ward replay ")[1].split()[:2], "--canary", 0)["entries"] == 5
    wait_for(lambda: hospital.drain() and len(kafka.replays("orders")) == 7)


def test_timing_that_makes_no_sense_is_refused(hospital, kafka):
    kafka.dead_letters(1)
    quick_rules(hospital, "[alert deep]\nwhen = paused\nnotify = chat\n")
    hospital.drain()
    for options, words in {
        ("--at", "soon"): "--at: 'soon' is not a time",
        ("--at", "yesterday"): "not in the future",
        ("--at", "2h", "--before", "1h"): "closes before it opens: --at is ",
        ("--retry-canary", "0"): "1s at the least",
        ("--retry-canary", "5m", "--canary", "0"): "needs a canary",
        ("--when-healthy", "Chat"): "takes replays or messages",
    }.items():
        assert words in hospital.ward("replay", 1, "--why", "x", "--yes", *options, status=1).stderr
    assert states(hospital) == {"open": 1}


def test_answers_show_the_time_that_was_understood(hospital, kafka):
    kafka.dead_letters(1)
    hospital.drain()
    tokyo = {"TZ": "JST-9"}
    held = hospital.ward("hold", 1, "--wake", "fri 17:30", "--why", "x", "--yes", env=tokyo).stderr
    assert re.search(r"held until Fri \S+ 17:30:00 JST \(in ", held)
    listed = hospital.ward("list", "since:last monday noon", env=tokyo).stderr
    assert re.search(r"last monday noon is Mon \S+ 12:00:00 JST", listed)


def test_the_console_schedules_and_shows_a_batch(hospital, kafka):
    kafka.dead_letters(5)
    quick_rules(hospital, canary=2)
    hospital.worker()
    wait_for(lambda: states(hospital) == {"open": 5})
    console = hospital.console(size=(80, 24))
    console.wait_for_text("Top causes")
    console.type(':replay state:open --at "in 2h" --before 5h --retry-canary 5m --why later\r')
    console.wait_for_text("Replay 5 entries?", "sends from", "tries again 5m after")
    console.press("y")
    console.wait_for_text("queued in batch 1")
    console.type("4")
    console.wait_for_text(
        "Batch 1 is approved and scheduled", "its window to open", "1 batch is scheduled"
    )
    console.type(":batch wait 1\r")
    console.wait_for_text("batch wait 1: working")
    console.press("escape")
    console.wait_for_text("C cancel")
    skip_time(hospital, hours=6)
    console.wait_for_text("your batch 1 was cut off")
