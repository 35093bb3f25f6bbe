"""Replays through hooks: targets, inputs and verify."""

import json
import time

import pytest

from support.batches import (
    ask,
    checks,
    quick_rules,
    states,
    status,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.records import NETWORK
from support.shop import Reply, Shop, example


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def hospital(hospital):
    hospital.kafka_env, hospital.env = hospital.env, {}
    return hospital


def report(hospital, route, *keys, **fields):
    fields = {"route": route, "payload": "stored", "exception": "KeyError"} | fields
    lines = (json.dumps({"key": key} | fields) for key in keys)
    hospital.ward("admit", stdin="\n".join(lines), login="reporter")
    hospital.drain()


def by_key(hospital):
    return {entry["key"]: entry["state"] for entry in hospital.json("list", "state:any")}


def test_an_invalid_record_is_corrected_at_its_source_and_fetched_again(hospital, shop):
    hospital.sql("CREATE TABLE customers AS SELECT 'C-17' AS id, '' AS email, 1.10 AS rate")
    hospital.sql("GRANT SELECT ON customers TO worker")
    hospital.config(shop.config("crm-config"))
    quick_rules(hospital, example("ini crm-rules"))
    hospital.sql(example("sql report"), login="reporter")
    report(hospital, "crm-sync", "deleted")
    assert hospital.value("SELECT count(*) FROM ward.payloads") == 0

    hospital.sql("UPDATE customers SET email = 'c@example.com'")
    batch = ask(hospital)
    assert "as hook customer fetches it" in hospital.ward("batch", "show", batch["id"]).stdout
    quick_rules(hospital)
    hospital.drain()
    assert [(r.method, r.path, r.body) for r in shop.requests] == [
        ("PUT", "/customers/C-17", b'{"id": "C-17", "rate": 1.10, "email": "c@example.com"}')
    ]
    assert by_key(hospital) == {"C-17": "resolved", "deleted": "parked"}
    assert "the record is gone at its source" in why_parked(hospital)[0]


def test_an_order_whose_response_was_lost_is_resolved_by_verify(hospital, shop):
    orders = ["/orders/placed"]

    def answer(request):
        if request.method == "GET":
            return Reply(200 if request.path in orders else 404)
        orders.append("/orders/lost")
        return None

    shop.answer = answer
    hospital.config(shop.config("orders-config").replace("/orders\n", "/orders\ntimeout = 1s\n"))
    quick_rules(hospital, example("ini orders-rules"), canary=1)
    report(hospital, "orders", "placed", "lost", exception="TimeoutError")
    batch = ask(hospital)
    hospital.drain()

    # The first had taken effect before its replay, and the second did during it.
    assert orders == ["/orders/placed", "/orders/lost"]
    assert by_key(hospital) == {"placed": "resolved", "lost": "resolved"}
    assert hospital.value("SELECT DISTINCT evidence::text FROM ward.entries") == "confirmed"
    row = status(hospital, batch)
    assert (row["state"], row["sent"], row["excluded"], row["parked"]) == ("done", 1, 1, 0)
    assert checks(hospital, batch)["took-effect"]["entries"] == 1


def test_a_verify_error_holds_the_entry_and_the_canary_goes_on(hospital, shop):
    statuses = {"/orders/a": 500, "/orders": 201}
    shop.answer = lambda request: Reply(statuses.get(request.path, 404))
    hospital.config(shop.config("orders-config"))
    quick_rules(hospital, example("ini orders-rules"), canary=1)
    report(hospital, "orders", "a", "b", "c")
    ask(hospital)
    hospital.drain()
    assert by_key(hospital) == {"a": "held", "b": "resolved", "c": "resolved"}
    assert len(shop.sent("POST")) == 2
    assert "verify hook order-exists failed" in hospital.ward("history", "key:a").stdout


def test_a_timeout_is_unknown_and_its_replay_keeps_the_idempotency_key(hospital, shop):
    replies = [None, Reply(422), Reply(200)]
    shop.answer = lambda _: replies.pop(0)
    hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}?by={{context_host}}\ntimeout = 1s\n")
    quick_rules(hospital, "[route r]\ntarget_hook = h\nidempotent = yes\n")
    report(hospital, "r", "a/b ?", context={"host": "web&3"})
    for why in ("outcome unknown", "send refused"):
        ask(hospital, "route:r")
        hospital.drain()
        assert why_parked(hospital)[0].startswith(why)
    ask(hospital, "route:r")
    hospital.drain()
    assert states(hospital) == {"resolved": 1}
    assert {(r.path, r.body) for r in shop.requests} == {("/a%2Fb%20%3F?by=web%263", b"stored")}
    first, second, third = (r.headers["Idempotency-Key"] for r in shop.requests)
    assert first == second != third


def test_retry_after_is_honoured(hospital, shop):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return Reply(429, retry_after=3) if len(times) == 1 else Reply()

    shop.answer = answer
    hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}\n")
    quick_rules(hospital, "[route r]\ntarget_hook = h\n")
    report(hospital, "r", "a", "b")
    ask(hospital)
    hospital.worker()
    wait_for_states(hospital, resolved=2)
    assert [request.path for request in shop.requests] == ["/a", "/a", "/b"]
    assert times[1] - times[0] >= 3


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_request_that_may_have_been_taken_is_not_repeated(hospital, shop, idempotent):
    first = {
        "accepted": Reply(202),
        "bare": Reply(503),
        "invited": Reply(503, retry_after=0),
        "moved": Reply(308),
        "see-other": Reply(303),
    }
    keys = list(first)
    shop.answer = lambda request: first.pop(request.path[1:], Reply())
    hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}\n")
    rules = f"[route r]\ntarget_hook = h\nidempotent = {'yes' if idempotent else 'no'}\n"
    quick_rules(hospital, rules, settle="1h")
    report(hospital, "r", *keys)
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, state="done")

    paths = [request.path[1:] for request in shop.requests]
    assert {key: (state, paths.count(key)) for key, state in by_key(hospital).items()} == {
        "accepted": ("sent", 1),
        "bare": ("resolved", 2) if idempotent else ("parked", 1),
        "invited": ("resolved", 2),
        "moved": ("parked", 1),
        "see-other": ("parked", 1),
    }
    whys = ["outcome unknown: HTTP 503", "send refused: HTTP 308", "outcome unknown: HTTP 303"]
    assert [why.split(" (")[0] for why in why_parked(hospital)] == whys[idempotent:]


def test_a_target_that_keeps_leaving_sends_in_doubt_stops_the_batch(hospital, shop):
    shop.answer = lambda _: Reply(503)
    hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}\n")
    quick_rules(hospital, "[route r]\ntarget_hook = h\n")
    report(hospital, "r", *"abcdefgh")
    batch = ask(hospital)
    hospital.drain()
    assert states(hospital) == {"parked": 5, "queued": 3}
    assert "5 sends in a row is unknown: HTTP 503" in status(hospital, batch)["state_why"]


def test_a_verify_hook_that_only_accepts_the_question_resolves_nothing(hospital, shop):
    shop.answer = lambda _: Reply(202)
    hospital.config(shop.config("orders-config"))
    quick_rules(hospital, example("ini orders-rules"))
    report(hospital, "orders", "a")
    batch = ask(hospital)
    hospital.drain(status=1)
    assert (states(hospital), shop.sent("POST")) == ({"queued": 1}, [])
    assert "HTTP 202" in status(hospital, batch)["waiting_for"]


def test_each_input_sends_what_it_names(hospital, shop):
    current = {"/now/there": Reply(body=b"fresh"), "/now/gone": Reply(410), "/now/sick": Reply(500)}
    shop.answer = lambda request: current.get(request.path, Reply())
    hospital.config(
        f"[hook to]\nurl = {shop.url}/{{key}}\n[hook now]\nurl = {shop.url}/now/{{key}}\n"
    )
    quick_rules(
        hospital,
        "[route *]\ntarget_hook = to\n[route linked]\ninput = reference\n"
        "[route either]\ninput = fetch-or-stored\nfetch_hook = now\n",
    )
    report(hospital, "either", "there", "gone", "sick")
    report(hospital, "linked", "link", payload=None, reference="s3://b/7")
    report(hospital, "plain", "bare", payload=None)
    assert ask(hospital)["excluded"] == 1
    hospital.drain()
    sent = {request.path: request.body for request in shop.sent("POST")}
    assert sent == {"/there": b"fresh", "/gone": b"stored", "/link": b"s3://b/7"}
    assert "could not fetch the record" in why_parked(hospital)[0]


def test_a_dead_letter_is_fetched_again_for_its_topic(hospital, kafka, shop):
    hospital.env = hospital.kafka_env
    shop.answer = lambda request: Reply(body=request.path.encode())
    hospital.config(f"[hook now]\nurl = {shop.url}/{{key}}\n")
    quick_rules(hospital, "[route *]\ninput = fetch\nfetch_hook = now\nstore_payload = no\n")
    originals = kafka.dead_letters(2, NETWORK)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    assert {r.key: r.value for r in kafka.replays("orders")} == {
        r.key: b"/" + r.key for r in originals
    }


def test_a_command_and_a_statement_get_values_and_not_syntax(hospital):
    key = "'; $(exit 1) --"
    hospital.sql("CREATE TABLE got (key text, body text, marker text); GRANT ALL ON got TO worker")
    hospital.config(
        """[hook run]\ncommand = sh -c 'printf %s "$WARD_KEY" > got; cat >> got'\n"""
        "[hook put]\nsql = INSERT INTO got VALUES (:key, :payload, :marker)\n"
    )
    quick_rules(
        hospital, "[route a]\ntarget_hook = run\n[route b]\ntarget_hook = put\n", settle="1h"
    )
    report(hospital, "a", key)
    report(hospital, "b", key)
    batch = ask(hospital)
    hospital.drain()
    assert (hospital.runner.home / "got").read_text() == key + "stored"
    (row,) = hospital.sql("SELECT * FROM got")
    assert (row["key"], row["body"]) == (key, "stored")
    assert states(hospital) == {"resolved": 1, "sent": 1}

    report(hospital, "b", "another key", marker=row["marker"])
    assert states(hospital) == {"resolved": 1, "open": 1}
    assert status(hospital, batch)["returned"] == 1
