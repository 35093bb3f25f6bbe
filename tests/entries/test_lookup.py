"""lookup, and --keys-from on the commands that take a filter."""

import pytest

from support import seed
from support.console import confirm, open_view
from support.records import Record


@pytest.fixture
def backlog(hospital):
    """K-1 to K-4 are of cause 1 and K-5 of cause 2. K-3 is resolved, and 6 is a later K-1."""
    gateway = seed.cause(hospital, "orders/billing", "gateway down")
    seed.entries(hospital, gateway, [90, 80, 70, 60])
    seed.entries(hospital, seed.cause(hospital, "invoices/ledger", "bad tax id"), [50, 40])
    hospital.sql("UPDATE ward.failure SET key = 'K-1' WHERE entry_id = 6")
    seed.act(hospital, "resolve", [3], "paid")
    seed.act(hospital, "hold", [6], "wait")
    return hospital


def test_lookup_answers_for_each_key_in_the_order_of_the_list(backlog):
    sheet = "Ticket;Order\r\n7;K-3\r\n8;K-404\r\n9;K-1\r\n10;K-3\r\n".encode("utf-16")
    rows = backlog.json("lookup", "--keys-column", "order", stdin=sheet, login="viewer")
    assert [(row["key"], row["state"], row["entries"], row["id"]) for row in rows] == [
        ("K-3", "resolved", 1, 3),
        ("K-404", None, 0, None),
        ("K-1", "held", 2, 6),
    ]
    assert "1 'Ticket', 2 'Order'" in backlog.ward("lookup", stdin=sheet, status=1).stderr
    pasted = backlog.ward("lookup", "-", stdin="K-2, K-404\n")
    assert "no entry" in pasted.stdout
    assert "1 of 2 keys has an entry" in pasted.stderr


def test_what_cannot_be_looked_up_is_unknown_and_not_missing(backlog):
    backlog.rules("[mask two]\npattern = K-2\n")
    result = backlog.ward("--json", "lookup", stdin="K-5\n1.23E+11\nK-2\n", status=1)
    assert [row["answer"] for row in result.json] == ["open", "unknown", "unknown"]
    assert "'1.23E+11'" in result.stderr
    assert "spreadsheet" in result.stderr
    assert backlog.json("list", "--keys-from", "-", stdin="K-2\n") == []
    backlog.ward("resolve", "--keys-from", "-", "--why", "paid", "--yes", stdin="K-2\n")
    assert backlog.value("SELECT state::text FROM ward.entries WHERE id = 2") == "resolved"


def test_a_list_narrows_any_filter_and_its_misses_are_named(backlog):
    keys = ["--keys-from", backlog.file("keys.csv", "order\nK-1\nK-3\nK-404\nK-5\n")]
    listed = backlog.ward("--json", "list", *keys)
    assert [row["id"] for row in listed.json] == [1, 5, 6]
    assert "'order' is taken for a heading" in listed.stderr
    assert "2 keys match no entry in the backlog:\n  K-3 (entry 3 is resolved)\n  K-404\n" in (
        listed.stderr
    )
    assert [row["id"] for row in backlog.json("history", "cause:1", *keys)] == [1, 3]
    assert [row["backlog"] for row in backlog.json("causes", *keys)] == [2, 1]
    assert {row["action"] for row in backlog.json("audit", "list", *keys)} == {"resolve", "hold"}
    assert "whole causes" in backlog.ward("handoff", "show", *keys, status=2).stderr

    backlog.ward("assign", "cause:1", *keys, "--owner", "me", "--yes")
    assert backlog.sql("SELECT id FROM ward.entries WHERE owner IS NOT NULL") == [{"id": 1}]
    backlog.ward("reopen", *keys, "--why", "look again", "--yes")
    assert backlog.value("SELECT count(*) FROM ward.entries WHERE state = 'open'") == 6
    assert "the 4 in keys.csv" in backlog.json("audit", "list")[0]["summary"]
    backlog.ward("cause", "split", 1, *keys, "--yes")
    assert backlog.value("SELECT array_agg(id ORDER BY id) FROM entry WHERE cause_id = 1") == [2, 4]

    none = backlog.ward("discard", "--keys-from", "-", "--why", "x", stdin="K-9\n", status=1)
    assert "no waiting entry has any of these keys" in none.stderr


def test_in_the_console_a_list_stands_in_for_the_row_under_the_cursor(backlog):
    keys = backlog.file("keys", "K-4\nK-5\nK-404\n")
    console = open_view(backlog, "3", "K-4", size=(80, 24))
    console.type(f":lookup {keys}\r")
    console.wait_for_text("no entry", "K-5")
    console.press("q")
    console.type(f":list --keys-from {keys}\r")
    console.wait_for_text("1 key matches no entry in the backlog", "K-404")
    console.press("q")
    console.type(f":discard --keys-from {keys} --why junk\r")
    confirm(console, "Discard 2 entries?", "K-404")
    console.wait_for_text("2 entries discarded")


def test_a_list_is_matched_against_a_field(hospital, kafka):
    values = ['{"order":{"id":7},"card":"1"}', '{"order":{"id":"8"}}', "junk", "{}"]
    kafka.dead_letters([Record(value, "same") for value in values])
    hospital.rules("[mask]\nfields = card\n")
    hospital.drain()
    by_id = ["--keys-field", "order.id"]
    sheet = "name,ID\nx,8\ny,9\nz,7\n"
    result = hospital.ward("--json", "lookup", *by_id, stdin=sheet)
    assert [(row["key"], row["id"]) for row in result.json] == [("8", 2), ("9", None), ("7", 1)]
    assert "unreadable or masked: 1 entry" in result.stderr
    narrowed = hospital.json("lookup", *by_id, "--within", "id:1", stdin=sheet)
    assert [row["entries"] for row in narrowed] == [0, 0, 1]
    assert [row["id"] for row in hospital.json("list", "--keys-from=-", *by_id, stdin="8")] == [2]
    assert "masked" in hospital.ward("lookup", "--keys-field", "card", stdin="1", status=1).stderr
    assert "declares" in hospital.ward("lookup", *by_id, stdin="7", login="viewer", status=1).stderr
