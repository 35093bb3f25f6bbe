"""Operators and an approver, who use the commands at random and get in each other's way."""

import itertools
import random
from collections.abc import Callable

from chaos.scene import THRESHOLD, Scene

LIVE_BATCHES = 16
_serial = itertools.count(1)


def unique_why(action: str) -> str:
    return f"{action} #{next(_serial)}"


def act(scene: Scene, login: str, action: str, *args: object) -> None:
    """A refusal is normal: the servers come and go, and others change the same entries."""
    why = unique_why(action)
    words = [*action.split(), *args, *(() if action == "undo" else ("--why", why))]
    result = scene.hospital.ward("--json", "--yes", *words, login=login, status=None)
    if result.status not in (0, 1):
        scene.problems.append(f"ward {words}: status {result.status}: {result.stderr}")
    elif result.status == 0 and (action.startswith("batch") or any(map(changed, result.json))):
        scene.actions[action] += 1
        if action != "undo":
            scene.whys.append(why)


def changed(result: dict) -> bool:
    return bool(result.get("changed") or result.get("entries"))


def some_entries(scene: Scene, dice: random.Random, state: str) -> str | None:
    """A filter for a few of the newest, which everyone else wants too."""
    rows = scene.rows(
        f"SELECT id FROM ward.entry WHERE state = '{state}' ORDER BY id DESC LIMIT {3 * THRESHOLD}"
    )
    chosen = dice.sample(rows, min(len(rows), dice.randint(1, THRESHOLD + 5)))
    return "id:" + ",".join(str(row[0]) for row in chosen) if chosen else None


def triage(scene: Scene, dice: random.Random, login: str) -> None:
    action, state, *args = dice.choice(
        [
            ("assign", "open", "--owner", login),
            ("assign", "queued", "--owner", login, "--take"),
            ("hold", "open"),
            ("discard", "open"),
            ("reopen", "held"),
            ("replay", "open"),
            ("replay", "held"),
        ]
    )
    if entries := some_entries(scene, dice, state):
        act(scene, login, action, entries, *args)
        if action in ("assign", "hold", "discard") and dice.random() < 0.4:
            act(scene, login, "undo")


def replay_a_cause(scene: Scene, dice: random.Random, login: str) -> None:
    causes = scene.rows(
        "SELECT cause_id FROM ward.tally WHERE state = 'open' AND"
        f" (SELECT count(*) FROM ward.batch WHERE state < 'done') < {LIVE_BATCHES}"
        " GROUP BY 1 ORDER BY sum(entries) DESC LIMIT 4"
    )
    if causes:
        pace = ("--rate", dice.choice([0, 0, 100, 1000]), "--canary", dice.choice([0] * 7 + [3]))
        act(scene, login, "replay", f"cause:{dice.choice(causes)[0]}", "state:open", *pace)


def interrupt_a_batch(scene: Scene, dice: random.Random, login: str) -> None:
    if batches := scene.rows("SELECT id FROM ward.batch WHERE state = 'running'"):
        act(scene, login, dice.choice(["batch pause", "batch cancel"]), dice.choice(batches)[0])


def operate(scene: Scene, login: str) -> None:
    dice = scene.dice(login)
    while not scene.calm.wait(dice.uniform(0.2, 1)):
        (step,) = dice.choices([triage, replay_a_cause, interrupt_a_batch], [5, 4, 1])
        step(scene, dice, login)


def answer_batches(scene: Scene, rejects: Callable[[], bool] = lambda: False) -> None:
    """Also resumes what is paused, so that every batch ends."""
    waiting = "SELECT id, state::text FROM ward.batch WHERE state IN ('pending', 'paused')"
    for batch, state in scene.rows(waiting):
        verb = "resume" if state == "paused" else "reject" if rejects() else "approve"
        act(scene, "approver", f"batch {verb}", batch)


def approve(scene: Scene) -> None:
    dice = scene.dice("approver")
    while not scene.calm.wait(0.5):
        answer_batches(scene, lambda: dice.random() < 0.1)
