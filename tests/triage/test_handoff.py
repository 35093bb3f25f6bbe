"""Reporting on a shift, and passing its work on."""

import html.parser

import psycopg
import pytest

from support import seed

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


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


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
