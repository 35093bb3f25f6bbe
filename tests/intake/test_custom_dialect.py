"""A home-grown envelope, described by a [dialect] in the rules, from its topic to its replay."""

import base64
import json

from support.batches import ask, quick_rules
from support.records import Record

DIALECT = """[dialect envelope]
topic = json:origin.topic
group = header:x-service
exception = json:error.type
message = json:error.message
correlation_id = header:x-request-id
key = json:key
payload = json:body
payload_encoding = base64
strip = x-debug-*
"""
BODY = b"\x00\xff order 7"


def test_an_envelope_is_read_and_only_what_it_holds_is_replayed(hospital, kafka):
    quick_rules(hospital, DIALECT)
    orders = kafka.topic("orders")
    envelope = {
        "origin": {"topic": orders},
        "error": {"type": "OutOfStock", "message": "none of item 7"},
        "key": "K-7",
        "body": base64.b64encode(BODY).decode(),
    }
    headers = [("x-service", "billing"), ("x-request-id", "r-1"), ("x-debug-host", "web-3")]
    topic = kafka.dead_letter_topic("orders")
    kafka.produce(topic, [Record(json.dumps(envelope), "outer", headers)])
    hospital.drain()

    (entry,) = hospital.json("list")
    assert [entry[name] for name in ("route", "key", "exception", "message", "correlation_id")] == [
        f"{orders}/billing",
        "K-7",
        "OutOfStock",
        "none of item 7",
        "r-1",
    ]
    assert [
        source["dialect"] for source in hospital.json("sources") if source["name"] == topic
    ] == ["envelope"]

    ask(hospital, entry["id"])
    hospital.drain()
    assert [r.content for r in kafka.replays("orders")] == [
        (b"K-7", BODY, (("x-request-id", b"r-1"),))
    ]
