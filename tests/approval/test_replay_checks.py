"""What a plan leaves out and warns of, and what a target refuses."""

from dataclasses import replace

from support.batches import ask, checks, quick_rules, skip_time, states, status, steer, why_parked
from support.records import INVALID, NETWORK, TIMEOUT, Record, order, spring_dead_letter

LIMIT = 1_000_000


def verdicts(batch):
    return {c["name"]: (c["verdict"], c["entries"]) for c in batch["checks"] if c["entries"]}


def flagged_keys(hospital, batch, check):
    return [row["key"] for row in hospital.json("list", f"batch:{batch['id']}", f"check:{check}")]


def test_each_record_goes_to_its_own_topic_and_none_is_created(hospital, kafka):
    originals = {t: kafka.produce(t, map(order, range(3))) for t in ("a", "b")}
    nowhere = replace(order(8), topic=kafka.name("gone"), partition=0, offset=0)
    failed = [*originals["a"], *originals["b"], nowhere]
    letters = [spring_dead_letter(record, NETWORK, kafka.name("billing")) for record in failed]
    kafka.produce("mixed-dlt", [*letters, order(7)])
    quick_rules(hospital)
    hospital.drain()

    plan = ask(hospital, "--dry-run")
    assert (plan["id"], plan["entries"], plan["excluded"]) == (None, 6, 2)
    assert states(hospital) == {"open": 8}
    batch = ask(hospital)
    hospital.drain()
    for topic, records in originals.items():
        assert [r.content for r in kafka.replays(topic)] == [r.content for r in records]
    assert flagged_keys(hospital, batch, "no-target") == ["ORD-7"]
    assert flagged_keys(hospital, batch, "missing-target") == ["ORD-8"]
    assert "no origin" in hospital.ward("batch", "show", batch["id"]).stdout
    assert states(hospital) == {"sent": 6, "open": 2}
    assert kafka.name("gone") not in kafka.topics()


def test_the_plan_names_other_groups_and_double_sends(hospital, kafka):
    (original,) = kafka.dead_letters(1)
    kafka.commit("email", "orders")
    hospital.drain()
    plan = ask(hospital, "--dry-run")
    (others,) = (check for check in plan["checks"] if check["name"] == "other-groups")
    assert others["sentence"].endswith(f": {kafka.name('email')}")
    assert "double-send" not in verdicts(plan)

    kafka.produce("orders-dlt", [spring_dead_letter(original, NETWORK, kafka.name("email"))])
    hospital.drain()
    assert verdicts(ask(hospital, "--dry-run"))["double-send"] == ("warn", 2)
    unreachable = hospital.json(
        "replay", "state:open", "--why", "x", "--dry-run", env={"WARD_BROKERS": None}
    )
    assert "unchecked" in [check["name"] for check in unreachable[0]["checks"]]


def test_the_plan_warns_of_holds_and_of_bad_data_that_is_not_edited(hospital, kafka):
    kafka.dead_letters(3, INVALID)
    quick_rules(hospital)
    hospital.drain()
    hospital.ward("hold", "key:ORD-1", "--why", "finance is looking", "--yes", login="operator2")
    mended = hospital.file("mended.json", '{"tax_id": "DE1"}')
    (entry,) = hospital.json("list", "key:ORD-2")
    hospital.ward("edit", entry["id"], "--file", mended, "--why", "typo", "--yes", login="operator")

    plan = ask(hospital, "state:backlog", "--dry-run")
    assert (verdicts(plan)["held"], verdicts(plan)["bad-data"]) == (("warn", 1), ("warn", 2))
    order_shown = [check["verdict"] for check in plan["checks"]]
    assert order_shown == sorted(order_shown, key=["out", "warn", "ok"].index)

    unchanged = ask(hospital, "key:ORD-3")
    edited = ask(hospital, "key:ORD-2")
    hospital.drain()
    steer(hospital, "approve", edited)
    hospital.drain()
    assert states(hospital) == {"sent": 2, "held": 1}
    assert ask(hospital, "state:held", "--dry-run")["previous"] == unchanged["id"]


def test_a_newer_key_warns_and_one_key_keeps_its_origin_order(hospital, kafka):
    records = kafka.produce("orders", (Record(str(n), key) for n, key in enumerate("xAAyzBwB")))
    letters = [spring_dead_letter(records[n], NETWORK, kafka.name("billing")) for n in (1, 7, 5)]
    kafka.produce("orders-dlt", letters)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert flagged_keys(hospital, batch, "newer-key") == ["A"]
    assert [record.value for record in kafka.replays("orders")] == [b"1", b"5", b"7"]


def test_risky_entries_go_only_when_included_and_approved(hospital, kafka):
    kafka.dead_letters([Record(None, "deleted")])
    kafka.dead_letters(1, TIMEOUT)
    quick_rules(hospital)
    hospital.drain()
    empty = ask(hospital)
    assert (empty["entries"], empty["excluded"], empty["state"]) == (0, 2, "cancelled")
    assert verdicts(empty) == {"null-value": ("out", 1), "timeout": ("out", 1)}

    quick_rules(hospital, "[route all]\nmatch = *\nidempotent = yes\n")
    batch = ask(hospital, "--include", "null-value")
    hospital.drain()
    assert status(hospital, batch)["approval_for"] == "an overridden check"
    steer(hospital, "approve", batch)
    hospital.drain()
    assert [record.value for record in kafka.replays("orders")] == [None, order(1).value]


def test_one_refused_record_holds_up_no_other(hospital, kafka):
    kafka.dead_letters([Record("1", "a"), Record("2"), Record("3", "b"), Record("4", "b")])
    compacted = kafka.topic("table", config={"cleanup.policy": "compact"})
    quick_rules(hospital, f"[route all]\nmatch = *\ntarget = {compacted}\n")
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert checks(hospital, batch)["no-key"]["entries"] == 1
    assert [record.value for record in kafka.replays(compacted)] == [b"1", b"3", b"4"]
    (why,) = why_parked(hospital)
    assert why.startswith("send refused") and "no key" in why
    assert [status(hospital, batch)[k] for k in ("state", "sent", "parked")] == ["done", 3, 1]

    # As the client's retry would leave it, had it crossed the refusal.
    kafka.produce(compacted, kafka.replays(compacted)[:1])
    skip_time(hospital, seconds=61)
    hospital.drain()
    assert status(hospital, batch)["duplicates"] == 1


def test_records_too_large_for_the_target_are_left_out(hospital, kafka):
    kafka.topic("orders", config={"max.message.bytes": LIMIT})
    kafka.topic("orders-dlt", config={"max.message.bytes": 4 * LIMIT})
    sizes = {"huge": 2 * LIMIT, "edge": LIMIT - 14, "fits": LIMIT - 300, "tiny": 1}
    records = [
        Record(b"x" * size, key, [], kafka.name("orders"), 0, offset)
        for offset, (key, size) in enumerate(sizes.items())
    ]
    kafka.produce("orders-dlt", (spring_dead_letter(r, NETWORK, "billing") for r in records))
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert sorted(flagged_keys(hospital, batch, "too-large")) == ["edge", "huge"]
    assert [record.key for record in kafka.replays("orders")] == [b"fits", b"tiny"]


def test_without_its_partition_the_key_decides_as_in_java(hospital, kafka):
    kafka.topic("orders", 3)
    originals = kafka.produce("orders", map(order, range(12)))
    letters = (spring_dead_letter(replace(r, partition=7), NETWORK, "billing") for r in originals)
    kafka.produce("orders-dlt", (replace(letter, partition=0) for letter in letters))
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert checks(hospital, batch)["lost-partition"]["entries"] == 12
    places = {record.key: record.partition for record in kafka.replays("orders")}
    assert places == {record.key: record.partition for record in originals}


def test_a_worse_check_at_the_start_stops_the_batch(hospital, kafka):
    kafka.dead_letters(2)
    quick_rules(hospital, threshold=1)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    steer(hospital, "approve", batch)
    kafka.produce("orders", [order(2)])
    hospital.drain()
    assert "newer record" in status(hospital, batch)["state_why"]
    assert kafka.replays("orders") == []
    seen = hospital.value("SELECT detail->'checks' FROM ward.audits WHERE action = 'approve'")
    assert {check["name"]: check["verdict"] for check in seen}["newer-key"] == "ok"
    steer(hospital, "resume", batch)
    hospital.drain()
    assert states(hospital) == {"sent": 2}


def test_a_missing_payload_is_read_from_the_origin_while_it_is_there(hospital, kafka):
    originals = kafka.produce("orders", map(order, range(3)))
    headers = {"topic": kafka.name("orders"), "partition": "0", "group": kafka.name("billing")}
    kafka.produce(
        "orders-dlq",
        (
            Record(headers=[(f"__dlq.errors.{k}", v) for k, v in (headers | {"offset": n}).items()])
            for n in "012"
        ),
    )
    kafka.delete_records("orders", 1)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    assert [r.content for r in kafka.replays("orders")] == [r.content for r in originals[1:]]
    assert checks(hospital, batch)["origin-gone"]["entries"] == 1


def test_a_batch_says_which_worker_it_needs(hospital, kafka):
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain(env={"WARD_BROKERS": None}, status=None)
    assert status(hospital, batch)["waiting_for"] == "a worker that has cluster default to check it"
