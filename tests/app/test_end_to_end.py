"""The main job through the console: from dead letters to resolved entries, with two logins."""

import re
import time
from collections import Counter
from dataclasses import replace

from support.kafka import Kafka
from support.records import INVALID, OUTAGE, TIMEOUT, Failure, Record, order, spring_dead_letter
from support.waiting import wait_for


def fail(kafka: Kafka, numbers: range, failure: Failure, minutes_ago: int) -> list[Record]:
    originals = kafka.produce("orders", map(order, numbers))
    then = int((time.time() - 60 * minutes_ago) * 1000)
    letters = [spring_dead_letter(record, failure, kafka.name("billing")) for record in originals]
    kafka.produce("orders-dlt", [replace(letter, timestamp=then) for letter in letters])
    return originals


def figure(label: str, value: str) -> re.Pattern:
    """A label and its value, with nothing between them but a bar."""
    return re.compile(rf"{label}[ ▏▎▍▌▋▊▉█]+{value}[ │]")


def test_dead_letters_are_triaged_approved_replayed_and_resolved(hospital, kafka):
    hospital.rules("[replay]\nrate = 1000\nsettle = 1s\n")
    kafka.topic("orders", partitions=3)
    kafka.dead_letter_topic("orders")
    hospital.worker()
    operator = hospital.console("operator", (160, 48))

    outage = fail(kafka, range(600), OUTAGE, minutes_ago=130)
    fail(kafka, range(600, 900), TIMEOUT, minutes_ago=30)
    fail(kafka, range(900, 1000), INVALID, minutes_ago=0)
    kafka.commit("billing", "orders")
    operator.wait_for_text(
        figure("unresolved", "1,000"),
        figure("oldest", "2h 1[01]m"),
        figure("< 5m", "100"),
        figure("< 1h", "300"),
        figure("< 4h", "600"),
        figure("< 24h", "0"),
        figure("in", r"6\.[2-7]/min"),  # 100 in the last 15 to 16 minutes
        figure("out", "0/min"),
        figure("outage", "600"),
        figure("timeout", "300"),
        figure("invalid", "100"),
    )

    operator.press("2")
    operator.wait_for_text(re.compile(r"> .* 600 .*outage"))
    operator.press("A")
    operator.wait_for_text("owner:")
    operator.type("operator\r")
    operator.wait_for_text(re.compile(r"Assign .*600 entries"))
    operator.press("y")
    operator.wait_for_text(re.compile(r"> .* 600 .*outage +operator"))
    operator.press("N")
    operator.wait_for_text("text:")
    operator.type("tax service is back\r")
    operator.wait_for_text(re.compile(r"(?i)note.*\?"))
    operator.press("y")
    operator.wait_for_text(re.compile(r"note +operator, .*: tax service is back"))
    operator.press("R")
    operator.wait_for_text("why:")
    operator.type("INC-4411 is over\r")
    operator.wait_for_text(re.compile(r"(?i)replay.* 600 entries.*\?"))
    operator.press("y", "4")
    operator.wait_for_text("Batch 1 waits for approval")

    operator.press("Y")
    operator.wait_for_text("login operator asked for batch 1, so cannot approve it")
    assert hospital.json("batch", "show", 1)[0]["state"] == "pending"
    assert kafka.replays("orders") == []

    billing = kafka.application("orders", "billing")
    approver = hospital.console("approver", (80, 24))
    approver.wait_for_text("1 batch waits for your approval")
    approver.press("4")
    approver.wait_for_text("Batch 1 waits for approval", "INC-4411 is over", "Y approve")
    approver.press("Y")
    approver.wait_for_text("Approve batch 1, a replay of 600 entries?")
    approver.press("y")

    operator.wait_for_text("Batch 1 is done", "600 resolved", "600 consumed", "0 returned")
    wait_for(lambda: len(billing.received) >= len(outage))
    expected = Counter((record.partition, record.content) for record in outage)
    assert Counter((record.partition, record.content) for record in billing.received) == expected
    assert len(kafka.read("orders")) == 1000 + len(outage)

    operator.press("1")
    operator.wait_for_text(
        figure("unresolved", "400"), figure("resolved", "600"), figure("replays ok", r"100\.0%")
    )
    operator.press("7")
    steps = [
        r"approver +approve ",
        r"operator +replay +600 .*INC-4411 is over",
        r"operator +note .*tax service is back",
        r"operator +assign +600",
    ]
    operator.wait_for_text(re.compile(".*\n.*".join(steps)))
    operator.press("w")
    operator.wait_for_text(re.compile(r"worker +resolve "))
    done = Counter()
    for record in hospital.json("audit", "list", "actor:worker"):
        done[record["action"]] += record["entries"]
    assert (done["send"], done["resolve"]) == (600, 600)
