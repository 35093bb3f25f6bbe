"""Dead letters that cannot be sent as they stand, from their topic to their replay."""

import base64
import json
import struct
from dataclasses import replace

from hospital.test_restore import dump, restore
from support.batches import ask, checks, quick_rules, states, why_parked
from support.records import MARKER, NETWORK, Record, order, spring_dead_letter


def embed(headers, body):
    texts = [(name.encode(), json.dumps(value).encode()) for name, value in headers.items()]
    packed = (
        bytes([len(name)]) + name + struct.pack(">i", len(text)) + text for name, text in texts
    )
    return bytes([255, len(texts)]) + b"".join(packed) + body


def extract(value):
    headers, rest = {}, value[2:]
    for _ in range(value[1]):
        name, rest = rest[1 : 1 + rest[0]], rest[1 + rest[0] :]
        (size,) = struct.unpack(">i", rest[:4])
        headers[name.decode()], rest = json.loads(rest[4 : 4 + size]), rest[4 + size :]
    return headers, rest


def fail_embedded(kafka, record):
    headers, body = extract(record.value)
    headers |= {
        "x-original-topic": record.topic,
        "x-original-partition": record.partition,
        "x-original-offset": record.offset,
        "x-exception-message": "no stock",
    }
    kafka.produce("orders-dlq", [Record(embed(headers, body), record.key)])


def test_an_embedded_marker_is_found_after_a_crash_a_return_and_a_restore(hospital, kafka):
    quick_rules(hospital, settle="1h", max_returns=100)
    own = {"contentType": "application/json"}
    fail_embedded(kafka, *kafka.produce("orders", [Record(embed(own, b"{}"), "K")]))
    hospital.drain()
    ask(hospital)
    hospital.drain(env={"WARD_FAULT": "replay-sent:kill"}, status=-9)
    hospital.sql("UPDATE ward.hospital SET clock_offset = '10 minutes'")
    hospital.drain()
    _, sent = kafka.read("orders")
    headers, body = extract(sent.value)
    assert headers.pop(MARKER).endswith(":1:1")
    assert (sent.headers, headers, body, states(hospital)) == ([], own, b"{}", {"sent": 1})

    fail_embedded(kafka, sent)
    hospital.drain()
    assert [(e["failures"], e["state"]) for e in hospital.json("list")] == [(2, "open")]

    hospital.sql("UPDATE ward.hospital SET clock_offset = '0'")
    ask(hospital)
    backup = dump(hospital)
    hospital.drain()
    restore(hospital, backup)
    hospital.drain()
    assert [extract(r.value)[0][MARKER][-4:] for r in kafka.read("orders")[1:]] == [":1:1", ":1:2"]
    assert states(hospital) == {"sent": 1}


def placed(prefix, record):
    return [
        (prefix + name, str(getattr(record, name))) for name in ("topic", "partition", "offset")
    ]


def flawed_letters(kafka):
    """Of four frameworks. Returns the originals."""
    originals = kafka.produce("orders", [order(n) for n in range(4)])
    karafka, share, spring, micronaut = originals
    quoted = replace(
        spring, value=b'"%s"' % base64.b64encode(spring.value), headers=[("__TypeId__", "[B")]
    )
    letters = [
        Record(karafka.value, "0", karafka.headers + placed("original_", karafka)),
        Record(share.value, share.key, placed("__dlq.errors.", share)),
        spring_dead_letter(quoted, NETWORK, None),
        Record(headers=placed("micronaut-kafka-original-", micronaut)),
    ]
    kafka.produce("orders-dlt", letters)
    return originals


def test_a_flawed_copy_is_read_from_its_origin(hospital, kafka):
    quick_rules(hospital)
    originals = flawed_letters(kafka)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert [r.content for r in kafka.replays("orders")] == [r.content for r in originals]
    assert "flawed-copy" not in checks(hospital, batch)


def test_a_flawed_copy_goes_only_after_a_warning(hospital, kafka):
    quick_rules(hospital, threshold=0)
    originals = flawed_letters(kafka)
    hospital.drain()
    kafka.delete_records("orders", 4)
    batch = ask(hospital)
    hospital.drain()
    found = checks(hospital, batch)
    assert (sorted(found["flawed-copy"]["ids"]), found["origin-gone"]["ids"]) == ([1, 2, 3], [4])
    assert all(word in found["flawed-copy"]["sentence"] for word in ("key", "headers", "base64"))
    hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")
    hospital.drain()
    assert [r.key for r in kafka.replays("orders")] == [b"0", originals[1].key, originals[2].key]
    assert why_parked(hospital) == []


def test_arroyo_goes_back_to_its_partition_without_what_the_rules_strip(hospital, kafka):
    orders, topic = kafka.topic("orders", 4), kafka.dead_letter_topic("orders")
    quick_rules(hospital, f"[route {topic}]\ntarget = {orders}\n[dialect tries]\nstrip = x-try\n")
    places = [[("original_partition", str(n)), ("original_offset", "9")] for n in range(4)]
    kafka.produce(topic, [Record("v", "K", [*place, ("x-try", "3")]) for place in places])
    hospital.drain()
    plan = hospital.ward("replay", "state:open", "--why", "x", "--dry-run").stdout
    assert "origin partitions" in plan
    ask(hospital)
    hospital.drain()
    sent = [(r.partition, r.content) for r in kafka.replays("orders")]
    assert sent == [(n, (b"K", b"v", ())) for n in range(4)]
