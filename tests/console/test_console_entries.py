"""The Causes and Entries views, and an entry's own screen."""

import csv
import re

import pytest

from support.console import SCREENS, confirm, cursor_on, open_view, set_filter
from support.records import INVALID, NETWORK, Failure, Record


@pytest.fixture
def backlog(hospital, kafka):
    """Entries 1 to 12 of one cause, and 13 to 15 of another."""
    kafka.dead_letters(12, NETWORK)
    kafka.dead_letters(3, INVALID)
    hospital.drain()
    return hospital


def ids(hospital, *terms):
    return sorted(row["id"] for row in hospital.json("list", *terms))


@pytest.mark.parametrize(("size", "env"), SCREENS)
def test_each_screen_and_dialog(backlog, size, env):
    console = open_view(backlog, "2", "15 entries in 2 causes", size=size, env=env)
    console.wait_for_text("ConnectException", "first seen", "R replay", "? help")
    console.press("b")
    console.wait_for_text("in 2 reasons", "network", "invalid")
    console.press("enter")
    console.wait_for_text("/ reason:network", "12 entries", "[Failure]", "LedgerClient.post")
    console.press("enter", "right")
    console.wait_for_text("Entry 1", "[Timeline]", "failed, read from")
    console.press("right")
    console.wait_for_text("[Payload]", '"amount": 19.99')
    console.press("right")
    console.wait_for_text("[Headers]", "trace-id")
    console.press("right", "]")
    console.wait_for_text("Entry 2", "[Trace]", "ListenerExecutionFailed")
    console.type("/caused BY\r")
    console.wait_for_text("Caused by: java.net.ConnectException", "next match")
    console.press("escape", "r")
    console.wait_for_text("Related entries", "key:ORD-2")
    console.press("enter")
    console.wait_for_text("/ key:ORD-2", "1 entry")
    console.type("Hneeds a fix\r")
    confirm(console, "Hold ")
    console.wait_for_text("1 entry held")
    console.press("u")
    confirm(console, "Undo your hold")
    console.wait_for_text(re.compile(r"^> +2 +open", re.MULTILINE))
    console.press("?")
    console.wait_for_text("In Entries")
    assert console.output.isascii() == ("LC_ALL" in env)


def test_marks_outlast_a_filter_and_arrivals(backlog, kafka):
    console = open_view(backlog, "3", cursor_on(1))
    console.press(*["space"] * 10, "k")
    console.wait_for_text("10 marked", cursor_on(10))
    set_filter(console, "key:ORD-9,ORD-10,ORD-16,ORD-17,ORD-18,ORD-19,ORD-20")
    console.wait_for_text("2 entries", cursor_on(10))
    kafka.dead_letters(5, NETWORK)
    backlog.drain()
    console.wait_for_text("7 entries", cursor_on(10))
    console.type("Dtest orders\r")
    confirm(console, "Discard 10 entries?", "8 marks are hidden")
    console.wait_for_text("10 entries discarded")
    assert ids(backlog, "state:discarded") == list(range(1, 11))


def test_a_mark_on_an_entry_that_another_changed_is_left_alone(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    console.press("space", "space")
    console.wait_for_text("2 marked")
    backlog.ward("hold", 2, "--why", "mine", "--yes", login="operator2")
    console.wait_for_text(re.compile(r"2 +held"))
    console.type("Dtest orders\r")
    confirm(console)
    console.wait_for_text("1 entry discarded", "someone else")
    assert ids(backlog, "state:held") == [2]


def test_a_long_list_pages_sorts_and_has_its_count_typed(hospital, kafka):
    kafka.dead_letters(1100, NETWORK)
    hospital.drain()
    console = open_view(hospital, "3", "1,100 entries", cursor_on(1))
    for page in range(1, 9):
        console.press(*"j" * 15)
        console.wait_for_text(cursor_on(1 + 15 * page))
    console.type("j" * 300)  # faster than rows can be read
    console.wait_for_text(cursor_on(421))
    console.press("G")
    console.wait_for_text(cursor_on(1100))
    console.type("k" * 300)
    console.wait_for_text(cursor_on(800))
    console.press("g", "s", "2")
    console.wait_for_text("ID▲", cursor_on(1))
    console.press("i")
    console.wait_for_text("ID▼", cursor_on(1100))
    console.press("*", "space")
    console.type("Hall at once\r")
    console.wait_for_text("all but 1 marked", "Hold 1,099 entries?", "Type 1099")
    console.type("y1098\r")
    console.wait_for_text("No: type 1099")
    console.type("1099\r")
    console.wait_for_text("1,099 entries held")
    assert ids(hospital, "state:open") == [1100]


def test_taking_over_a_cause_is_explicit(backlog):
    first = open_view(backlog, "2", "15 entries")
    first.press("T")
    confirm(first, "12 entries")
    first.wait_for_text("assigned to operator")
    first.type("Nasked the network team\r")
    confirm(first)

    second = open_view(backlog, "2", "asked the network team", "s ago", login="operator2")
    second.press("T")
    second.wait_for_text("will stay with operator", "a take")
    second.press("a")
    confirm(second, "the audit will say so")
    first.wait_for_text(re.compile("owner +operator2"))
    second.press("m")
    second.wait_for_text("/ owner:me", "12 entries in 1 cause")


def test_saved_filters_and_export(backlog):
    backlog.config("[filters]\nbad = reason:invalid\n")
    console = open_view(backlog, "3", "15 entries")
    console.press("f", "1")
    console.wait_for_text("/ reason:invalid", "3 entries")
    console.press("x", "3", "ctrl-u")
    console.type("out.csv\r")
    console.wait_for_text("wrote")
    with (backlog.runner.home / "out.csv").open(newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["13", "14", "15"]
    assert backlog.json("audit", "list", "action:export")[0]["entries"] == 3
    console.press("x", "1", "ctrl-u")
    console.type("out.csv\r")
    console.wait_for_text("File exists")
    console.press("escape")
    set_filter(console, "@bad 14")
    console.wait_for_text("/ reason:invalid 14", "1 entry")


def test_digits_survive_the_screen_and_an_edit(hospital, kafka):
    kafka.dead_letters([Record('{"id":73314510714175488,"amount":19.99,"rate":1.10,"c":"EUR"}')])
    hospital.drain()
    editor = hospital.file("editor", '#!/bin/sh\nsed -i s/EUR/USD/ "$1"\n', 0o700)
    console = open_view(hospital, "3", cursor_on(1), env={"EDITOR": str(editor)})
    console.press("v")
    console.wait_for_text("73314510714175488", "19.99", "1.10", "EUR")
    console.press("E")
    console.wait_for_text("why:")
    console.type("wrong currency\r")
    confirm(console, "USD", "edit again")
    console.wait_for_no_text("edit again")
    console.wait_for_text("73314510714175488", "19.99", "1.10", '"c": "USD"', "Edits")


def test_masked_text_shows_only_when_revealed(hospital, kafka):
    hospital.rules("[mask mail]\npattern = \\w+@example\\.com\n")
    record = Record('{"to":"buyer@example.com"}', "k", [("to", "buyer@example.com")])
    kafka.dead_letters([record], Failure("com.shop.MailException", "no box buyer@example.com"))
    hospital.drain()
    console = open_view(hospital, "3", "no box", "[Failure]")
    for text in ("[Timeline]", '"to"', "kafka_dlt", "ListenerExecutionFailed"):
        console.press("tab")
        console.wait_for_text(text)
    assert b"buyer" not in console.output
    console.type("Vto call them\r")
    console.wait_for_text("buyer@example.com")
    assert hospital.json("audit", "list", "action:reveal")[0]["why"] == "to call them"


@pytest.mark.parametrize("env", [{}, {"LC_ALL": "C"}], ids=["utf8", "c"])
def test_odd_text_stays_text_and_columns_stay_straight(hospital, kafka, env):
    keys = ["plain", "注文番号", "cafe\u0301", "\x1b[2J\x07"]
    kafka.dead_letters([Record("{}", key) for key in keys], Failure("a.B", "END"))
    hospital.drain()
    console = open_view(
        hospital, "3", "4 entries", "\\x1b[2J", "????????" if env else keys[1], env=env
    )
    column, row = console.find("MESSAGE")
    assert [console.cell(column, row + n).data for n in range(1, 5)] == ["E"] * 4
    assert b"\x07" not in console.output
