"""One entry in full, and its story."""

from support import seed
from support.records import NETWORK, TIMEOUT, Record, order, spring_dead_letter


def test_show_and_history(hospital, kafka):
    hospital.rules("[route *]\nrunbook = https://wiki.example/billing\n")
    (original,) = kafka.dead_letters(1, TIMEOUT)
    hospital.drain()
    hospital.sql("SELECT ward.note('{}', 'gateway team knows', '{1}')", login="operator")
    seed.act(hospital, "hold", [1], "until the deploy")

    (entry,) = hospital.json("list")
    expected = {
        "state": "held",
        "reason": "timeout",
        "key": "ORD-1",
        "source": kafka.name("orders-dlt"),
        "topic": kafka.name("orders"),
        "partition": 0,
        "offset": 0,
        "group": kafka.name("billing"),
        "exception": TIMEOUT.exception,
        "message": "Read timed out after 1000 ms",
        "failures": 1,
    }
    assert expected.items() <= entry.items()
    assert expected.items() <= hospital.json("show", 1)[0].items()

    page = hospital.ward("show", 1, login="operator").stdout
    for fact in [
        "com.shop.billing.GatewayClient.charge",
        "https://wiki.example/billing",
        "held by operator",
        "operator noted, on cause 1: gateway team knows",
        "Read timed out after <n> ms",
        '"amount": 19.99',
        "Caused by: java.net.SocketTimeoutException",
    ]:
        assert fact in page
    assert hospital.ward("show", 1, "--raw", "value").data == original.value
    assert [e["id"] for e in hospital.json("list", "header:kafka_dlt-original-offset=0")] == [1]
    assert hospital.json("list", "not:payload:19.99") == []

    assert "19.99" not in hospital.ward("show", 1, login="viewer").stdout
    for words in (["show", 1, "--raw", "key"], ["list", "payload:x"], ["list", "not:header:x"]):
        assert "operator" in hospital.ward(*words, login="viewer", status=1).stderr
    assert "entry 9 does not exist" in hospital.ward("show", 9, status=1).stderr

    seed.act(hospital, "discard", [1], "a test order")
    hospital.sql(
        """UPDATE ward.failure SET dropped_at = now(), value_hash = sha256(value),
           key_bytes = NULL, value = NULL, frames = NULL, headers = NULL"""
    )
    (story,) = hospital.json("history", "key:ORD-1", login="viewer")
    assert [m["action"] for m in story["timeline"]] == ["failed", "note", "hold", "discard"]
    assert story["value_sha256"] in hospital.ward("history", "key:ORD-1").stdout
    assert "were dropped" in hospital.ward("show", 1).stdout


def test_the_story_of_an_edited_replay_that_returns(hospital, kafka):
    kafka.dead_letters([order(1), Record(None, "ORD-2")])
    hospital.drain()
    mended = hospital.file("mended.json", order(1).value.replace(b"EUR", b"SEK"))
    hospital.ward("edit", 1, "--file", mended, "--why", "wrong currency", "--yes", login="operator")
    hospital.ward("replay", 1, 2, "--why", "mended", "--canary", 0, "--yes", login="operator")
    hospital.drain()
    hospital.ward("batch", "approve", 1, "--yes", login="approver")
    hospital.drain()
    (replayed,) = kafka.replays("orders")
    kafka.produce("orders-dlt", [spring_dead_letter(replayed, NETWORK, kafka.name("billing"))])
    hospital.drain()

    page = hospital.ward("show", 1).stdout
    story = [
        "operator edited the payload: wrong currency",
        "operator asked for a replay, batch 1: mended",
        "approver approved batch 1",
        f"attempt 1 to {kafka.name('orders')}[0]@2",
        "failed again on attempt 1, same cause",
        '-  "currency": "EUR"',
        '+  "currency": "SEK"',
    ]
    assert sorted(story, key=page.index) == story
    assert [e["id"] for e in hospital.json("list", "batch:1", "is:edited")] == [1]
    assert [e["id"] for e in hospital.json("list", "batch:1", "check:null-value")] == [2]
    assert "approve" in [record["action"] for record in hospital.json("audit", "list", 1)]


def test_new_rules_reclassify_all_but_corrected_causes(hospital):
    causes = [seed.cause(hospital, "orders/billing", f"out of stock {n}", "unknown") for n in "ab"]
    for cause in causes:
        seed.entries(hospital, cause, [60])
    hospital.sql("SELECT ward.classify(%s, 'poison')", [causes[1]], "operator")
    hospital.rules("[reason stock]\nmessage = out of stock\nreason = rejected\n")
    assert [cause["reason"] for cause in hospital.json("causes")] == ["rejected", "poison"]
