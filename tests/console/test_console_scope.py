"""The scope, menus, completion, saved filters and paging, at 80x24."""

import re

import pytest

from support import seed
from support.console import confirm, cursor_on, open_view, set_filter
from support.records import INVALID, NETWORK

SMALL = {"size": (80, 24)}
LONG = "prod.eu-west-1.payments.settlement-requests"


@pytest.fixture
def shop(hospital):
    """Entries 1 to 3 on a long route, 4 and 5 on its namesake, and 6 on `quotes`."""
    for route, count in {f"{LONG}/ledger": 3, f"{LONG}/ledger-v2": 2, "quotes/pricer": 1}.items():
        seed.entries(hospital, seed.cause(hospital, route, f"broke in {route[-6:]}"), [60] * count)
    return hospital


def test_a_scope_holds_in_every_view_and_bounds_changes(hospital, kafka):
    kafka.dead_letters(12, NETWORK)
    hospital.drain()
    kafka.dead_letters(11, INVALID, topic="quotes", group="pricer")
    hospital.rules("[alert deep]\nwhen = backlog\nroute = *orders*\nabove = 5\n")
    hospital.drain()
    hospital.ward("replay", "topic:*orders", "--why", "orders again", "--yes", login="operator")
    hospital.ward("hold", 13, "--why", "one quote", "--yes", login="operator")
    hospital.ward("handoff", "give", "topic:*orders", "--message", "orders only", "--yes")
    hospital.drain()
    console = hospital.console("approver", **SMALL)
    console.wait_for_text(
        re.compile(r"23 unresolved|unresolved +23"), "waits for your approval", "deep"
    )

    console.type("/quotes")
    console.wait_for_text("quotes_", re.compile(r"> +route:\S*quotes"))
    console.press("enter")
    console.wait_for_text(re.compile(r"11 unresolved|unresolved +11"))
    console.wait_for_text("! 1 batch outside the scope waits for your approval")
    route = f"route:{kafka.name('quotes')}/{kafka.name('pricer')}"
    for key, shown in {
        "2": "11 entries in 1 cause",
        "3": "11 entries",
        "4": "Nothing in the scope",
        "5": "1 source",
        "6": "11",
        "7": "one quote",
        "1": "Backlog of",
    }.items():
        console.press(key, "escape")
        screen = console.wait_for_text(f"[{key} ", route, shown)
        assert "orders" not in screen and "handoff from" not in screen, screen

    for line, refusal in {
        "batch approve 1": "batch 1 is outside the scope",
        "hold 1 --why x": "entry 1 is outside the scope",
        "cause fixed 1 --why x": "cause 1 is outside the scope",
        "discard --why x": "needs a filter",
    }.items():
        console.type(f":{line}\r")
        console.wait_for_text(refusal)
    console.type(":assign --all --owner me\r")
    confirm(console, "11 entries")
    console.wait_for_text("11 entries assigned")
    assert [row["id"] for row in hospital.json("list", "owner:approver")] == list(range(13, 24))

    console.type(":scope state:held\r")
    console.wait_for_text("a scope covers whole routes")
    console.press("escape")
    console.type("0*orders*\r")
    console.wait_for_text("route:*orders*", "batch waits for your approval", "deep")
    console.type(":scope ordres*\r")
    console.wait_for_text("the scope matches no route")
    console.type(":scope all\r")
    console.wait_for_text(re.compile(r"23 unresolved|unresolved +23"))


def test_menus_take_typing_and_filters_complete(shop):
    console = open_view(shop, "3", "6 entries", env={"NO_COLOR": "1"}, **SMALL)
    console.type("sqn")
    console.wait_for_text("No choice has that")
    console.press("enter", "ctrl-u")
    console.type("fail")
    console.wait_for_text(re.compile(r"> +failures"))
    console.press("escape")

    console.type("/route:v2\t")
    console.wait_for_text(f"/ route:{LONG}/ledger-v2")
    console.type("cluster:d\tnot:source:q\t\r")
    console.wait_for_text("2 entries")
    set_filter(console, "group:pricer not:source:q*")
    console.wait_for_text("not:source:q* leaves nothing of group:pricer")
    set_filter(console, "topic:qoutes")
    console.wait_for_text("topic:qoutes matches no entry", "did you mean topic:quotes?")
    console.type(":hold group:ledger key:K-6 --why x\r")
    console.wait_for_text("key:K-6 leaves nothing of group:ledger")
    console.press("escape")
    console.type(f"0{LONG}/ledger\r")
    console.wait_for_text(f"scope route:{LONG}/ledger\n", "3 entries")


def test_the_shell_names_the_term_that_emptied_a_filter(shop):
    seed.act(shop, "resolve", [6], "paid")
    for words, why, status in [
        (
            ["list", "group:ledger", "reason:auth", "age:1s.."],
            "reason:auth leaves nothing of group:ledger",
            0,
        ),
        (["--json", "causes", "route:quotes/pricer"], "it does match closed entries", 0),
        (["list", "group:pricer", "state:held"], "state:held leaves nothing of group:pricer", 0),
        (["list", "absent", "group:ledger"], "text:absent leaves nothing of group:ledger", 0),
        (["list", "check:size", "batch:9"], "batch:9 matches no entry", 0),
        (["audit", "list", "action:resolve", "actor:nobody"], "actor:nobody leaves nothing of", 0),
        (["discard", "route:ledger-v2", "--why", "x", "--yes"], f"mean route:{LONG}/ledger-v2?", 1),
    ]:
        result = shop.ward(*words, status=status)
        assert why in result.stderr and result.stdout == "", words
    assert shop.ward("list", "group:ledger").stderr == ""


def test_a_filter_is_saved_and_the_rest_of_the_config_stays(shop):
    before = b"\xef\xbb\xbf# mine\r\n[filters]\r\nold = key:K-1\r\n\r\n; keys\r\n[keys]\r\nquit = Q"
    kept = shop.file("dotfiles.ini", before, 0o640)
    link = shop.config("")
    link.unlink()
    link.symlink_to(kept)
    console = open_view(shop, "3", "6 entries", **SMALL)
    set_filter(console, '"in pricer"')
    console.type("fsave\rtwo words\r")
    console.wait_for_text("a name is one word")
    console.press("ctrl-u")
    console.type("quotes\r")
    console.wait_for_text("saved as @quotes")
    set_filter(console, "group:ledger")
    console.type("fsave\rOLD\r")
    confirm(console, "Replace @OLD, which is key:K-1?")
    console.wait_for_text("saved as @OLD")
    added = b'OLD = group:ledger\r\nquotes = text:"in pricer"'
    assert kept.read_bytes() == before.replace(b"old = key:K-1", added)
    assert link.is_symlink() and kept.stat().st_mode & 0o777 == 0o640
    set_filter(console, "@qoutes")
    console.wait_for_text("did you mean @quotes?")
    set_filter(console, "@quotes")
    console.wait_for_text("1 entry")


def test_saving_a_filter_makes_a_missing_config(shop):
    path = shop.config("")
    path.unlink()
    console = open_view(shop, "2", "6 entries", **SMALL)
    console.type("/topic:quotes\rf\rquotes\r")
    console.wait_for_text("saved as @quotes")
    assert path.read_text() == "[filters]\nquotes = topic:quotes\n"


def test_paging_goes_on_past_the_loaded_rows(hospital):
    seed.entries(hospital, seed.cause(hospital, "orders/billing", "x"), range(2000, 0, -1))
    hospital.sql(
        "SELECT ward.note(ARRAY[n::bigint], 'note ' || n || '.') FROM generate_series(1, 700) n",
        login="operator",
    )
    console = open_view(hospital, "3", cursor_on(1), "2,000 entries", **SMALL)
    console.press("page-down")
    console.wait_until(lambda: not cursor_on(1).search(console.text))
    page = int(re.search(r"^> +(\d+)", console.text, re.MULTILINE)[1]) - 1
    console.press(*["page-down"] * 99)
    console.wait_for_text(cursor_on(1 + 100 * page))
    console.press(*["page-up"] * 70)
    console.wait_for_text(cursor_on(1 + 30 * page))
    console.press("enter", *["]"] * 500)
    console.wait_for_text(f"Entry {501 + 30 * page} ")
    console.press("escape")
    console.wait_for_text(cursor_on(501 + 30 * page))

    console.press("7")
    console.wait_for_text(re.compile(r"^>.* note 700\.", re.MULTILINE))
    console.press(*["page-down"] * 100)
    console.wait_for_text("note 1.")


def test_paging_reaches_the_oldest_batch(hospital, kafka):
    kafka.dead_letters(1)
    hospital.drain()
    hospital.ward("replay", 1, "--why", "again", "--yes", login="operator")
    hospital.ward("batch", "cancel", 1, "--why", "no", "--yes", login="operator")
    hospital.sql("SET search_path = ward")
    hospital.sql(
        """INSERT INTO ward.batch OVERRIDING SYSTEM VALUE
           SELECT copy.* FROM ward.batch b, generate_series(2, 500) n,
                              jsonb_populate_record(b, jsonb_build_object('id', n)) copy"""
    )
    console = open_view(hospital, "4", cursor_on(500), **SMALL)
    console.press(*["page-down"] * 200)
    console.wait_for_text(cursor_on(1), "500 batches")


def test_the_console_opens_on_ones_own_teams(shop):
    shop.rules(
        "[team payments]\nroutes = prod.*\nmembers = operator\n"
        "[team pricing]\nroutes = quotes/*\nmembers = operator2\n"
    )
    console = open_view(shop, "3", "5 entries", **SMALL)
    assert "team:me  operator" in console.lines[0]
    console.type("0pricing\r")
    console.wait_for_text("team:pricing", "1 entry")
    console.type(":scope team:pay\t\r")
    console.wait_for_text("team:payments", "5 entries")
    open_view(shop, "3", "6 entries", login="viewer", **SMALL)
