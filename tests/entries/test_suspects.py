"""suspects, from the origin to the screen. tests/unit/test_lineup.c has the ranking."""

import json
import random
import re
import time

import pytest

from support import seed
from support.console import open_view
from support.paths import ROOT
from support.records import INVALID, MARKER, NETWORK, Record, spring_dead_letter

SECRET = "4111-secret"


def order(number, chance, **changes):
    """Partition 0 has most of the traffic, and a merchant of its own."""
    partition = chance.choice([0] * 8 + [1, 2])
    value = {"id": number, "merchant": f"m{partition}", "amount": chance.randrange(9000)}
    value |= {"version": 6, "card": str(chance.randrange(10**6)), **changes}
    at = int(time.time() - 7200) * 1000 + number * 1000
    return Record(json.dumps(value), f"ORD-{number}", partition=partition, timestamp=at)


def fail(kafka, records, failure):
    letters = [spring_dead_letter(record, failure, kafka.name("billing")) for record in records]
    kafka.produce(kafka.dead_letter_topic("orders"), letters)


@pytest.fixture
def incident(hospital, kafka):
    """Of 600 orders, the 60 with version 7 are invalid, and 40 others met a network error."""
    kafka.topic("orders", 3)
    chance = random.Random(17)
    odd = {"version": 7, "card": SECRET}
    sent = kafka.produce(
        "orders", [order(n, chance, **(odd if n % 10 == 0 else {})) for n in range(600)]
    )
    fail(kafka, [record for record in sent if SECRET.encode() in record.value], INVALID)
    healthy = [record for record in sent if SECRET.encode() not in record.value]
    fail(kafka, chance.sample(healthy, 40), NETWORK)
    kafka.commit("billing", "orders")
    hospital.rules("[mask]\nfields = card\n[route *]\nfields = version\n")
    hospital.drain()
    return hospital


def test_the_failed_are_compared_with_healthy_records_of_their_origin(incident, kafka):
    chance = random.Random(1)
    replays = [order(n, chance, version=7) for n in range(200, 260)]
    for record in replays:
        record.headers = [(MARKER, b"0123456789ab:1:1")]
    kafka.produce("orders", replays)
    kafka.commit("billing", "orders")
    kafka.produce("orders", [order(n, chance, version=7) for n in range(300, 360)])  # not yet read
    committed = kafka.committed("billing", "orders")

    result = incident.ward("--json", "suspects", "reason:invalid", login="operator")
    (suspect,) = result.json
    assert [suspect[name] for name in ("field", "value", "share", "usual_share")] == [
        "version",
        "7",
        1,
        0,
    ]
    assert re.search(r"Compared 60 entries with \d+ healthy records of", result.stderr)
    assert len(incident.json("list", suspect["filter"])) == 60
    assert kafka.committed("billing", "orders") == committed

    by_chance = incident.ward("suspects", "reason:network")
    assert by_chance.stdout == ""
    assert "Nothing sets these apart from healthy records" in by_chance.stderr
    assert "Too few entries" in incident.ward("suspects", "id:1,2").stderr
    assert "no entry matches" in incident.ward("suspects", "key:none", status=1).stderr
    assert "ward suspects cause:1" in incident.ward("cause", "show", 1).stdout


def test_without_the_origin_it_takes_the_other_entries_and_says_so(incident, kafka):
    said = "version is 7 in 100% of these and 0% of other entries"
    viewer = incident.ward("suspects", "reason:invalid", login="viewer")
    assert said in viewer.stdout
    assert "not with healthy records: reading the origin needs the role operator" in viewer.stderr

    incident.rules("[mask]\nfields = card\n")
    assert incident.json("suspects", "reason:invalid", login="viewer") == []
    kafka.delete_topic("orders")
    gone = incident.ward("suspects", "text:address")
    assert said in gone.stdout
    assert "with 40 other entries" in gone.stderr
    assert "no other records to compare" in incident.ward("suspects", "state:open").stderr
    assert "these with: 2 of the 20" in incident.ward("suspects", "not:id:1,2").stderr

    incident.rules("[team pay]\nroutes = *\nmembers = operator\napprovers = approver\n")
    outsider = incident.ward("suspects", "reason:invalid", login="operator2", status=1)
    assert "pay" in outsider.stderr
    assert outsider.stdout == ""


def test_a_busy_partition_and_a_change_after_the_failures_are_no_suspects(hospital, kafka):
    kafka.topic("orders", 3)
    chance = random.Random(3)
    orders = [order(n, chance, version=6 if n < 4000 else 8) for n in range(7000)]
    sent = kafka.produce("orders", orders)
    fail(kafka, chance.sample([r for r in sent if b'"version": 6' in r.value], 150), NETWORK)
    hospital.drain()
    result = hospital.ward("suspects", "state:open")
    assert result.stdout == ""
    assert re.search(r"150 entries with 2,\d{3} healthy records", result.stderr)

    (only,) = hospital.json("suspects", "partition:0,1", "not:partition:0")[1:]
    assert (only["field"], only["value"], only["share"]) == ("partition", "1", 1)
    assert 0.07 < only["usual_share"] < 0.13


def test_a_cause_shows_its_suspect_and_one_key_makes_it_a_filter(incident):
    console = open_view(incident, "2", size=(80, 24))
    console.wait_for_text("version is 7 in 100% of these and 0% of others", "w why")
    console.press("down")
    console.wait_for_text("Nothing sets these apart")
    console.press("up", "w")
    console.wait_for_text(re.compile(r"version is 7 +100% +0%"), "healthy records")
    console.press("enter")
    console.wait_for_text("field:version=7", "60 entries")
    assert SECRET.encode() not in console.output


def test_an_item_is_a_suspect_wherever_it_stands_and_so_is_a_schema(hospital, kafka):
    kafka.topic("orders", 3)
    chance = random.Random(3)
    records = []
    for n in range(300):
        skus = [chance.choice("ABCD") for _ in range(3)]
        if n % 5 == 0:
            skus[chance.randrange(3)] = "GIFT"
        record = order(n, chance, items=[{"sku": sku} for sku in skus])
        prefix = b"\0\0\0\0" + (b"\7" if n % 5 == 0 else b"\6")
        text = record.value if isinstance(record.value, bytes) else record.value.encode()
        record.value = prefix + text
        records.append(record)
    fail(kafka, [r for r in kafka.produce("orders", records) if b"GIFT" in r.value], INVALID)
    kafka.commit("billing", "orders")
    hospital.drain()
    found = hospital.json("suspects", "cause:1")
    assert [(s["claim"], s["share"], s["usual_share"]) for s in found] == [
        ("items.*.sku is GIFT", 1, 0),
        ("schema is 7", 1, 0),
    ]
    assert len(hospital.json("list", found[0]["filter"])) == 60


def test_a_large_route_is_sampled_evenly_without_reading_it(hospital):
    causes = [seed.cause(hospital, route, "no answer") for route in ("orders/a", "orders/b")]
    own, _ = (seed.entries(hospital, cause, [60] * 2000) for cause in causes)
    queries = (ROOT / "tui/store/suspects/sample.queries.sql").read_text()
    query = queries.split("-- name: sample_by_chance")[1]

    def sample(most):
        wanted = f"WITH wanted (route, most) AS (VALUES (1, {most}))"
        return sorted(row["id"] for row in hospital.sql(wanted + query, login="viewer"))

    ids = sample(10)
    assert len(ids) == 40
    assert set(ids) <= set(own)
    assert ids[-1] - ids[0] > 1900
    assert sample(100) == []
