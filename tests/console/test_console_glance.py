"""What a crowded hospital shows at a glance, at 80x24."""

import json
import re

from support import crowd, seed
from support.console import open_view, set_filter
from support.paths import ROOT
from support.records import NETWORK
from support.terminal import Terminal
from support.waiting import wait_for

SMALL = (80, 24)
THEMES = sorted(file.stem for file in (ROOT / "themes").glob("*.ini"))
WORST = r"\S*eu\S*refunded\S*"


def look_around(console: Terminal) -> None:
    console.press("1")
    screen = console.wait_for_text(
        re.compile(rf"548 +3h +arriving +operator +{WORST} +Gateway returned 503"),
        re.compile(r"110 +5h +last 2h +- +\S*us\S*refunded\S* +Read timed out"),
        re.compile(r"route: last failure [\dms ]+ ago, lag unknown"),
        "growing, not clearing",
        re.compile(r"^ ! 1 batch waits for your approval .*more \(!\)\n\S Backlog", re.MULTILINE),
    )
    tops = re.findall(r"^\S +([\d.]+) [┤|]", screen, re.MULTILINE)
    assert len(set(tops)) == len(tops) == 2, screen
    # Two resolutions stand as tall as an outage of hundreds.
    assert re.search(r"out [┤|].*[█#]", screen), screen

    console.press("2")
    console.wait_for_text(
        re.compile(rf"548 +3h +\d+[sm] +operator +{WORST} +Gateway"),
        re.compile(r"first seen [\w: ]+ last seen [\w: ]+ still arriving"),
        re.compile(r"last failure [\dms ]+ ago, lag unknown +team payments"),
    )
    console.press("3")
    screen = console.wait_for_text(re.compile(r"open +22h.* \S*us\S*captured"), "[Failure]")
    assert screen.count("Timeline") == 1
    console.press("4")
    screen = console.wait_for_text(re.compile(r"policy:patient +59 "), "test orders", "2 batches")
    assert screen.index("test orders") < screen.index("policy:patient")


def move_around(console: Terminal) -> None:
    """From Replays, where look_around() ends."""
    console.press("b")
    console.wait_for_text("61 batches")
    console.type("b!")
    console.wait_for_text("Needs attention", re.compile(r"no worker.*\n.*backlog of \S*basket"))
    console.press("escape")
    console.type("0us-east refunded")
    console.wait_for_text(re.compile(r"> +route:\S*us\S*refunded"))
    console.type("\r1")
    console.wait_for_text("110 unresolved", "outside the scope waits for your", "ago, lag 7 ")
    console.type(":scope team:me\r3/route:refunded")
    console.wait_for_text(re.compile(r"tab +\S*eu\S*refunded\S* +\S*us\S*refunded"))
    console.type("\t\r")
    console.wait_for_text("548 entries")
    console.press(*["page-down"] * 70)
    console.wait_for_text(re.compile(r"^> +13 +open", re.MULTILINE))
    console.type("t")
    console.wait_for_text("no trace id")
    set_filter(console, "reason:auth")
    console.wait_for_text("reason:auth ", "Nothing matches")
    set_filter(console, "")


def test_every_theme_answers_the_same_questions(hospital):
    crowd.fill(hospital)
    seed.act(hospital, "resolve", [4, 7], "paid by hand", login="admin")
    hospital.sql(
        """INSERT INTO route_lag SELECT id, 7, false, now() + interval '1 hour'
           FROM route WHERE name = %s""",
        [crowd.QUIET],
    )
    console = hospital.console("approver", SMALL)
    console.wait_for_text("db ok")
    for theme in THEMES:
        console.type(f":theme {theme}\r")
        look_around(console)
        move_around(console)
    for env in ({"NO_COLOR": "1"}, {"LC_ALL": "C"}):
        console = open_view(hospital, "1", login="approver", size=SMALL, env=env)
        look_around(console)
        move_around(console)


def test_amounts_and_long_fields_leave_the_answers_in_sight(hospital):
    hospital.rules(
        "[route *]\nfields = merchant_reference_id\namount = amount\namount_per = currency\n"
        "[team mine]\nroutes = prod.*\nmembers = operator\n"
        "[team other]\nroutes = *\nmembers = operator2\n"
        "[alert deep]\nwhen = backlog\nabove = 3\n[alert fresh]\nwhen = new-cause\n"
    )
    routes = [*(f"{crowd.WORST}-{name}" for name in ("writer", "reader")), crowd.QUIET, "theirs"]
    reports = [
        {
            "route": route,
            "key": f"ORDER-2027-EUROPE-000000{n}",
            "message": "Payment gateway returned 503 Service Unavailable",
            "payload": {"amount": 10 + n, "currency": "EUR", "merchant_reference_id": "m"},
        }
        for n, route in enumerate(routes)
    ]
    hospital.ward("admit", hospital.file("in.jsonl", "\n".join(map(json.dumps, reports))))
    hospital.drain()
    hospital.sql("UPDATE ward.alert SET since = since - interval '1 hour' WHERE name = 'deep'")
    console = open_view(
        hospital, "1", re.compile(r"Top causes.* in all 33\S* EUR \S+$", re.M), size=SMALL
    )
    console.press("!")
    console.wait_for_text(re.compile(r"new cause.*backlog.*new cause", re.DOTALL))
    console.press("escape", "3")
    console.wait_for_text("ROUTE", re.compile(r"ORD\S*…\S*0002 "))
    console.type("10eu-west")
    console.wait_for_text(re.compile(r"route:\S*reader .*\n.*route:\S*writer "))
    console.press("escape")
    console.type(":scope all\r")
    console.wait_for_text("EUR; more in other teams")

    hospital.sql("UPDATE ward.alert SET id = DEFAULT WHERE name = 'fresh'")
    wide = hospital.console("operator", (160, 45))
    wide.wait_for_text(re.compile(r"! fresh .*\n.*! deep .*\n.*! fresh "))


def test_routes_differ_when_cut_and_are_whole_where_there_is_room(hospital):
    crowd.fill(hospital)
    console = open_view(hospital, "2", "40 causes", size=(80, 60))
    cut = console.wait_until(
        lambda: len(found := re.findall(r"(\S*…\S*)  +(?:Gate|Read)", console.text)) == 40 and found
    )
    assert len(set(cut)) == 40
    console.resize(200, 50)
    for key, view in (("1", "Top causes"), ("2", "BACKLOG"), ("3", "MESSAGE")):
        console.press(key)
        console.wait_for_text(view, re.compile(rf"  {re.escape(crowd.ROUTES[1])} .*Read timed"))
    assert console.wait_for_text("[Failure]").count("Timeline") == 1

    shell = hospital.console(size=SMALL, args=["causes"])
    assert shell.wait_for_exit() == 0
    cut = re.findall(r"(\S*…\S*)  +Read", shell.output.decode())
    assert len(set(cut)) == 39


def test_the_banner_has_the_newest_alert_and_an_alert_keeps_its_route(hospital):
    crowd.fill(hospital)
    hospital.sql(
        "INSERT INTO worker (host, pid, login, version, clusters, started_at, seen_at)"
        " VALUES ('h', 1, 'worker', '1', '{}', now(), now() + interval '1 hour')"
    )
    console = hospital.console("operator", SMALL)
    console.wait_for_text(
        re.compile(r"! the backlog of \S*eu\S*basket\S* is 3, above 2 +\+40 more")
    )
    console.press("!")
    console.wait_for_text("Needs attention", "1 batch waits for approval")
    console.press("escape")
    column, row = console.find("! deep")
    console.click(column + 3, row)
    console.wait_for_text("Z silence")
    console.press("enter")
    console.wait_for_text("/ route:prod.eu-west-1.checkout.basket", "3 entries in 1 cause")


def test_batches_of_policies_are_folded_and_found_by_their_requester(hospital):
    crowd.fill(hospital)
    console = open_view(hospital, "4", "2 batches", size=SMALL)
    console.press("b")
    console.wait_for_text("61 batches")
    console.press("b")
    console.wait_for_text(" 2 batches")
    for text, shown in {
        "actor:policy": "60 batches",
        "actor:me": " 1 batch\n",
        "actor:nobody": "matches the requester of no batch",
        "not:actor:me retry": "60 batches",
        "route:x": "cannot be filtered by route:",
    }.items():
        set_filter(console, text)
        console.wait_for_text(f"/ {text} ", shown) if text != "route:x" else console.wait_for_text(
            shown
        )

    assert [b["id"] for b in hospital.json("batch", "list", "actor:operator")] == [1]
    assert len(hospital.json("batch", "list", "actor:policy:patient", "--limit", 99)) == 60
    assert "only by requester" in hospital.ward("batch", "list", "operator", status=2).stderr


def test_a_lag_is_measured_and_never_taken_for_zero(hospital, kafka):
    kafka.dead_letters(3, NETWORK)
    kafka.commit("billing", "orders", [1])
    seed.entries(hospital, seed.cause(hospital, "gone/nobody", "Down"), [60])
    hospital.drain()

    def lags() -> list[tuple[int | None, str]]:
        return [(cause["lag"], cause["lag_words"]) for cause in hospital.json("causes")]

    assert lags() == [(None, "lag unknown")] * 2
    worker = hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.route_lag") == 2)
    worker.stop()
    assert lags() == [(2, "lag 2"), (None, "lag unknown")]
    console = hospital.console(size=SMALL)
    console.wait_for_text("ago, lag 2 ")
    hospital.sql("UPDATE ward.route_lag SET measured_at = now() - interval '2 minutes'")
    console.wait_for_text("ago, lag stale")
    assert lags()[0] == (None, "lag stale")
