"""Operators and approvers, who use the commands at random and get in each other's way."""

import itertools
import random
from collections.abc import Callable

from chaos.scene import OPERATORS, THRESHOLD, Scene
from chaos.teams import TEAMS
from support.ward import Result

LIVE_BATCHES = 12
BACKLOG = 3 * THRESHOLD  # so many are left open for other errands

# A batch of this rate gets small chunks and never waits, so one is recorded while the next is sent.
# Only a batch of many thousands would do that by itself.
HASTY = 7
HASTE = f"""
CREATE FUNCTION public.hasten() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.next_send_at := least(OLD.next_send_at, NEW.requested_at); RETURN NEW; END';
CREATE TRIGGER hasten BEFORE UPDATE OF next_send_at ON ward.batch
FOR EACH ROW WHEN (NEW.rate = {HASTY}) EXECUTE FUNCTION public.hasten()
"""

_serial = itertools.count(1)

# The routes are `r`.
ENTRIES = (
    "ward.entry e JOIN ward.cause c ON c.id = e.cause_id JOIN ward.route r ON r.id = c.route_id"
)

# Each batch that waits for people, and the teams that have yet to answer.
WAITING = """
SELECT b.id, b.state::text, b.stopped, ARRAY(
    SELECT r.team FROM ward.batch_cause k
    JOIN ward.cause c ON c.id = k.cause_id JOIN ward.route r ON r.id = c.route_id
    WHERE k.batch_id = b.id AND (k.entries > 0 OR b.entries = 0)
    EXCEPT SELECT team FROM ward.batch_signature WHERE batch_id = b.id)
FROM ward.batch b WHERE b.state < 'done' AND b.state IN ('pending', 'paused')
"""


def serial() -> int:
    return next(_serial)


def unique_why(action: str) -> str:
    return f"{action} #{serial()}"


def act(scene: Scene, login: str, action: str, *args: object, why: str | None = None) -> Result:
    """A refusal is normal: the servers come and go, and others change the same entries."""
    why = why or unique_why(action)
    has_why = action not in ("undo", "rules apply")
    words = [*action.split(), *args, *(("--why", why) if has_why else ())]
    result = scene.hospital.ward("--json", "--yes", *words, login=login, status=None)
    if result.status not in (0, 1):
        scene.problems.append(f"ward {words}: status {result.status}: {result.stderr}")
    elif result.status == 1:
        scene.note(f"{login}: {why}: {refusal(result)}")
    elif action.startswith(("batch", "cause", "rules")) or any(map(changed, result.json)):
        scene.actions[action] += 1
        if has_why:
            scene.whys.append(why)
    return result


def refusal(result: Result) -> str:
    """Without the preview before it."""
    return result.stderr.rpartition("ward: ")[2].partition("\n")[0]


def changed(result: dict) -> bool:
    return bool(result.get("changed", result.get("entries")))


def open_to(login: str) -> str:
    """A condition on the route `r`."""
    teams = ",".join(team.name for team in TEAMS if login in team.members)
    return f"coalesce(r.team = ANY ('{{{teams}}}'), true)"


def newest(scene: Scene, where: str, most: int) -> list[int]:
    rows = scene.rows(f"SELECT e.id FROM {ENTRIES} WHERE {where} ORDER BY e.id DESC LIMIT {most}")
    return [entry for (entry,) in rows]


def some_entries(scene: Scene, dice: random.Random, where: str) -> list[int]:
    """A few of the newest, which everyone else wants too."""
    ids = newest(scene, where, 3 * THRESHOLD)
    return dice.sample(ids, min(len(ids), dice.randint(1, THRESHOLD + 5)))


def by_id(ids: list[int]) -> str:
    return "id:" + ",".join(map(str, ids))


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
    if ids := some_entries(scene, dice, f"e.state = '{state}' AND {open_to(login)}"):
        act(scene, login, action, by_id(ids), *args)
        if action in ("assign", "hold", "discard") and dice.random() < 0.4:
            act(scene, login, "undo")


def replay_a_cause(scene: Scene, dice: random.Random, login: str) -> None:
    """Most take several chunks."""
    causes = scene.rows(f"""
        SELECT c.id, sum(t.entries)::integer FROM ward.tally t
        JOIN ward.cause c ON c.id = t.cause_id JOIN ward.route r ON r.id = c.route_id
        WHERE t.state = 'open' AND t.entries > 0 AND {open_to(login)}
          AND (SELECT count(*) FROM ward.batch WHERE state < 'done') < {LIVE_BATCHES}
          AND (SELECT sum(entries) FROM ward.tally WHERE state = 'open') > {BACKLOG}
        GROUP BY 1 ORDER BY 2 DESC LIMIT 3""")
    if causes:
        cause, entries = dice.choice(causes)
        rate = dice.choice([0, *[HASTY if entries < 300 else 0] * 2, *[max(2, entries // 5)] * 3])
        canary = 3 if scene.canaries_pass and dice.random() < 0.12 else 0
        pace = ("--rate", rate, "--canary", canary)
        act(scene, login, "replay", f"cause:{cause}", "state:open", *pace)


def interrupt_a_batch(scene: Scene, dice: random.Random, login: str) -> None:
    if batches := scene.rows("SELECT id FROM ward.batch WHERE state = 'running'"):
        act(scene, login, dice.choice(["batch pause", "batch cancel"]), dice.choice(batches)[0])


def approvers_of(teams: list[str | None]) -> list[str]:
    return [team.approver for team in TEAMS if team.name in teams] or [TEAMS[0].approver]


def answer_batches(scene: Scene, rejects: Callable[[], bool] = lambda: False) -> None:
    """Also resumes what is paused, so that every batch ends."""
    for batch, state, stopped, teams in scene.rows(WAITING):
        if state == "paused" and not stopped:
            act(scene, OPERATORS[0], "batch resume", batch)
        elif state == "pending" and rejects():
            act(scene, approvers_of(teams)[0], "batch reject", batch)
        else:
            for login in approvers_of(teams):
                act(scene, login, "batch resume" if stopped else "batch approve", batch)


def approve(scene: Scene) -> None:
    dice = scene.dice("approver")
    while not scene.calm.wait(0.5):
        answer_batches(scene, lambda: dice.random() < 0.1)
