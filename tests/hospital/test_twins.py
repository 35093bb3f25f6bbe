"""Rules that stand in both C and SQL give the same answers."""

import json
import re

from support.paths import ROOT


def settings(hospital, route):
    hospital.sql("SET search_path = ward")
    return hospital.value("SELECT route_settings(%s)", [route])


def test_the_examples_routes(hospital):
    hospital.rules((ROOT / "docs/examples/rules.ini").read_text())
    day = 24 * 3600
    billing = settings(hospital, "orders/billing")
    assert (billing["owner"], billing["target"]) == ("operator", "orders-billing-retry")
    assert billing["keep_payload"] == 90 * day
    shipping = settings(hospital, "orders/shipping")
    assert (shipping.get("target"), shipping["keep_payload"]) == (None, 30 * day)
    assert settings(hospital, "catalogue/feed-eu")["idempotent"]
    assert not settings(hospital, "indexers").get("idempotent")


def test_later_sections_override(hospital):
    hospital.rules(
        "[route *]\ntarget=t\nowner=day\nfetch_hook=h\n"
        "[route a]\ntarget_hook=h\nowner=\ninput=fetch"
    )
    route = settings(hospital, "a")
    assert (route["target"], route["owner"], route["target_hook"]) == (None, None, "h")


def test_intake_and_the_database_match_the_same_routes(hospital):
    hospital.env = {}
    hospital.rules(
        "[route some]\nmatch = a*b*c, x_y, 5%, q?\nstore_payload = no\ninput = reference\n"
        "[route ab*]\nstore_payload = yes\n"
    )
    stored = dict.fromkeys(["acbc", "x_y", "5%", "q?"], False)
    stored |= dict.fromkeys(["abc", "acb", "x-y", "X_Y", "50", "qq"], True)
    reports = [json.dumps({"route": route, "payload": "p", "reference": "r"}) for route in stored]
    hospital.ward("admit", stdin="\n".join(reports), login="reporter")
    hospital.drain()
    assert {e["route"]: e["size"] is not None for e in hospital.json("list")} == stored
    assert {r: settings(hospital, r).get("store_payload", True) for r in stored} == stored


def test_the_command_and_the_database_know_the_same_operators(hospital):
    for role in ["viewer", "operator", "approver", "admin", "worker", "reporter"]:
        hospital.add_login(f"only_{role}", role)
        said = hospital.ward(
            "handoff",
            "give",
            "--to",
            f"only_{role}",
            "--message",
            "m",
            login="operator",
            status=None,
        )
        refused = "is not an operator" in said.stderr
        assert refused == (role not in ("operator", "approver")), said.stderr
        assert hospital.value("SELECT ward.may('operator')", login=f"only_{role}") != refused


def constant(name):
    """The number that starts the one definition of that name in the C sources."""
    sources = (p.read_text() for top in ("tui", "include") for p in (ROOT / top).rglob("*.[ch]"))
    (number,) = (n for text in sources for n in re.findall(rf"\b{name} (?:= |\()(\d+)", text))
    return int(number)


def test_a_sender_keeps_to_the_databases_times(hospital):
    def seconds(function):
        return hospital.value(f"SELECT ward.{function}()").total_seconds()

    assert constant("SEND_WINDOW") < seconds("chunk_lease")
    assert constant("TARGET_SEND_TIMEOUT") <= seconds("send_timeout")
    assert constant("FIRST_PACE") == hospital.value("SELECT ward.first_pace()")
