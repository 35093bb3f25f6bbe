"""Trace ids, links and a person's own commands, at 80x24."""

import base64
import json
import re

import pytest

from support.console import confirm, cursor_on, open_view
from support.records import Record
from support.waiting import wait_for
from support.ward import without_microseconds

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
AWKWARD = "a b&c/$(touch x);'"
RULES = """
[links]
trace = https://traces.example/{trace_id}
logs = https://logs.example/?q={"key":"{key}"}
[route *]
runbook = https://wiki.example/orders
[mask card]
pattern = 4111-\\d+
"""
LOGS = "https://logs.example/?q=%7B%22key%22:%22a%20b%26c%2F%24%28touch%20x%29%3B%27%22%7D"


@pytest.fixture
def backlog(hospital, kafka):
    traced = [("traceparent", f"00-{TRACE}-00f067aa0ba902b7-01")]
    kafka.dead_letters(
        [Record("{}", AWKWARD, traced), Record("{}", "4111-2222"), Record("{}", "-f")]
    )
    hospital.rules(RULES)
    hospital.drain()
    return hospital


def entries(hospital, **options):
    return open_view(hospital, "3", cursor_on(1), size=(80, 24), **options)


def wait_for_copy(console, text):
    copied = b"\x1b]52;c;" + base64.b64encode(text.encode()) + b"\a"
    console.wait_until(lambda: copied in console.output, f"a copy of {text}")


def test_a_trace_is_shown_copied_and_followed(backlog):
    opened = backlog.file("opened", "")
    browser = backlog.file("browser", f'#!/bin/sh\necho "$@" >> {opened}\n', 0o700)
    assert backlog.json("show", 1)[0]["links"] == {
        "trace": f"https://traces.example/{TRACE}",
        "logs": LOGS,
    }
    assert backlog.json("show", 2)[0]["links"] == {}

    console = entries(backlog, env={"DISPLAY": ":0", "SSH_CONNECTION": "a 1 b 22"})
    console.wait_for_text(re.compile(f"trace +{TRACE}"))
    console.press("t")
    wait_for_copy(console, TRACE)
    console.press("o")
    console.wait_for_text("3 runbook")
    console.type("logs\r")
    wait_for_copy(console, LOGS)
    console.wait_for_text("no browser opens here", LOGS[:60])
    console.press("escape", "enter")
    console.wait_for_text("Entry 1", re.compile(f"trace +{TRACE}"), "t trace  o links")
    console.press("]")
    console.wait_for_text("Entry 2")
    console.press("o")
    console.wait_for_text("(it has no trace_id)", "(its key is masked)")

    console = entries(backlog, env={"BROWSER": str(browser)})
    console.press("o")
    console.wait_for_text("3 runbook")
    console.press("enter")
    wait_for(lambda: opened.read_text() == f"https://traces.example/{TRACE}\n")
    console.press("2")
    console.wait_for_text("3 entries in 1 cause")
    console.press("o")
    console.wait_for_text("3 runbook")
    console.type("run\r")
    wait_for(lambda: opened.read_text().endswith("\nhttps://wiki.example/orders\n"))


@pytest.mark.parametrize(
    "link", ["file:///etc/passwd", "--flag", "https://{key}/x", "https://a.example/{traceid}"]
)
def test_a_link_is_a_web_address(hospital, link):
    assert "rules.ini:2: x: " in hospital.rules(f"[links]\nx = {link}\n", status=1).stderr


def test_a_key_runs_a_command_of_ones_own(backlog):
    seen = backlog.file("seen", "")
    tool = backlog.file(
        "tool", f'#!/bin/sh\n(printf "%s\\n" "$@"; cat) > {seen}\necho got $#\n', 0o700
    )
    backlog.config(f"""
[command ticket]
key = f5
run = {tool} {{key}} --id={{id}}
help = file a ticket
confirm = yes
[command look]
key = f6
run = sh -c 'echo first; echo "route $1"' sh {{route}}
read_only = yes
[command ask]
key = f7
run = sh -c 'echo "ready for $1"; read answer; exit $answer' sh {{id}}
terminal = yes
""")
    console = entries(backlog)
    console.press("space", "space", "f5")
    confirm(console, "Run ticket on 2 rows?")
    console.wait_for_text("ticket: got 4")
    *arguments, first, second = seen.read_text().splitlines()
    assert arguments == [AWKWARD, "***", "--id=1", "--id=2"]
    assert json.loads(first)["trace_id"] == TRACE and "4111" not in without_microseconds(second)
    console.press("escape", "f5")
    console.wait_for_text("would be taken for an option")
    console.press("f7")
    console.wait_for_text("ready for 3")
    console.type("4\r")
    console.wait_for_text("ask: Child process exited with code 4")
    console.type("?/file a ticket\r")
    console.wait_for_text(re.compile(r"f5 +ticket: file a ticket"))

    console = entries(backlog, args=["--read-only"])
    console.press("f5")
    console.wait_for_text("ticket may make a change, and ward is read-only")
    console.press("2")
    console.wait_for_text("3 entries in 1 cause")
    console.press("f6")
    console.wait_for_text("first", re.compile(r"route \S*orders"))

    backlog.config("[command bad]\nkey = f5\nrun = env bash -ec 'echo {key}'\n")
    console = backlog.console()
    assert console.wait_for_exit() == 1
    assert b"config.ini:3: run: a placeholder may not stand in" in console.output
