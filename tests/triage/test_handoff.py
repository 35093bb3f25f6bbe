"""Reporting on a shift, and passing its work on."""

import re

import psycopg
import pytest

from support import batches, seed, teams
from support.console import open_view
from support.pages import Page
from support.records import Record
from support.servers.listening import serve
from support.servers.receivers import Webhook
from support.waiting import wait_for

FIGURES = ["backlog_start", "arrived", "reopened", "resolved", "discarded", "backlog_end"]


def report(hospital, *words):
    (handoff,) = hospital.json("handoff", "show", *words, login="viewer")
    return handoff["report"]


def figures(hospital, *words):
    found = report(hospital, *words)
    return [found[name] for name in FIGURES]


def give(hospital, *words, message="gateway is back"):
    command = ["handoff", "give", *words, "--message", message, "--yes"]
    return hospital.json(*command, login="operator")[0]["id"]


def own(hospital, cause, ids):
    query = "SELECT ward.assign(%s::bigint[], NULL, 'operator', %s::integer[])"
    hospital.sql(query, [ids, [cause]], "operator")


def test_each_report_starts_exactly_where_the_last_ended(hospital):
    gateway = seed.cause(hospital, "orders/billing", "Gateway is down")
    ids = seed.entries(hospital, gateway, [2 * 86400] * 3 + [7200] * 4 + [600] * 3)
    seed.act(hospital, "resolve", ids[:2], "paid by hand")
    assert figures(hospital) == [3, 7, 0, 2, 0, 8]
    assert figures(hospital, "--since", "1h") == [7, 3, 0, 2, 0, 8]
    assert [c["trend"] for c in report(hospital, "--since", "1h")["causes"]] == ["growing"]
    given = give(hospital)

    tax = seed.cause(hospital, "invoices/ledger", "Tax id is not valid")
    seed.entries(hospital, tax, [5000] * 4)  # admitted after the handoff, though they failed before
    seed.act(hospital, "discard", ids[2:5], "test orders")
    seed.act(hospital, "reopen", ids[:1], "not paid after all")
    assert figures(hospital) == [8, 4, 1, 0, 3, 10]
    assert figures(hospital, "route:orders/billing") == [8, 0, 1, 0, 3, 6]
    assert [(c["cause"], c["trend"]) for c in report(hospital)["causes"]] == [(tax, "new")]
    assert figures(hospital, given) == [3, 7, 0, 2, 0, 8]
    assert "whole causes" in hospital.ward("handoff", "show", "key:K-1", status=2).stderr


def test_accepting_moves_the_givers_work_in_scope(hospital):
    gateway = seed.cause(hospital, "orders/billing", "Gateway is down")
    tax = seed.cause(hospital, "invoices/ledger", "Tax id is not valid")
    own(hospital, gateway, seed.entries(hospital, gateway, [60] * 3))
    own(hospital, tax, seed.entries(hospital, tax, [60]))
    replaced = give(hospital, "topic:orders", "--to", "operator2")
    given = give(hospital, "topic:orders", "--to", "operator2")
    seed.entries(hospital, gateway, [1])

    def accept(number, login, status):
        return hospital.ward(
            "handoff", "accept", number, "--yes", login=login, status=status
        ).stderr

    assert "is your own" in accept(given, "operator", 1)
    assert "is for operator2" in accept(given, "approver", 1)
    assert "later handoff" in accept(replaced, "operator2", 1)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        hospital.sql("SELECT ward.accept_handoff(%s)", [given], "viewer")

    said = hospital.ward("handoff", "accept", "--yes", login="operator2").stderr
    assert "gateway is back" in said
    assert "+ 1 arrived" in said
    assert "took 4 entries and 1 cause from operator" in said
    assert {(e["cause"], e["owner"]) for e in hospital.json("list")} == {
        (gateway, "operator2"),
        (tax, "operator"),
    }
    assert {c["id"]: c["owner"] for c in hospital.json("causes")}[gateway] == "operator2"
    (record,) = hospital.json("audit", "list", "action:handoff-accept")
    assert (record["actor"], record["entries"]) == ("operator2", 4)
    assert [h["accepted_by"] for h in hospital.json("handoff", "list")] == ["operator2", None]
    assert "already accepted" in accept(given, "operator2", 1)


def test_every_format_has_the_work_and_keeps_text_as_text(hospital):
    hospital.rules("[approval]\nthreshold = 1\n[route orders/*]\nresolve_within = 1h\n")
    note = "<script>alert(1)</script> a|b [x](y) \x1b[31m"
    gateway = seed.cause(hospital, "orders/billing", "Gateway <img src=x> is down")
    ids = seed.entries(hospital, gateway, [7200] * 2 + [60] * 4)
    seed.act(hospital, "assign", ids[:3], "operator")
    hospital.sql("SELECT ward.note(%s::bigint[], %s)", [ids[:1], note], "operator")
    hospital.sql(
        "SELECT ward.hold(%s::bigint[], NULL, 'until the deploy', now() + interval '2 hours')",
        [ids[3:4]],
        "operator",
    )
    seed.act(hospital, "discard", ids[4:], "test orders")
    given = give(hospital, message=note)

    found = report(hospital, given)
    assert [(o["owner"], o["entries"], o["note"]) for o in found["owners"]] == [
        ("operator", 3, note)
    ]
    assert [s["entries"] for name in ("overdue", "unowned", "holds") for s in found[name]] == [
        2,
        3,
        1,
    ]
    assert [(b["kind"], b["state"]) for b in found["batches"]] == [("discard", "pending")]
    assert {"rules", "user-add"} <= {change["action"] for change in found["changes"]}
    assert "hash" in found["audit_head"]

    text, markdown, page = (
        hospital.ward("handoff", "show", given, "--format", name).stdout
        for name in ("text", "md", "html")
    )
    for output in (text, markdown, page):
        assert "until the deploy" in output
        assert "\x1b" not in output
    assert r"\<script\>alert(1)\</script\> a\|b \[x\](y)" in markdown
    parsed = Page(page)
    assert "<script>alert(1)</script>" in parsed.text
    assert not parsed.tags & {"script", "img", "link"}
    assert not parsed.attributes & {"src", "href"}


def a_bad_day(hospital):
    """160 alerts, forty long routes, two requests, a stopped batch, a hold and two discards."""
    hospital.rules(
        "[approval]\nthreshold = 4\n"
        + "".join(f"[alert fresh-{n}]\nwhen = new-cause\n" for n in range(4))
    )
    causes = {}
    for n in range(40):
        route = f"company.payments.settlement.europe.events.v{n}/ledger-reconciliation-{n}"
        cause = seed.cause(hospital, route, f"The ledger refused posting {n}")
        causes[cause] = seed.entries(hospital, cause, [600] * (50 - n))
    first, second, third, fourth, *_ = causes.values()
    hospital.sql("SELECT ward.evaluate_alerts()", login="worker")
    seed.act(hospital, "discard", first[:3], "test orders")
    seed.act(hospital, "discard", first[3:9], "doubles")
    hospital.ward("batch", "approve", 1, "--yes", login="approver")
    seed.act(hospital, "discard", first[9:15], "too old")
    seed.act(hospital, "resolve", second[:6], "paid by hand")
    seed.act(hospital, "resolve", second[6:12], "paid twice")
    hospital.sql("UPDATE batch SET state = 'running' WHERE id = 4")
    hospital.sql("SELECT stop_batch(4, '6 of 10 replays returned')")
    hold = "SELECT ward.hold(%s::bigint[], NULL, 'until the deploy', now() + interval '2 hours')"
    hospital.sql(hold, [third[:2]], "operator")
    own(hospital, 4, fourth)


FIRST_SCREEN = [
    "Handoff 1 from operator to operator2",
    "the ledger is back",
    "needs someone",
    "approve",
    "batch 4, 6 entries: 6 of 10 replays returned",
    "until the deploy",
    "unowned",
    "What changed",
    "- 9 discarded",
    "operator: doubles",
    "160 fired",
]


def assert_in_order(screen, texts):
    places = [screen.index(text) for text in texts]
    assert places == sorted(places), screen


def test_the_receiver_opens_on_the_givers_report_and_one_screen_is_enough(hospital):
    a_bad_day(hospital)
    give(hospital, "--to", "operator2", message="the ledger is back")
    for words in (["handoff"], ["handoff", "show"]):
        lines = hospital.ward(*words, login="operator2").stdout.splitlines()
        assert_in_order("\n".join(lines[:22]), FIRST_SCREEN)
        assert max(map(len, lines)) <= 80
        assert sum("new cause" in line for line in lines) == 4
        assert any("ciliation-39" in line for line in lines)
    (received,) = hospital.json("handoff", login="operator2")
    assert received["message"] == "the ledger is back"
    assert [(d["actor"], d["approver"], d["why"]) for d in received["report"]["discards"]] == [
        ("operator", "approver", "doubles"),
        ("operator", None, "test orders"),
    ]
    assert [rule["fired"] for rule in received["report"]["alert_rules"]] == [40] * 4
    assert len(received["report"]["alerts"]) == 160
    assert hospital.json("handoff", "show", login="operator2")[0]["id"] is None
    for other in ("operator", "approver", "viewer"):
        assert hospital.json("handoff", login=other)[0]["id"] is None
    assert "did you mean 'show'" in hospital.ward("handoff", "shwo", status=2).stderr
    assert "handoff give" in hospital.ward("help", "handoff").stdout

    console = open_view(hospital, "6", *FIRST_SCREEN, login="operator2", size=(80, 24))
    assert_in_order(console.text, FIRST_SCREEN)
    hospital.ward("batch", "cancel", 4, "--yes", login="approver")
    console.wait_for_no_text("6 of 10 replays returned")
    hospital.ward("handoff", "accept", "--yes", login="operator2")
    console.wait_for_text("[From operator]", "the ledger is back", "accepted by operator2")
    console.press("tab")
    console.wait_for_text("[The shift so far]", "Shift report")
    assert "6 of 10 replays returned" in hospital.ward("handoff", "show", 1).stdout
    seed.advance(hospital, 3601)
    assert hospital.json("handoff", login="operator2")[0]["id"] is None


def test_a_long_message_leaves_room_and_is_whole_below(hospital):
    a_bad_day(hospital)
    give(hospital, message="\n".join(f"point {n}" for n in range(200)))
    lines = hospital.ward("handoff", login="operator2").stdout.splitlines()
    assert_in_order("\n".join(lines[:22]), ["point 0", "(whole below)", "unowned", "160 fired"])
    assert "  point 199" in lines


def test_a_report_stored_without_discards_gets_them_from_the_audit(hospital):
    ids = seed.entries(hospital, seed.cause(hospital, "orders/billing", "Down"), [60] * 5)
    other = seed.entries(hospital, seed.cause(hospital, "invoices/ledger", "Bad"), [60])
    done = seed.act(hospital, "discard", ids[:2] + other, "by mistake")
    hospital.sql("SELECT ward.undo(%s)", [done["audit"]], "operator")
    given = give(hospital, "topic:orders")
    seed.act(hospital, "discard", ids[2:], "later")
    hospital.sql("UPDATE handoff SET report = report - 'discards'")
    (found,) = report(hospital, given)["discards"]
    assert (found["entries"], found["undone"], found["why"]) == (2, 2, "by mistake")


def test_another_team_sees_counts(hospital):
    teams.declare(hospital, threshold=1)
    secret = seed.cause(hospital, "payments/ledger", "SECRET title")
    ids = seed.entries(hospital, secret, [60] * 9)
    seed.entries(hospital, seed.cause(hospital, "orders/billing", "Gateway is down"), [60])
    seed.act(hospital, "discard", ids[:1], "SECRET discard", "pay_ana")
    seed.act(hospital, "resolve", ids[1:4], "SECRET request", "pay_ana")
    seed.act(hospital, "assign", ids[4:], "pay_ana", "pay_ana")
    hospital.sql("SELECT ward.note(%s::bigint[], 'SECRET note')", [ids[4:]], "pay_ana")
    hold = "SELECT ward.hold(%s::bigint[], NULL, 'SECRET hold', now() + interval '1 hour')"
    hospital.sql(hold, [ids[8:]], "pay_ana")
    words = ["handoff", "give", "--message", "SECRET words", "--yes"]
    refused = hospital.ward(*words, "--to", "shop_bo", login="pay_ana", status=1)
    assert "not in team payments" in refused.stderr
    hospital.ward(*words, login="pay_ana")

    for command in (["handoff"], ["handoff", "show", 1], ["handoff", "list"], ["timeline"]):
        for form in ([], ["--json"]):
            assert "SECRET" not in hospital.ward(*form, *command, login="shop_bo").stdout, command
    shift = hospital.ward("handoff", login="shop_bo").stdout.partition("\n\n")[0]
    assert shift.startswith("Shift report")
    assert "+ 10 arrived" in shift
    assert "team payments has 8 entries" in shift
    assert "Gateway is down" in shift
    assert "approve" not in shift
    refused = hospital.ward("handoff", "accept", 1, "--yes", login="shop_bo", status=1)
    assert "team payments owns handoff 1" in refused.stderr

    read = hospital.ward("handoff", login="both_cy").stdout
    for part in ("words", "title", "discard", "request", "note", "hold"):
        assert f"SECRET {part}" in read
    assert "Gateway is down" in read
    assert "SECRET note" in hospital.ward("timeline", login="both_cy").stdout
    hospital.ward("handoff", "accept", "--yes", login="both_cy")


def test_a_scheduled_batch_says_when_it_starts(hospital, kafka):
    kafka.dead_letters(3)
    hospital.drain()
    batch = batches.ask(hospital, "--at", "2h")
    hospital.drain()
    give(hospital)
    shown = hospital.ward("handoff", login="operator2").stdout
    assert re.search(
        rf"scheduled +batch {batch['id']} starts \w+ \d+ [\d:]+, 3 entries: mended", shown
    )


@pytest.fixture
def chat():
    yield from serve(Webhook)


def test_the_receiver_is_told_and_the_giver_if_no_one_accepts(hospital, chat):
    hospital.env = {}
    hospital.config(f"[hook chat]\nurl = http://{chat.address}/hook")
    hospital.rules(
        "[alert shifts]\nwhen = handoff\nafter = 20m\nnotify = chat\n"
        "[mask cards]\npattern = card-\\d+\n"
    )
    hospital.worker()

    def heard(count):
        wait_for(lambda: len(chat.received) == count)
        return chat.received[-1]

    give(hospital, "--to", "operator2", message="refund card-4111")
    assert heard(1)["to"] == "operator2"
    assert "operator hands over to operator2: refund ***" in heard(1)["text"]
    seed.advance(hospital, 20 * 60)
    assert heard(2)["to"] == "operator"
    assert "was not accepted within 20m" in heard(2)["text"]
    hospital.ward("handoff", "accept", "--yes", login="operator2")
    assert (heard(4)["status"], heard(4)["to"]) == ("cleared", "operator")
    assert report(hospital)["alerts"] == []


def test_it_says_what_is_at_stake_to_its_own_team(hospital, kafka):
    route = "[route pay]\nmatch = *\namount = amount\namount_per = currency\n"
    teams.declare(hospital, more=route, threshold=1)
    payments = [Record(f'{{"amount":{n}000.50,"currency":"EUR"}}', f"K{n}") for n in (1, 2, 4)]
    kafka.dead_letters(payments, topic="payments")
    hospital.drain()
    batches.ask(hospital, "key:K1,K2", login="pay_ana")
    hospital.ward("handoff", "give", "--message", "mind the refunds", "--yes", login="pay_ana")

    texts = ["mind the refunds", "2 entries, 3,001.00 EUR", "3 entries, 7,001.50 EUR", "all, 7,001"]
    assert_in_order(hospital.ward("handoff", login="pay_lead").stdout, texts)
    open_view(hospital, "6", *texts, login="pay_lead", size=(80, 24))
    for command in (["handoff"], ["handoff", "show", 1]):
        assert "EUR" not in hospital.ward("--json", *command, login="shop_bo").stdout
