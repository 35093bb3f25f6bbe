"""What was approved is what is sent, and where, however rules and configs change meanwhile."""

import json

import pytest

from support.batches import ask, checks, quick_rules, status, steer, why_parked
from support.records import Record
from support.shop import Reply, Shop

DIALECT = """[dialect shop]
topic = json:origin
message = json:error
payload = json:body
strip = x-debug
"""
BODY = b'{"id":7}'


def admit_envelopes(hospital, kafka, count):
    quick_rules(hospital, DIALECT, threshold=0)
    envelope = {"origin": kafka.topic("orders"), "error": "down", "body": {"id": 7}, "card": "4111"}
    value = json.dumps(envelope, separators=(",", ":"))
    headers = [("x-debug", "1"), ("tenant", "a")]
    letters = [Record(value, f"K{i}", headers) for i in range(count)]
    kafka.produce(kafka.dead_letter_topic("orders"), letters)
    hospital.drain()


def apply(hospital, more):
    return hospital.rules(f"[approval]\nthreshold = 0\n{more}").stderr


def test_a_batch_sends_what_was_planned_where_it_was_planned_under_any_later_rules(hospital, kafka):
    admit_envelopes(hospital, kafka, 5)
    elsewhere = kafka.topic("elsewhere")
    changes = [
        DIALECT.replace("json:body", "json:card"),
        DIALECT.replace("json:body", "json:nothing"),
        DIALECT.replace("x-debug", "tenant") + f"[route *]\ntarget = {elsewhere}\n",
        "",
    ]
    for entry, change in enumerate(changes, 1):
        quick_rules(hospital, DIALECT, threshold=0)
        batch = ask(hospital, entry)
        hospital.drain()
        steer(hospital, "approve", batch)
        said = apply(hospital, change)
        assert f"batch {batch['id']} is approved, and sends 1 entry as planned" in said
        assert "the change to [dialect shop] alters the next replay of" in said
        assert ("(target) alters" in said) == ("target" in change)
        assert hospital.ward("show", entry, "--raw", "value").data == BODY
        hospital.drain()
    sent = [record.content for record in kafka.replays("orders")]
    assert sent == [(b"K%d" % i, BODY, (("tenant", b"a"),)) for i in range(4)]
    assert kafka.read("elsewhere") == []

    quick_rules(hospital, DIALECT)
    assert "warn" not in apply(hospital, DIALECT.replace("json:error", "json:why"))


def test_a_payload_path_that_matches_nothing_never_sends_the_envelope(hospital, kafka):
    admit_envelopes(hospital, kafka, 2)
    quick_rules(hospital, DIALECT.replace("json:body", "json:nothing"))
    batch = ask(hospital, 1)
    assert (
        "before [dialect shop] was changed"
        in checks(hospital, batch)["dialect-changed"]["sentence"]
    )
    hospital.drain()
    assert kafka.replays("orders") == []
    assert "its [dialect] in the rules finds none" in why_parked(hospital)[0]

    quick_rules(hospital, DIALECT)
    assert "dialect-changed" not in checks(hospital, ask(hospital, 1))
    hospital.drain()
    assert [record.value for record in kafka.replays("orders")] == [BODY]


@pytest.mark.parametrize("hook", ["out", "in"])
def test_a_hook_that_leads_elsewhere_after_approval_stops_the_batch(hospital, hook):
    hospital.env = {}
    with Shop() as shop:
        config = f"[hook out]\nurl = {shop.url}/out\nuser = u\npassword = first-password\n"
        config += f"[hook in]\nurl = {shop.url}/in\n"
        hospital.config(config)
        route = "[route crm]\ntarget_hook = out\ninput = fetch-or-stored\nfetch_hook = in\n"
        quick_rules(hospital, route, threshold=0)
        letter = {"route": "crm", "key": "K", "payload": "stored", "exception": "KeyError"}
        hospital.ward("admit", stdin=json.dumps(letter), login="reporter")
        hospital.drain()
        batch = ask(hospital)
        hospital.drain()
        assert f"hook out calls {shop.url}" in steer(hospital, "approve", batch)

        hospital.config(config.replace(f"/{hook}\n", "/other\n"))
        hospital.drain()
        stopped = status(hospital, batch)
        assert stopped["stopped"]
        assert f"hook {hook} is not as planned" in stopped["state_why"]
        assert "put the config back and resume, or cancel" in stopped["state_why"]
        assert shop.requests == []

        shop.answer = lambda request: Reply(body=b"fresh")
        hospital.config(config.replace("first-password", "second-password"))
        steer(hospital, "resume", batch)
        hospital.drain()
        assert [request.path for request in shop.requests] == ["/in", "/out"]
