"""The plan that an approver reads is true and whole."""

import json
import re

from support.batches import ask, checks, quick_rules, skip_time, status, steer
from support.records import INVALID, NETWORK, OUTAGE, Failure, Record, order
from support.terminal import Terminal

DECLINED = Failure("com.shop.GatewayException", "Operation declined")
RULES = "[reason declined]\nmessage = declined\nreason = rejected\n"


def show(hospital, batch):
    return hospital.ward("batch", "show", batch["id"], login="approver").stdout


def test_each_cause_has_a_line_with_its_count_reason_and_target(hospital, kafka):
    quick_rules(hospital, RULES, threshold=0)
    kafka.topic("orders", config={"max.message.bytes": 20_000})
    kafka.dead_letters(5, NETWORK)
    kafka.dead_letters(7, DECLINED)
    kafka.dead_letters(2, OUTAGE, topic="refunds")
    kafka.dead_letters([Record(None, "gone")], INVALID)
    kafka.dead_letters(1, NETWORK, topic="lost")
    hospital.drain()
    kafka.delete_topic("lost")
    orders, refunds = kafka.name("orders"), kafka.name("refunds")
    expected = [("7", "rejected", orders), ("5", "network", orders), ("2", "outage", refunds)]
    line = re.compile(r"^cause \d+: (\d+) (\w+) (?:->|→) (\S+): ", re.M)

    dry = hospital.ward("replay", "state:open", "--why", "x", "--dry-run").stdout
    assert line.findall(dry) == expected
    assert "not checked yet" not in dry
    batch = ask(hospital)
    assert "not checked yet, so unknown: missing-target" in show(hospital, batch)
    hospital.drain(status=None)
    plan = show(hospital, batch)
    assert line.findall(plan) == expected
    assert "warn  7 entries that the other side rejected" in plan
    assert "not checked yet" not in plan
    (shown,) = hospital.json("batch", "show", batch["id"])
    assert [(c["reason"], c["entries"]) for c in shown["causes"]] == [
        (reason, int(count)) for count, reason, _ in expected
    ]
    assert len({c["id"] for c in shown["causes"]}) == 3
    assert hospital.json("batch", "list")[0]["causes"] == shown["cause_count"]


def test_the_key_decides_without_an_origin_partition_and_unread_is_not_quiet(hospital, kafka):
    quick_rules(hospital, "[dialect bare]\ntopic = header:from\n")
    letter = Record("v", "K", [("from", kafka.topic("orders"))])
    kafka.produce(kafka.dead_letter_topic("orders"), [letter])
    hospital.drain()
    words = ("replay", "state:open", "--why", "x", "--dry-run")
    plan = hospital.ward(*words).stdout
    assert "the key decides the partition" in plan
    assert "origin partitions" not in plan

    kafka.dead_letters(2)
    hospital.drain()
    skip_time(hospital, hours=1)
    batch = ask(hospital)
    assert "origin partitions; for 1, the key decides" in show(hospital, batch)
    arriving = checks(hospital, batch)["arriving"]
    assert (arriving["verdict"], arriving["sentence"][:8]) == ("warn", "unknown:")


def test_every_edit_is_summed_up_by_field(hospital, kafka):
    kafka.dead_letters(300)
    hospital.drain()
    # Through SQL, since 300 processes would only be slower.
    hospital.sql(
        """SELECT ward.edit(entry_id, 0, key_bytes, new, frames, headers, 100, 'mended')
           FROM ward.payloads, convert_to(replace(replace(convert_from(value, 'UTF8'),
               'EUR', CASE entry_id WHEN 7 THEN 'CHF' ELSE 'USD' END),
               '19.99', CASE entry_id WHEN 299 THEN '9999,"vip":true' ELSE '19.99' END),
               'UTF8') new""",
        login="operator",
    )
    dry = hospital.ward("replay", "state:open", "--why", "x", "--dry-run").stdout
    for plan in (dry, show(hospital, ask(hospital))):
        assert 'currency: "EUR" to "USD" in 299; "EUR" to "CHF" in 1' in plan
        assert "amount: 19.99 to 9999 in 1; unchanged 299" in plan
        assert "vip: added as true in 1" in plan


MASKS = "[mask]\nfields = email\nheaders = token\n[mask card]\npattern = \\d{16}\n"
SECRET = Record(
    '{"email":"ana@example.com","note":"card 4111111111111111","tax":"bad"}',
    "4111111111111111",
    [("token", "s3cret")],
)


def test_an_edit_of_a_masked_copy_is_refused_and_a_change_under_a_mask_is_a_check(hospital, kafka):
    quick_rules(hospital, MASKS)
    kafka.dead_letters([SECRET, SECRET])
    hospital.drain()

    def edit(entry, content, *words, **options):
        words = ("edit", entry, "--file", "-", "--why", "x", "--yes", *words)
        return hospital.ward(*words, stdin=content, login="operator", **options).stderr

    masked = hospital.ward("show", 1, "--raw", "value").data
    key = hospital.ward("show", 1, "--raw", "key").data
    copies = {"value": masked.replace(b"bad", b"DE1"), "key": key + b"-2", "headers": "token=***\n"}
    for part, content in copies.items():
        assert "how a mask shows" in edit(1, content, "--part", part, status=1)
    editor = hospital.file("editor", '#!/bin/sh\nsed -i "s/ana@example.com/***/" "$1"\n', 0o700)
    env = {"WARD_DATABASE": hospital.conninfo("operator"), "VISUAL": str(editor)}
    terminal = hospital.runner.terminal("edit", 1, "--why", "x", size=(200, 40), env=env)
    terminal.wait_for_text("how a mask shows")
    terminal.close()
    assert hospital.value("SELECT count(*) FROM ward.edits") == 0

    assert "masked part" not in edit(1, SECRET.value.replace(b"bad", b"DE1"))
    assert "masked part" in edit(2, SECRET.value.replace(b"ana", b"eve"))
    batch = ask(hospital)
    hospital.drain()
    assert checks(hospital, batch)["masked-edit"]["ids"] == [2]
    plan = steer(hospital, "approve", batch)
    assert 'email: changed out of sight in "***" in 1' in plan
    assert not re.search("example.com|4111|s3cret", plan)
    hospital.drain()
    assert [json.loads(r.value)["email"][:3] for r in kafka.replays("orders")] == ["ana", "eve"]


def warnings_in_title(console: Terminal, command: str) -> int:
    pattern = re.compile(rf"{command}: (\d+) warnings")
    console.wait_for_text(pattern)
    return int(pattern.search(console.text)[1])


def test_no_warning_is_out_of_sight_when_y_works(hospital, kafka):
    quick_rules(hospital, RULES, threshold=0)
    for number in range(20):
        kafka.dead_letters([order(number)], Failure(f"com.shop.Kind{chr(65 + number)}", "declined"))
    hospital.drain()
    console = hospital.console("operator", (80, 24))
    console.wait_for_text("unresolved")
    console.type(":replay state:open --why mended\r")
    count = warnings_in_title(console, "replay")
    console.wait_for_text("y yes")
    assert console.text.count("warn  ") == count
    console.press("end")
    console.wait_for_text("y back to the warnings")
    console.press("y")
    console.wait_for_text("y yes", "the other side rejected")
    assert hospital.value("SELECT count(*) FROM ward.batches") == 0
    console.press("y")
    console.wait_for_text("queued in batch 1")
    console.close()

    hospital.drain()
    hospital.sql(
        "INSERT INTO ward.batch_check SELECT 1, 0, 'z' || i, 'warn', 'risk ' || i || ' of many', 0,"
        " '{}', '{}' FROM generate_series(10, 29) i"
    )
    console = hospital.console("approver", (80, 24))
    console.wait_for_text("unresolved")
    console.type(":batch approve 1\r")
    assert warnings_in_title(console, "batch approve") == count + 20
    console.wait_for_text("y more warnings")
    assert "risk 29" not in console.text
    console.press("y")
    console.wait_for_text("risk 29 of many", "y yes")
    assert status(hospital, {"id": 1})["state"] == "pending"
    console.press("y")
    console.wait_for_text("Batch 1 is approved")
