"""Letters that came before their dialect, and reading them again."""

import gzip

from support.batches import ask, quick_rules, states, steer
from support.records import Record
from upgrade.reading import FIXTURES

DIALECT = "[dialect own]\ntopic = header:x-origin-topic\nmessage = header:x-error\n"


def unknown_letters(hospital, kafka, errors):
    """Returns the origin topic."""
    orders, topic = kafka.topic("orders"), kafka.dead_letter_topic("orders")
    hospital.drain()
    headers = ([("x-error", error), ("x-origin-topic", orders), ("a", "1")] for error in errors)
    kafka.produce(topic, [Record("v", f"K{n}", each) for n, each in enumerate(headers)])
    hospital.drain()
    return orders


def entries(hospital):
    return {entry["id"]: entry for entry in hospital.json("list", "--limit", 100)}


def test_the_suggested_dialect_reads_what_came_before_it(hospital, kafka):
    quick_rules(hospital)
    orders = unknown_letters(hospital, kafka, ["no stock", "read timed out"] * 25)
    hospital.ward("assign", "cause:1", "--owner", "operator", "--yes")
    hospital.ward("note", "cause:1", "--text", "asked the team", "--yes")
    hospital.ward("note", "id:1", "--text", "mine", "--yes")
    hospital.ward("hold", "id:3", "--why", "later", "--yes")
    frozen = ask(hospital, "id:5", "--to", kafka.topic("other"))

    (guess,) = hospital.json("regroup", "cause:1", "--dry-run", login="operator")
    (section,) = guess["suggestions"]
    assert (guess["changed"], guess["unknown"]) == (0, 49)
    assert section in hospital.ward("show", 1).stdout
    quick_rules(hospital, section)
    assert "ward regroup cause:1" in hospital.ward("show", 1).stdout

    before = entries(hospital)
    (dry,) = hospital.json("regroup", "cause:1", "--dry-run")
    assert (
        "role admin"
        in hospital.ward("regroup", "cause:1", "--yes", login="operator", status=None).stderr
    )
    assert len(hospital.sql("TABLE ward.causes")) == 1
    assert [e["version"] for e in entries(hospital).values()] == [
        e["version"] for e in before.values()
    ]
    (done,) = hospital.json("regroup", "cause:1", "--why", "a dialect", "--yes")
    for result in (dry, done):
        assert (result["moved"], result["ineligible"]) == (49, 1)
        assert [move["entries"] for move in result["moves"]] == [25, 24]

    after = entries(hospital)
    assert (after[5]["cause"], after[5]["version"]) == (1, before[5]["version"])
    assert [after[1][name] for name in ("route", "message", "note")] == [orders, "no stock", "mine"]
    assert (after[2]["effect_unknown"], after[3]["state"]) == (True, "held")
    assert {entry["owner"] for entry in after.values()} == {"operator"}
    causes = hospital.json("causes")
    assert {(c["owner"], c["note"]) for c in causes} == {("operator", "asked the team")}
    assert sorted(sum(c["trend"]) for c in causes) == [1, 24, 25]
    arrivals = [hospital.json("stats", "--route", after[n]["route"])[0]["arrived"] for n in (1, 5)]
    assert arrivals == [49, 1]
    (record,) = hospital.json("audit", "list", "action:regroup")
    assert (record["entries"], record["why"]) == (49, "a dialect")
    assert hospital.json("regroup", "--all", "--yes")[0]["changed"] == 0

    ask(hospital, "id:1")
    hospital.drain()
    steer(hospital, "approve", frozen)
    hospital.drain()
    assert [r.content for r in kafka.replays("orders")] == [(b"K0", b"v", (("a", b"1"),))]
    assert len(kafka.replays("other")[0].content[2]) == 3

    # Another reading lifts no doubt, and a lost dialect takes no entry back.
    quick_rules(hospital, section.replace("header:x-error", "header:a"))
    hospital.ward("regroup", "id:2", "--yes")
    assert [entries(hospital)[2][name] for name in ("message", "effect_unknown")] == ["1", True]
    quick_rules(hospital)
    assert hospital.json("regroup", "id:4", "--yes")[0]["unread"] == 1


def test_a_cause_s_standing_goes_with_its_entries(hospital, kafka):
    unknown_letters(hospital, kafka, ["no stock", "read timed out"])
    url = "https://tickets.example/7"
    hospital.ward("cause", "link", 1, url)
    hospital.ward("cause", "mute", 1, "--until", "1h", "--why", "known")
    hospital.ward("cause", "fixed", 1, "--why", "release 41")
    hospital.ward("hold", "cause:1", "--why", "later", "--yes")
    hospital.rules(DIALECT)
    hospital.ward("regroup", "cause:1", "--yes")

    first, second = sorted(cause["id"] for cause in hospital.json("causes"))
    term = f"cause:{first},{second}"
    for page in hospital.json("cause", "show", term):
        assert (page["links"], page["flags"].split()[:2]) == ([url], ["muted", "fixed"])
        assert [(t["action"], t["entries"]) for t in page["treatments"]] == [("hold", 1)]
    assert term in hospital.ward("cause", "show", 1).stdout
    assert term in hospital.ward("list", "cause:1").stderr
    assert "2 have changed since the hold" in hospital.ward("undo", "--yes", status=None).stderr


def test_no_arrival_is_counted_twice(hospital, kafka):
    unknown_letters(hospital, kafka, ["no stock", "no stock", "read timed out"])
    # The closed entry's arrival stays behind, so the new cause has two entries and one arrival.
    hospital.ward("discard", "id:3", "--why", "a test order", "--yes")
    hospital.ward("cause", "split", 1, "id:2,3", "--why", "others", "--yes")
    hospital.rules(DIALECT)
    assert hospital.json("regroup", "id:2,3", "--yes")[0]["moved"] == 2

    for table in ("flow WHERE cause_id <> 0", "route_flow"):
        query = f"SELECT sum(arrived), every(arrived >= 0) FROM ward.{table} GROUP BY grain"
        assert hospital.sql(query) == [{"sum": 3, "every": True}] * 2


def test_what_a_policy_gains_waits_for_approval(hospital, kafka):
    policy = "[policy quick]\nreason = network\nkind = schedule\ndelay = 1s\n"
    hospital.rules(policy)
    unknown_letters(hospital, kafka, ["Connection refused"] * 12)
    hospital.rules(policy + DIALECT)
    console = hospital.console(login="admin")
    console.wait_for_text("Overview")
    console.type(":regroup cause:1\r")
    console.wait_for_text("Regroup 12 entries?", "needs approval")
    console.press("y")
    console.wait_for_text("12 entries regrouped")
    assert states(hospital) == {"queued": 12}
    assert hospital.sql("SELECT kind::text, state::text FROM ward.batches") == [
        {"kind": "retry", "state": "pending"}
    ]


def test_an_upgraded_hospital_keeps_its_entries_as_they_stand(empty_hospital):
    hospital = empty_hospital
    hospital.connect().execute(gzip.decompress((FIXTURES / "schema-6.sql.gz").read_bytes()))
    hospital.sql("UPDATE ward.hospital SET code_hash = NULL")
    hospital.ward("init")
    kept = """SELECT e.id, e.state::text, e.size, e.edits, e.origin_position, c.route_id
        FROM ward.entries e JOIN ward.causes c ON c.id = e.cause_id ORDER BY 1"""
    before = hospital.sql(kept)
    assert hospital.json("regroup", "state:any", "--yes")[0]["moved"] > 0
    assert hospital.sql(kept) == before
    assert hospital.json("regroup", "state:any", "--yes")[0]["changed"] == 0
