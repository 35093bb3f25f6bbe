"""Seeded random inputs against properties that must always hold. WARD_TEST_SEED picks others."""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import psycopg
import pytest

from support.batches import ask, quick_rules, skip_time
from support.records import (
    NETWORK,
    Failure,
    Record,
    connect_dead_letter,
    spring_dead_letter,
)

SEED = int(os.environ.get("WARD_TEST_SEED", 1))

AWKWARD = (
    *(b"", b"\0", b"\xff\xfe", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\x1b[2J", b"\r\n", b"\\N"),
    *(b"\\x00", b"'\"", b"%s%n", b"\n\tat a.B.c(B.java:1)\n", b'{"a":1.10}', b"\x1f\x8b\x08"),
    "é漢😀\u202e".encode(),
)


def any_bytes(dice: random.Random) -> bytes | None:
    return dice.choice(
        [
            None,
            dice.choice(AWKWARD),
            b"".join(dice.choices(AWKWARD, k=6)),
            dice.randbytes(dice.randrange(300)),
            dice.randbytes(1 << dice.randrange(17)),
        ]
    )


def any_record(dice: random.Random) -> Record:
    names = ("", "a", "A", " a ", "é漢", "x" * 300, "traceparent", "correlation-id", "content-type")
    headers = [(dice.choice(names), any_bytes(dice)) for _ in range(dice.randrange(6))]
    return Record(any_bytes(dice), any_bytes(dice), headers, partition=dice.randrange(3))


@pytest.mark.parametrize("dead_letter", [spring_dead_letter, connect_dead_letter])
def test_any_bytes_survive_intake_and_replay(hospital, kafka, dead_letter):
    dice = random.Random(f"{SEED} {dead_letter.__name__}")
    kafka.topic("orders", 3)
    originals = kafka.produce("orders", [any_record(dice) for _ in range(300)])
    failures = (
        Failure(NETWORK.exception, (any_bytes(dice) or b"")[:200].decode("latin-1"))
        for _ in originals
    )
    letters = [dead_letter(r, f, "billing") for r, f in zip(originals, failures, strict=True)]
    kafka.produce(kafka.dead_letter_topic("orders"), letters)
    quick_rules(hospital)
    hospital.drain()

    batch = ask(hospital, "--include", "null-value")
    hospital.drain()
    hospital.sql("SELECT ward.approve_batch(%s)", [batch["id"]], login="approver")
    hospital.drain()

    replays = kafka.replays("orders")
    originals.sort(key=lambda record: (record.partition, record.offset))
    assert [(r.partition, r.content) for r in replays] == [
        (r.partition, r.content) for r in originals
    ]


THRESHOLD = 3
ENTRIES = 12
WAITING = ("open", "held", "parked")

# From which states each action moves an entry, and to which.
MOVES = {
    "hold": (("open", "parked"), "held"),
    "reopen": (("held", "parked", "resolved", "discarded"), "open"),
    "discard": ((*WAITING, "sent"), "discarded"),
    "resolve": ((*WAITING, "sent"), "resolved"),
}


@dataclass
class Batch:
    id: int
    ending: str  # what approval makes of its entries
    earlier: dict[int, str]


@dataclass
class Model:
    """The lifecycle as the manual tells it, for one operator and an approver."""

    states: dict[int, str]
    replays: Counter[int] = field(default_factory=Counter)
    batches: list[Batch] = field(default_factory=list)
    undoable: dict[int, str] | None = None  # the earlier states of those that are unchanged since
    kept: set[int] = field(default_factory=set)  # those that an approver refused to close

    def among(self, ids, states) -> list[int]:
        return [entry for entry in ids if self.states[entry] in states]

    def move(self, targets: dict[int, str]) -> dict[int, str]:
        earlier = {entry: self.states[entry] for entry in targets}
        self.states |= targets
        for entry in targets:
            (self.undoable or {}).pop(entry, None)
        return earlier


class Player:
    """Takes each step in both the hospital and the model."""

    CAP = 2

    def __init__(self, hospital, dice: random.Random) -> None:
        self.hospital = hospital
        self.dice = dice
        self.model = Model(self.states())

    def states(self) -> dict[int, str]:
        rows = self.hospital.sql("SELECT id, state::text FROM ward.entries ORDER BY id")
        return {row["id"]: row["state"] for row in rows}

    def call(self, function: str, *args: object, login: str = "operator") -> list[dict]:
        return self.hospital.sql(f"SELECT * FROM ward.{function}", args, login)

    def some(self) -> list[int]:
        return self.dice.sample(list(self.model.states), self.dice.randint(1, 7))

    def triage(self) -> None:
        action, ids = self.dice.choice([*MOVES, "reopen", "reopen"]), self.some()
        sources, target = MOVES[action]
        moved = self.model.among(ids, sources)
        (change,) = self.call(f"{action}(%s, NULL, 'why')", ids)
        assert (change["changed"], change["ineligible"]) == (len(moved), len(ids) - len(moved))
        self.model.move(dict.fromkeys(self.model.among(moved, ["sent"]), "parked"))
        needs_approval = len(moved) > THRESHOLD or self.model.kept.intersection(moved)
        if target in ("discarded", "resolved") and needs_approval:
            self.queue(change["batch"], moved, target)
            self.model.undoable = None
        else:
            earlier = self.model.move(dict.fromkeys(moved, target))
            if moved and action != "reopen":
                self.model.undoable = earlier

    def undo(self) -> None:
        last = self.call("undoable")
        assert bool(last) == (self.model.undoable is not None)
        if last:
            self.call("undo(%s)", last[0]["id"])
            # With nothing left to put back, it changes nothing and is not used up.
            if earlier := self.model.undoable:
                self.model.undoable = None
                self.model.move(earlier)

    def replay(self) -> None:
        """Overriding the cap needs approval, whatever the size."""
        ids = self.some()
        if moved := self.model.among(ids, WAITING):
            (change,) = self.call("replay(%s, NULL, 'why', included => '{replay-cap}')", ids)
            self.check_as_worker(change["batch"], 1)
            self.queue(change["batch"], moved, "sent")

    def queue(self, batch: int, ids: list[int], ending: str) -> None:
        earlier = self.model.move(dict.fromkeys(ids, "queued"))
        self.model.batches.append(Batch(batch, ending, earlier))

    def decide(self) -> None:
        if not self.model.batches:
            return
        batch = self.model.batches.pop(self.dice.randrange(len(self.model.batches)))
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            self.call("approve_batch(%s)", batch.id)
        verb = self.dice.choice(["approve", "approve", "reject", "cancel"])
        self.call(f"{verb}_batch(%s, 'why')", batch.id, login="approver")
        if batch.ending != "sent" and verb == "reject":
            self.model.kept.update(batch.earlier)
        elif batch.ending != "sent" and verb == "approve":
            self.model.kept.difference_update(batch.earlier)
        if verb != "approve":
            self.model.move(batch.earlier)
            return
        self.model.move(dict.fromkeys(batch.earlier, batch.ending))
        if batch.ending == "sent":
            self.send_as_worker(batch.id)
            self.model.replays.update(list(batch.earlier))
        else:
            self.model.undoable = batch.earlier

    def report(self) -> None:
        if not (sent := self.model.among(self.model.states, ["sent"])):
            return
        entry = self.dice.choice(sent)
        replays = self.model.replays[entry]
        marker = f"{self.call('whoami()')[0]['id']}:{entry}:{replays}"
        if self.dice.random() < 0.4:
            self.call("confirm(%s)", marker, login="reporter")
            self.model.move({entry: "resolved"})
        else:
            self.call("fail(%s, 'again')", marker, login="reporter")
            self.model.move({entry: "parked" if replays >= self.CAP else "open"})
        self.call("apply_reports(ARRAY(SELECT id FROM ward.next_reports()), '{}')", login="worker")

    def check_as_worker(self, batch: int, round: int) -> None:
        nothing_found = ", ".join(["'{}'"] * 7)
        self.call(f"record_checks(%s, %s, {nothing_found})", batch, round, login="worker")

    def send_as_worker(self, batch: int) -> None:
        self.check_as_worker(batch, 2)
        (queue,) = self.call("next_sends()", login="worker")
        intents = self.call("begin_chunk(%s, %s, NULL)", batch, queue["target_id"], login="worker")
        ids = [intent["entry"] for intent in intents]
        self.call(
            "record_chunk(%s, false, %s, %s, NULL, NULL, NULL)",
            *(intents[0]["chunk"], ids, ["delivered"] * len(ids)),
            login="worker",
        )


def test_random_actions_match_a_model_of_the_lifecycle(hospital, kafka):
    kafka.dead_letters(ENTRIES)
    hospital.rules(
        f"[approval]\nthreshold = {THRESHOLD}\nwindow = 1s\n"
        f"[replay]\nrate = 0\ncanary = 0\nmax_replays = {Player.CAP}\n"
    )
    hospital.drain()
    dice = random.Random(SEED)
    player = Player(hospital, dice)
    steps = [player.triage, player.undo, player.replay, player.decide, player.report]
    seen = set()
    for number, step in enumerate(dice.choices(steps, [4, 1, 1, 2, 4], k=500)):
        skip_time(hospital, seconds=2)
        step()
        assert player.states() == player.model.states, f"step {number}, {step.__name__}"
        tallies = hospital.sql("SELECT state::text, entries FROM ward.tallies")
        assert {t["state"]: t["entries"] for t in tallies} == Counter(player.model.states.values())
        seen.update(player.model.states.values())
    assert seen == {*WAITING, "queued", "sent", "resolved", "discarded"}
