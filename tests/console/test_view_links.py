"""Enter leads from a figure, check, source or audit record to its entries."""

import re

from support import clock
from support.records import INVALID, NETWORK, TIMEOUT, Record
from support.terminal import Terminal


def follow(console: Terminal, text: str, term: str, count: int) -> None:
    """Clicks on the text, and opens what is there."""
    console.click(*console.find(text))
    console.press("enter")
    console.wait_for_text("[3 Entries]", term, re.compile(rf" {count} (match|entr)"))
    console.press("escape")
    console.wait_for_no_text("[3 Entries]")


def test_the_overview_leads_to_entries(hospital, kafka):
    kafka.dead_letters(7, NETWORK)
    kafka.dead_letters(4, TIMEOUT)
    kafka.dead_letters(2, INVALID, topic="invoices", group="ledger")
    hospital.rules("[alert deep]\nwhen = backlog\nabove = 10\n")
    hospital.drain()
    hospital.ward("hold", "reason:timeout", "--why", "slow", "--yes", login="operator")
    clock.advance(hospital, "10 minutes")
    hospital.worker()
    console = hospital.console(size=(140, 40))
    # The banner comes from another query, and moves everything down when it does.
    console.wait_for_text("! deep", "worker ok", "! the backlog of all routes")

    follow(console, "held for a fix", "state:held", 4)
    follow(console, "unowned", "owner:none", 13)
    follow(console, "< 1h", "age:5m..1h", 13)
    follow(console, "network ", "reason:network", 7)
    follow(console, "no billing address", "cause:", 2)

    console.click(*console.find("! deep"))
    console.press("tab")
    console.wait_for_text("+30m: in 13, out 0")
    console.press("enter")
    console.wait_for_text("state:any since:", re.compile(r" 13 (match|entr)"))
    console.press("escape", "shift-tab", "Z")
    console.wait_for_text("how long")
    console.type("2h\r")
    console.wait_for_text("silent for")
    console.wait_for_no_text("! the backlog of all routes")

    console.press("/")
    console.wait_for_text("every route")
    console.press("2")
    console.wait_for_text("Backlog of")
    follow(console, "unowned", f"route:{kafka.name('invoices')}/", 2)


def test_checks_lead_to_entries_and_edits_show_as_diffs(hospital, kafka):
    kafka.dead_letters(3)
    kafka.dead_letters([Record(None, "ORD-gone")])
    hospital.drain()
    mended = hospital.file("mended.json", '{"id":1,"amount":21.5,"currency":"EUR"}')
    hospital.ward("edit", 1, "--file", mended, "--why", "wrong price", "--yes", login="operator")
    hospital.ward("replay", "state:open", "--why", "mended", "--yes", login="operator")
    hospital.drain()

    console = hospital.console("approver", (80, 24))
    console.wait_for_text("unresolved")
    console.press("4")
    console.wait_for_text("Batch 1 waits for approval", "! 1 batch waits")
    console.press("enter")
    console.wait_for_text("Edits", "edited by operator")
    follow(console, "null value", "batch:1 check:", 1)
    console.wait_for_text("I include")
    console.press("tab")
    console.wait_for_text("> Edits", re.compile(r"-.*19\.99"), re.compile(r"\+.*21\.5"))


def test_sources_show_gaps_and_lead_to_entries(hospital, kafka):
    kafka.dead_letters(2)
    hospital.drain()
    kafka.dead_letters(5)
    kafka.delete_records("orders-dlt", before=5)
    hospital.drain()
    console = hospital.console(size=(80, 24))
    console.wait_for_text("unresolved")
    console.press("5")
    console.wait_for_text("1 gap", "3 offsets", "WHEN")
    console.press("tab", "enter")
    console.wait_for_text(f"source:{kafka.name('orders-dlt')}", re.compile(r" 4 (match|entr)"))


def test_the_audit_pages_filters_and_leads_to_entries(hospital, kafka):
    kafka.dead_letters(3)
    hospital.drain()
    hospital.ward("hold", "id:1,2", "--why", "asked finance", "--yes", login="operator")
    hospital.sql(
        "SELECT ward.record_export('entries', 'step-' || n, 'csv', false, 0)"
        " FROM generate_series(1, 500) n",
        login="operator",
    )
    console = hospital.console(size=(120, 40))
    console.wait_for_text("unresolved")
    console.press("7")
    console.wait_for_text(re.compile(r"scope +step-500\b"))
    console.wait_until(lambda: console.press("page-down") or "admin: init" in console.text)
    console.press("g")
    console.wait_for_text(re.compile(r"scope +step-500\b"))
    console.press("G")
    console.wait_for_text("admin: init")
    console.press("s")
    console.wait_for_text(re.compile(r"ACTION.*\n>.* init"))

    console.type("/action:hold\r")
    console.wait_for_text("1 record by people", "operator: hold, 2 entries", "asked finance")
    console.press("enter")
    console.wait_for_text("audit:", re.compile(r" 2 (match|entr)"))
