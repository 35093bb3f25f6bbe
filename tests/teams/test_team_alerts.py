"""What each team's hooks hear."""

import pytest

from support import seed, teams
from support.servers.listening import serve
from support.servers.receivers import Webhook

RULES = """notify = shop-chat
[alert deep]
when = backlog
above = 1
by = team
[alert each]
when = backlog
above = 2
by = route
[alert whole]
when = backlog
above = 1
[alert novel]
when = new-cause
route = payments/*
"""


@pytest.fixture
def pay_chat():
    yield from serve(Webhook)


@pytest.fixture
def shop_chat():
    yield from serve(Webhook)


def test_each_team_hears_what_is_its_own(hospital, pay_chat, shop_chat):
    hospital.env = {}
    hospital.config(
        f"[hook pay-chat]\nurl = http://{pay_chat.address}/\n"
        f"[hook shop-chat]\nurl = http://{shop_chat.address}/\n"
    )
    teams.declare(hospital, "notify = pay-chat", RULES, threshold=0)
    for route, title, ages in (
        ("payments/a", "card refused", [1, 2, 3]),
        ("orders/b", "no", [1, 2]),
    ):
        seed.entries(hospital, seed.cause(hospital, route, title), ages)

    def heard():
        hospital.drain()
        news = [{(b["name"], b["about"]): b for b in c.received} for c in (pay_chat, shop_chat)]
        pay_chat.received.clear()
        shop_chat.received.clear()
        return news

    said = hospital.ward("alert", "silence", "novel", "--for", "1h", login="shop_bo", status=None)
    assert "team payments owns the routes of alert novel" in said.stderr
    hospital.ward("alert", "silence", "deep", "--for", "1h", login="shop_bo")
    pay, shop = heard()
    assert set(pay) == {
        ("deep", "team:payments"),
        ("each", "route:payments/a"),
        ("novel", "cause:1"),
    }
    assert shop == {}
    hospital.ward("alert", "silence", "deep", "--for", "0s", login="shop_bo")
    pay, shop = heard()
    assert (pay, set(shop)) == ({}, {("deep", "team:shop")})

    seed.act(hospital, "discard", [1], "a test card", login="pay_ana")
    seed.act(hospital, "discard", [2, 4], "both are tests", login="both_cy")
    hospital.ward("handoff", "give", "--message", "all quiet", "--yes", login="shop_bo")
    pay, shop = heard()
    assert set(pay) == {("team-approval", "batch:1"), ("team-approval", "batch:2")}
    assert set(shop) == {("team-approval", "batch:2"), ("team-handoff", "handoff:1")}
    assert "card refused" in str(pay["team-approval", "batch:1"])
    assert "card refused" not in str(shop)

    hospital.rules(
        hospital.ward("rules", "show")
        .stdout.replace("routes = *payments*", "routes = *refunds*")
        .replace("routes = *orders*", "routes = *orders*, *payments*")
    )
    pay, shop = heard()
    assert ("team-approval", "batch:1") in shop
    assert ("team-approval", "batch:2") not in shop
    assert heard() == [{}, {}]
