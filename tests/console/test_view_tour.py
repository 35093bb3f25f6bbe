"""The views that report, and their dialogs, on a small and a large screen and in both encodings."""

import re

import pytest

from support.hospital import Hospital
from support.records import INVALID, NETWORK, TIMEOUT
from support.terminal import Terminal


def ask_for_replay(hospital: Hospital, *terms: object) -> None:
    hospital.ward("replay", *terms, "--why", "gateway restored", "--yes", login="operator")


@pytest.fixture
def incident(hospital, kafka):
    kafka.dead_letters(30, NETWORK)
    kafka.dead_letters(12, TIMEOUT)
    kafka.dead_letters(5, INVALID, topic="invoices", group="ledger")
    hospital.rules("[alert deep]\nwhen = backlog\nabove = 40\n")
    hospital.drain()
    hospital.ward("assign", "reason:timeout", "--owner", "operator", "--yes", login="operator")
    ask_for_replay(hospital, "reason:network")
    hospital.ward("handoff", "give", "--message", "mind the gateway", "--yes", login="operator")
    hospital.worker()
    return hospital


def visit_overview(console: Terminal, kafka) -> None:
    console.wait_for_text(
        re.compile(r"47 unresolved|unresolved +47"),
        re.compile(r"open +17"),
        re.compile(r"queued +30"),
        re.compile(r"unowned +35"),
        re.compile(r"< 5m .* 47"),
        re.compile(r"12 .*NEW .*Read timed out"),
        "held for a fix",
        "repeats",
        "replays ok",
        "time to resolve",
        "p95",
        "growing",
        "! deep",
        "last 6h",
    )
    if console.screen.columns > 80:
        console.wait_for_text(re.compile(r"network .* 30"))
    console.press("w")
    console.wait_for_text("last 24h")
    console.press("/")
    console.wait_for_text("every route", kafka.name("invoices"))
    console.press("down", "enter")
    console.wait_for_text("Backlog of", re.compile(r"\b5 unresolved|unresolved +5\b"))
    console.press("0", "enter")
    console.wait_for_no_text("Backlog of")


def visit_replays(console: Terminal) -> None:
    console.press("4")
    console.wait_for_text("Batch 1 waits for approval", "automatic replay is on")
    console.press("enter")
    console.wait_for_text("gateway restored", "canary 10", "Checks", "Y approve", "esc back")
    console.press("X")
    console.wait_for_text("why:")
    console.press("escape", "Y")
    console.wait_for_text("Approve batch 1, a replay of 30 entries?")
    console.press("y")
    console.wait_for_text("33% of 30", "10 sent", "20 waiting", "to consume the replays", "P pause")


def visit_sources(console: Terminal, kafka) -> None:
    console.press("5")
    console.wait_for_text("2 sources", kafka.name("orders-dlt"), "spring", "no gaps", "PID")
    console.press("t")
    console.wait_for_text("OFFSET", "ORD-47")
    console.press("escape")


def visit_handoff(console: Terminal) -> None:
    console.press("6")
    console.wait_for_text("operator hands over to you", "mind the gateway", "The shift so far")
    console.press("enter")
    console.wait_for_text("As it was given", "mind the gateway")
    console.press("A")
    console.wait_for_text("Accept handoff 1, and take 12 entries")
    console.press("y", "escape")
    console.wait_for_text("accepted by approver", "Past handoffs")
    console.press("left")
    console.wait_for_text(re.compile(r"operator .* approver"), "[Past handoffs]")
    console.wait_for_no_text("hands over to you")
    console.press("H")
    console.wait_for_text("what the next shift must know")
    console.type("all quiet\r")
    console.wait_for_text("Give this handoff to the next operator?", "give it to admin alone")
    console.press("a")
    console.wait_for_text("Give this handoff to admin?")
    console.press("escape")


def visit_audit(console: Terminal) -> None:
    console.press("7")
    console.wait_for_text(
        re.compile(r"approver +handoff-accept +12"),
        re.compile(r"approver +approve"),
        re.compile(r"operator +assign +12"),
        "by people",
    )
    console.press("down")
    console.wait_for_text("approver: approve, 30 entries", re.compile(r"checks +(ok|warn) "))
    console.press("g", "w")
    console.wait_for_text("by people and workers", re.compile(r"worker +send +10"))


@pytest.mark.parametrize("size", [(80, 24), (200, 50)], ids=["80x24", "200x50"])
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_every_view_and_dialog(incident, kafka, size, locale):
    console = incident.console("approver", size, {"LANG": locale})
    visit_overview(console, kafka)
    visit_replays(console)
    visit_sources(console, kafka)
    visit_handoff(console)
    visit_audit(console)
    console.press("q")
    assert console.wait_for_exit() == 0
    assert console.output.isascii() == (locale == "C")
    assert b"??" not in console.output


def test_an_empty_screen_says_why_and_what_to_do(hospital):
    console = hospital.console(size=(80, 24))
    console.wait_for_text("no worker is running", "ward worker --brokers")
    console.press("enter", "escape", "4", "enter")
    console.wait_for_text("No replay has been asked for yet", "In Causes or Entries")
    console.press("5", "tab", "enter", "t")
    console.wait_for_text("No source has been found yet", "--topics", "None is alive")
    console.press("6", "tab", "enter")
    console.wait_for_text("The shift so far", "H hand over")
