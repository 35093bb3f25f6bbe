"""An incident across two teams: whose word is missing, who left, the handoff and the timeline."""

import pytest

from support import seed, teams
from support.batches import ask, status, steer
from support.console import open_view
from support.records import INVALID

DAY = 86400


@pytest.fixture
def two(hospital):
    """Cause 1 and entries 1 to 3 are of payments; cause 2 and entries 4 and 5 of the shop."""
    teams.declare(hospital, more="[alert deep]\nwhen = backlog\nabove = 1\n", emergency="yes")
    seed.entries(hospital, seed.cause(hospital, "payments/a", "card refused"), [1, 2, 3])
    seed.entries(hospital, seed.cause(hospital, "orders/b", "no stock"), [1, 2])
    return hospital


def said(hospital, *args, login):
    result = hospital.ward(*args, login=login, status=None)
    return " ".join((result.stdout + result.stderr).split())


def test_tail_shows_no_other_teams_records(hospital, kafka):
    teams.declare(hospital)
    kafka.dead_letters(1, INVALID, "payments")
    hospital.drain()
    source = hospital.value("SELECT name FROM ward.sources WHERE transport = 'kafka'")
    assert "ORD-" in said(hospital, "tail", source, login="pay_ana")
    refused = said(hospital, "tail", source, login="shop_bo")
    assert "team payments owns records of" in refused
    assert "ORD-" not in refused


def test_the_why_of_a_silence_is_its_teams(two):
    two.ward("alert", "silence", "deep", "--for", "1h", "--why", "card 17 is bad", login="pay_ana")
    assert "card 17" in said(two, "audit", "list", login="pay_lead")
    for report in (("audit", "list"), ("handoff", "--json")):
        assert "card 17" not in said(two, *report, login="shop_bo")
    (record,) = two.json("audit", "list", "action:silence", login="shop_bo")
    assert record["detail"]["alert"] == "deep"


def test_a_batch_says_whose_word_is_missing(hospital, kafka):
    rules = "[route *]\namount = amount\n"
    teams.declare(hospital, more=rules, threshold=0, emergency="yes")
    for topic in ("payments", "orders"):
        kafka.dead_letters(2, INVALID, topic)
        hospital.drain()
    batch, urgent = (ask(hospital, ids, login="both_cy") for ids in ("id:1,3", "id:2,4"))
    hospital.drain()

    # Without --yes, one who got as far as the question would be told to add it.
    for verb, refusal in (("approve", "no approver of"), ("cancel", "team payments owns batch")):
        early = said(hospital, "batch", verb, batch["id"], login="approver")
        assert refusal in early
        assert "--yes" not in early
    steer(hospital, "approve", batch, login="pay_lead")
    assert "team payments has already agreed" in steer(
        hospital, "approve", batch, login="pay_lead", status=None
    )
    shown = said(hospital, "batch", "show", batch["id"], login="shop_lead")
    assert "still to approve: team shop (shop_lead); team payments has agreed (pay_lead)" in shown
    assert "without the amounts of team payments" in shown
    assert "without the amounts" not in said(hospital, "batch", "show", 1, login="both_cy")

    steer(hospital, "approve", batch, login="shop_lead")
    hospital.sql(
        "UPDATE ward.batch SET state = 'paused', stopped = true, faltered = true WHERE id = 1"
    )
    assert "for team shop (shop_lead); team payments has agreed" in steer(
        hospital, "resume", batch, login="pay_lead"
    )

    hospital.ward("batch", "approve", 2, "--emergency", "--why", "now", "--yes", login="both_cy")
    assert "a countersignature by team shop" in steer(
        hospital, "countersign", urgent, login="pay_lead"
    )
    steer(hospital, "countersign", urgent, login="shop_lead")
    assert status(hospital, urgent)["awaited"] is None

    for n in range(40):
        hospital.sql("SELECT ward.note('{1}', %s)", [f"{n} " + "at length " * 30], "pay_ana")
    story = said(hospital, "timeline", login="both_cy")
    assert "approved their own batch 2 in an emergency" in story
    assert "shop_lead countersigned batch 2" in story


def test_a_shift_starts_at_its_teams_handoff_however_that_was_given(two):
    two.ward("handoff", "give", "--message", "first try", "--yes", login="shop_bo")
    two.sql("SELECT ward.evaluate_alerts()", login="worker")
    (given,) = two.json(
        "handoff", "give", "team:me", "--to", "both_cy", "--message", "m", "--yes", login="shop_bo"
    )
    assert given["scope"] == "team:shop"
    assert two.value("SELECT array_agg(id) FROM ward.waiting_handoffs") == [given["id"]]
    for login, scope, follows in (
        ("shop_lead", [], True),
        ("shop_lead", ["team:me"], True),
        ("shop_lead", ["route:orders/b"], True),
        ("both_cy", ["team:shop"], True),
        ("both_cy", ["team:payments"], False),
        ("pay_ana", [], False),
        ("pay_ana", ["team:me"], False),
    ):
        (report,) = two.json("handoff", "show", *scope, login=login)
        assert (report["since"] == given["given_at"]) == follows, (login, scope)
    assert "card refused" not in said(two, "handoff", login="both_cy")
    assert "0 fired, 1 still firing" in said(two, "handoff", "show", login="shop_lead")


def test_a_handoff_names_the_work_of_one_who_left(two):
    two.ward("assign", "cause:1", "--owner", "me", "--yes", login="pay_ana")
    assert "owner left" not in said(two, "handoff", login="pay_lead")
    console = two.console(login="pay_ana", size=(80, 24))
    console.wait_for_text("team:me", "3 unresolved")
    two.rules(two.ward("rules", "show").stdout.replace("members = Pay-", "members = Gone-"))
    console.wait_for_text("you are in no team")
    assert "owner left pay_ana still has cause 1, 3 entries" in said(
        two, "handoff", login="pay_lead"
    )
    assert "owner left" not in said(two, "handoff", login="shop_bo")


def test_an_incident_is_muted_for_ones_own_teams(two):
    muted = said(two, "cause", "mute", "incident:1", "--until", "1h", "--why", "x", login="shop_bo")
    assert "not in their team: 1 cause of team payments" in muted
    assert two.value("SELECT array_agg(id) FROM ward.causes WHERE muted_until IS NOT NULL") == [2]


def test_causes_by_team(two):
    seed.entries(two, seed.cause(two, "mail/c", "bounced"), [1])
    groups = two.json("causes", "--by", "team", login="shop_bo")
    assert [(g["term"], g["backlog"]) for g in groups] == [
        ("team:payments", 3),
        ("team:shop", 2),
        ("team:none", 1),
    ]
    console = open_view(two, "2", "3 causes", size=(80, 24))
    for grouping in ("1 reason", "3 routes", "1 owner", "1 incident", "3 teams", "3 causes"):
        console.press("b")
        console.wait_for_text(grouping)


def test_a_timeline_quotes_an_alert_as_it_fired(two):
    two.sql("SELECT ward.evaluate_alerts()", login="worker")
    seed.act(two, "discard", [1], "a test card", login="pay_ana")
    two.sql("SELECT ward.evaluate_alerts()", login="worker")
    assert "is 4, above 1" in said(two, "alert", "list", login="pay_ana")
    assert "is 5, above 1" in said(two, "timeline", login="pay_ana")


def test_an_incident_that_is_over_is_still_found(hospital):
    for route, age in (("a/x", 9 * DAY), ("b/y", 9 * DAY - 30), ("c/z", 5 * DAY), ("d/w", 60)):
        seed.entries(hospital, seed.cause(hospital, route, f"{route} is down"), [age])
    hospital.sql("UPDATE ward.cause SET last_seen = first_seen")
    hospital.sql("DELETE FROM ward.flow WHERE grain = 'minute' AND cause_id <= 2")
    for entry in (1, 2):
        seed.act(hospital, "resolve", [entry], "by hand")
        for cause in (1, 2):
            story = said(hospital, "timeline", f"incident:{cause}", login="viewer")
            assert "2 entries of 2 causes" in story
    assert "no entry matches" in said(hospital, "timeline", "incident:3", login="viewer")


def test_a_payload_is_tested_once_and_only_with_teams(hospital):
    def plan():
        return str(hospital.sql("EXPLAIN TABLE ward.payloads"))

    assert "Function Scan" not in plan()
    teams.declare(hospital)
    assert plan().count(" on entry e") == 1
