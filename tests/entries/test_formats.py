"""Protobuf, gzip, and the corners of a Schema Registry. protoc makes the data and descriptors."""

import base64
import gzip
import http.server
import json
import struct
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from support.records import Record
from support.servers.listening import serve
from support.servers.receivers import AVRO, GUID, SCHEMA
from support.waiting import wait_for

PROTOS = Path(__file__).parent / "protos"
ADDRESS = "ana@example.com"
MASK = "[mask]\nfields = email\n"
ORDER = f"""merchant_id: "m_7" amount: 9007199254740993 state: PAID
    customer {{ name: "Ana" email: "{ADDRESS}" }} lines {{ sku: "tea" count: -2 }}
    placed_at {{ seconds: 1772366400 nanos: 250000000 }}"""
ORDER_SHOWN = {
    "merchant_id": "m_7",
    "amount": 9007199254740993,
    "customer": {"name": "Ana", "email": "***"},
    "lines": [{"sku": "tea", "count": -2}],
    "state": "PAID",
    "placed_at": "2026-03-01T12:00:00.250Z",
}


def protoc(*args, text=""):
    command = ["protoc", f"-I{PROTOS}", *args]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout


def encode(message, text):
    return protoc(f"--encode=shop.{message}", "orders.proto", text=text)


def descriptors(*args):
    return protoc("-o/dev/stdout", *args)


def serialized(name):
    """One file's descriptor as Confluent's registry serves it: with the types' names as typed."""
    meta = "google/protobuf/descriptor.proto"
    read = ["protoc", "--decode=google.protobuf.FileDescriptorSet", meta]
    whole = subprocess.run(read, input=descriptors(name), stdout=subprocess.PIPE, check=True)
    lines = whole.stdout.decode().replace('type_name: ".shop.', 'type_name: "').splitlines()[1:-1]
    untyped = [
        line for line in lines if line.strip() not in ("type: TYPE_MESSAGE", "type: TYPE_ENUM")
    ]
    file = protoc("--encode=google.protobuf.FileDescriptorProto", meta, text="\n".join(untyped))
    return base64.b64encode(file).decode()


def prefix(schema):
    return b"\0" + struct.pack(">i", schema)


class Registry(http.server.BaseHTTPRequestHandler):
    """Answers from `server.schemas`, by path and subject, or else by path."""

    def do_GET(self):
        self.server.received.append(self.path)
        url = urllib.parse.urlsplit(self.path)
        path, query = urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query))
        schemas = self.server.schemas
        answer = schemas.get((path, query.get("subject"))) or schemas.get(path)
        as_source = query.get("format") != "serialized" or not self.server.serializes
        if answer and answer.get("schemaType") == "PROTOBUF" and as_source:
            answer = answer | {"schema": 'syntax = "proto3";'}
        self.send_response(200 if answer else 404)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def registry(hospital):
    people = {"name": "people.proto", "subject": "people.proto", "version": 3}
    orders = {
        "schemaType": "PROTOBUF",
        "schema": serialized("orders.proto"),
        "references": [people],
    }
    for server in serve(Registry):
        server.serializes = True
        server.schemas = {
            "/schemas/ids/7": {"schema": json.dumps(SCHEMA)},
            "/schemas/ids/9": orders,
            f"/schemas/guids/{GUID}": orders,
            "/subjects/people.proto/versions/3": {
                "schemaType": "PROTOBUF",
                "schema": serialized("people.proto"),
            },
        }
        server.config = f"[ward]\nregistry = http://{server.address}\n"
        hospital.config(server.config)
        yield server


def admit(hospital, kafka, *records):
    originals = kafka.dead_letters(
        [r if isinstance(r, Record) else Record(r, "k") for r in records]
    )
    hospital.drain()
    return originals


def shown(hospital, entry):
    return hospital.ward("show", entry).stdout


def value(page):
    """The last JSON object on the page."""
    lines = [line.strip() for line in page.splitlines()]
    indent = min(line.index("{") for line in page.splitlines() if line.strip() == "{")
    start = max(i for i, line in enumerate(page.splitlines()) if line == " " * indent + "{")
    return json.JSONDecoder().raw_decode("".join(lines[start:]))[0]


def test_protobuf_is_read_by_name_from_the_registry_and_masked(hospital, kafka, registry):
    order = encode("Order", ORDER)
    second, nested = b"\x02\x02", b"\x04\x02\x00"
    admit(
        hospital,
        kafka,
        Record(prefix(9) + second + order, prefix(9) + b"\0" + encode("OrderKey", "order_id: 41")),
        prefix(9) + nested + encode("Order.Line", 'sku: "jam"'),
        Record(order, "k", [("__value_schema_id", prefix(9) + second)]),
        Record(order, "k", [("__value_schema_id", b"\x01" + GUID.bytes + second)]),
        prefix(9) + b"\x02\x08" + order,
        prefix(9) + second + order[:-3],
    )
    hospital.rules(MASK)
    pages = [shown(hospital, entry) for entry in range(1, 7)]
    assert [value(pages[i]) for i in (0, 2, 3)] == [ORDER_SHOWN] * 3
    assert "Protobuf shop.Order, schema 9" in pages[0]
    assert '"order_id": 41' in pages[0]
    assert value(pages[1]) == {"sku": "jam", "count": 0}
    assert "names no Protobuf message" in pages[4]
    assert "the data ends too soon" in pages[5]
    assert not any("example.com" in page for page in pages)
    assert [row["id"] for row in hospital.json("list", "1", "2", "5", "payload:sku")] == [1, 2]
    assert hospital.json("list", "payload:example.com") == []

    registry.serializes = False
    assert "serves Protobuf only as source" in shown(hospital, 1)
    file = hospital.file("shop.pb", descriptors("--include_imports", "orders.proto"))
    hospital.config(registry.config + f"descriptors = {file}\n")
    hospital.rules(MASK + "[route *]\nprotobuf = shop.Order\n")
    assert value(shown(hospital, 1)) == ORDER_SHOWN


def test_every_kind_of_field_is_read_from_a_descriptor_file(hospital, kafka):
    data = encode(
        "Everything",
        r"""wide: 19.99 narrow: 0.1 small: -1 least: -9223372036854775808
        most: 18446744073709551615 zigzag: -3 fixed: 4294967295 signed_fixed: -5 flag: true
        blob: "\000\377" text: "é\"\n" packed: [1, -2] states: [PAID, 8] set_to_zero: 0
        by_number { key: 4 value { email: "a@b.c" } } card: "4111"
        took { seconds: -1 nanos: -500000000 } wrapped {}
        extra { fields { key: "email" value { string_value: "a@b.c" } }
                fields { key: "l" value { list_value { values { null_value: NULL_VALUE }
                                                       values { number_value: 2.5 } } } } }
        detail { [type.googleapis.com/shop.people.Customer] { email: "a@b.c" } }""",
    )
    # Messages laid end to end merge. Fields 99 and 100 are from a newer schema.
    later = (
        encode("Everything", 'small: 6 packed: [3] iban: "DE89"') + b"\x98\x06\x05\xa2\x06\x02hi"
    )
    admit(hospital, kafka, Record(data + later, encode("OrderKey", "order_id: 41")), '{"plain": 1}')
    file = hospital.file("shop.pb", descriptors("--include_imports", "orders.proto"))
    hospital.config(f"[ward]\ndescriptors = {file}\n")
    hospital.rules(MASK + "[route *]\nprotobuf = shop.Everything\nprotobuf_key = shop.OrderKey\n")
    page = shown(hospital, 1)
    customer = {"name": "", "email": "***"}
    assert '"order_id": 41' in page
    assert value(page) == {
        "wide": 19.99,
        "narrow": 0.1,
        "small": 6,
        "least": -(2**63),
        "most": 2**64 - 1,
        "zigzag": -3,
        "fixed": 2**32 - 1,
        "signed_fixed": -5,
        "flag": True,
        "blob": "0x00ff",
        "text": 'é"\n',
        "packed": [1, -2, 3],
        "states": ["PAID", 8],
        "by_number": {"4": customer},
        "set_to_zero": 0,
        "zero": 0,
        "iban": "DE89",
        "took": "-1.500s",
        "wrapped": 0,
        "extra": {"email": "***", "l": [None, 2.5]},
        "detail": {"@type": "shop.people.Customer", "value": customer},
        "99": 5,
        "100": "hi",
    }
    assert value(shown(hospital, 2)) == {"plain": 1}


def test_what_is_wrong_with_the_descriptors_is_named_and_nothing_slips_past_a_mask(hospital, kafka):
    passes_for_text = encode("people.Customer", f'name: "{ADDRESS:40}"')
    admit(hospital, kafka, encode("Order", ORDER), passes_for_text)
    hospital.rules(MASK + "[route *]\nprotobuf = shop.Order\n")
    page = shown(hospital, 2)
    assert "names no descriptor file" in page
    assert "example" not in page
    for content, problem in [
        ((PROTOS / "orders.proto").read_bytes(), "not a descriptor file"),
        (descriptors("people.proto"), "no descriptor file has the message shop.Order"),
        (descriptors("orders.proto"), "lacks shop.people.Customer"),
    ]:
        hospital.config(f"[ward]\ndescriptors = {hospital.file('shop.pb', content)}\n")
        page = shown(hospital, 1)
        assert problem in page
        assert "example" not in page

    hospital.rules("[route *]\nprotobuf = Order\n")
    assert "did you mean shop.Order?" in hospital.ward("doctor", status=None).stdout


def test_gzip_is_shown_masked_searched_and_replayed_as_it_came(hospital, kafka, registry):
    text = json.dumps({"shop": "Harbour", "email": ADDRESS}).encode()
    originals = admit(
        hospital,
        kafka,
        gzip.compress(text),
        gzip.compress(b"a note from the ") + gzip.compress(b"harbour"),
        gzip.compress(prefix(7) + AVRO),
        Record(gzip.compress(AVRO), "k", [("__value_schema_id", prefix(7))]),
        gzip.compress(text)[:-9],
        gzip.compress(b"harbour " * (5 * 1024 * 1024)),
    )
    hospital.rules(MASK)
    pages = [shown(hospital, entry) for entry in range(1, 7)]
    assert value(pages[0]) == {"shop": "Harbour", "email": "***"}
    assert "JSON, gzip" in pages[0]
    assert "a note from the harbour" in pages[1]
    assert value(pages[2]) == value(pages[3]) == {"shop": "north", "amount": 19.99}
    assert "Avro, schema 7, gzip" in pages[2]
    assert "invalid gzip: the data ends too soon" in pages[4]
    assert "over 32 MiB" in pages[5]
    assert sorted(row["id"] for row in hospital.json("list", "payload:harbour")) == [1, 2]
    assert hospital.json("list", f"payload:{ADDRESS}") == []

    hospital.rules("[mask mail]\npattern = \\w+@example\\.com\n")
    assert value(shown(hospital, 1))["email"] == "***"
    assert hospital.ward("show", 1, "--raw", "value").stdout == "***"

    hospital.ward("replay", "state:open", "--why", "mended", "--canary", 0, "--yes")
    hospital.worker()
    wait_for(lambda: len(kafka.replays("orders")) == len(originals))
    assert [r.content for r in kafka.replays("orders")] == [r.content for r in originals]


def test_a_schema_in_a_context_and_one_that_is_just_bytes(hospital, kafka, registry):
    subject = kafka.name("orders") + "-value"
    other = {"schema": '"string"'}
    registry.schemas |= {
        "/schemas/ids/1": other,
        ("/schemas/ids/1", subject): {
            "subject": f":.eu:{subject}",
            "schema": '"Order"',
            "references": [{"name": "Order", "subject": "order", "version": 1}],
        },
        "/subjects/order/versions/1": other,
        "/subjects/:.eu:order/versions/1": {"schema": json.dumps(SCHEMA)},
        ("/schemas/ids/2", None): {"schema": '"bytes"'},
        "/schemas/ids/3": {"schema": json.dumps(SCHEMA["fields"][1]["type"])},
    }
    json_inside = prefix(2) + b'{"email": "a@b.c"}'
    admit(hospital, kafka, prefix(1) + AVRO, json_inside, prefix(3) + b"\x07\xcf")
    hospital.rules(MASK)
    assert value(shown(hospital, 1)) == {"shop": "north", "amount": 19.99}
    assert value(shown(hospital, 2)) == {"email": "***"}
    assert "19.99" in shown(hospital, 3)


def test_fields_are_read_from_every_format(hospital, kafka, registry):
    order = prefix(9) + b"\x02\x02" + encode("Order", ORDER)
    zipped = gzip.compress(b'{"merchant_id": "m_7", "amount": 0.01}')
    admit(hospital, kafka, prefix(7) + AVRO, order, order, zipped)
    hospital.rules(MASK)

    def found(term):
        return sorted(row["id"] for row in hospital.json("list", term))

    assert found("field:amount=19.99") == [1]
    assert found("field:amount=9007199254740993") == [2, 3]
    assert found("field:amount=9007199254740992") == []
    registry.received.clear()
    assert found("field:merchant_id=m_7") == [2, 3, 4]
    assert len(registry.received) == len(set(registry.received))

    for rules in (MASK, MASK + "[route *]\nfields = merchant_id, amount\n"):
        hospital.rules(rules)
        hospital.drain()
        rows = hospital.json("breakdown", "state:open", "--by", "merchant_id", "--sum", "amount")
        sums = {row["by"][0]: row["sum"] for row in rows}
        assert sums == {"m_7": "18014398509481986.01", None: "19.99"}
