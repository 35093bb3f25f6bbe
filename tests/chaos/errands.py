"""Batches that wait, bulk edits, teams and regrouping, and how often each really happened."""

import random
import time
from collections.abc import Callable
from datetime import UTC, datetime

from chaos import orders, people
from chaos.people import act, by_id, newest, open_to, some_entries
from chaos.scene import OPERATORS, THRESHOLD, Edit, Scene, Window
from chaos.teams import TEAMS
from support.hospital import OWNER

Errand = Callable[[Scene, random.Random, str], None]

# Under the first, most causes overflow into one. The second tells letters without an error apart.
GROUPINGS = (
    "[causes]\nper_route = 1\n",
    "[route kinds]\nmatch = *\nkind = json:kind\n"
    "[reason steps]\nexception = *Step*\nreason = outage\n",
)

OUTSIDER_REFUSED = "outsiders refused"

# A filter holds so many ids.
MOST_IDS = 400

# Batches that wait


def timed(scene: Scene, why: str, wait: int, length: int | None = None) -> list[str]:
    """The options for a window, which is noted for the checker."""
    opens = int(time.time()) + wait
    window = scene.windows[why] = Window(opens, length and opens + length)
    return [
        f"--{option}={datetime.fromtimestamp(moment, UTC):%FT%TZ}"
        for option, moment in zip(("at", "before"), window, strict=True)
        if moment
    ]


def replay_later(scene: Scene, dice: random.Random, login: str) -> None:
    if ids := some_entries(scene, dice, f"e.state = 'open' AND {open_to(login)}"):
        why = people.unique_why("replay later")
        act(scene, login, "replay", by_id(ids), *timed(scene, why, dice.randint(3, 8)), why=why)


def replay_in_a_window(scene: Scene, dice: random.Random, login: str) -> None:
    """It is too short for the batch."""
    if ids := newest(scene, f"e.state = 'open' AND {open_to(login)}", 2 * THRESHOLD):
        why = people.unique_why("replay in a window")
        window = timed(scene, why, 2, dice.randint(8, 25))
        act(scene, login, "replay", by_id(ids), "--rate", 1, *window, why=why)


def replay_until_it_works(scene: Scene, dice: random.Random, login: str) -> None:
    unlucky = f"e.state = 'open' AND e.amount = {orders.UNLUCKY} AND e.failures = 1"
    if ids := newest(scene, f"{unlucky} AND {open_to(login)}", dice.randint(3, 6)):
        act(scene, login, "replay", by_id(ids), "--canary", 2, "--retry-canary", "1s")


# Bulk edits


def edit(scene: Scene, login: str, ids: list[int]) -> None:
    amount, why = orders.LARGEST_AMOUNT + people.serial(), people.unique_why("edit")
    scene.edits[why] = Edit(frozenset(ids), amount)
    act(scene, login, "edit", by_id(ids), "--set", f"amount={amount}", "--skip", why=why)


def edit_and_replay(scene: Scene, dice: random.Random, login: str) -> None:
    if ids := some_entries(scene, dice, f"e.state = 'open' AND {open_to(login)}"):
        edit(scene, login, ids)
        act(scene, login, "replay", by_id(ids), "--rate", dice.choice([4, people.HASTY]))


def edit_and_undo(scene: Scene, dice: random.Random, login: str) -> None:
    """Some have an earlier edit to go back to."""
    if ids := some_entries(scene, dice, f"e.state = 'open' AND {open_to(login)}"):
        edit(scene, login, ids[::2])
        edit(scene, login, ids)
        act(scene, login, "undo")


# Teams


def assign(scene: Scene, dice: random.Random, _: str) -> None:
    team = dice.choice(TEAMS)
    if ids := some_entries(scene, dice, f"e.state = 'open' AND r.team = '{team.name}'"):
        act(scene, OPERATORS[0], "assign", by_id(ids), "--owner", team.operator, "--take")


def replay_across_teams(scene: Scene, dice: random.Random, _: str) -> None:
    shares = (f"e.state = 'open' AND r.team = '{team.name}'" for team in TEAMS)
    if ids := [entry for share in shares for entry in newest(scene, share, 12)]:
        act(scene, OPERATORS[0], "replay", by_id(ids), "--rate", dice.choice([0, people.HASTY]))


def trespass(scene: Scene, dice: random.Random, _: str) -> None:
    """One team tries its hand at the other's work. If that succeeds, the checker finds it."""
    own, other = dice.sample(TEAMS, 2)
    if not (ids := some_entries(scene, dice, f"e.state = 'open' AND r.team = '{other.name}'")):
        return
    entries = by_id(ids)
    attempts = [(own.operator, action, entries) for action in ("hold", "discard", "replay")]
    attempts.append((own.operator, "edit", entries, "--set", "amount=1", "--skip"))
    attempts.append((own.operator, "assign", entries, "--owner", own.operator, "--take"))
    attempts.append((OPERATORS[0], "assign", entries, "--owner", own.operator, "--take"))
    attempts += [
        (own.approver, "batch approve", batch)
        for batch, state, _, teams in scene.rows(people.WAITING)
        if state == "pending" and teams == [other.name]
    ]
    result = act(scene, *dice.choice(attempts))
    if result.status == 1 and f"team {other.name}" in people.refusal(result):
        scene.actions[OUTSIDER_REFUSED] += 1


# Regrouping


def change_grouping(scene: Scene, grouping: str) -> None:
    act(scene, OWNER, "rules apply", scene.hospital.file("grouping.ini", scene.rules + grouping))


def regroup(scene: Scene, dice: random.Random, _: str) -> None:
    change_grouping(scene, GROUPINGS[1])
    overflowed = newest(scene, "c.fingerprint = '' AND e.dropped = 0", MOST_IDS // 4)
    if ids := overflowed + newest(scene, "true", MOST_IDS // 4):
        act(scene, OWNER, "regroup", by_id(ids), "state:any")
    if dice.random() < 0.4:
        change_grouping(scene, GROUPINGS[0])


def merge(scene: Scene, dice: random.Random, _: str) -> None:
    """Half of the merges are taken back."""
    pairs = scene.rows(f"""
        WITH sized AS (
            SELECT c.id, c.route_id, sum(t.entries) AS entries
            FROM ward.cause c JOIN ward.tally t ON t.cause_id = c.id
            WHERE c.fingerprint <> '' GROUP BY 1 HAVING sum(t.entries) > 0)
        SELECT a.id, b.id FROM sized a JOIN sized b ON a.route_id = b.route_id AND a.id <> b.id
        WHERE b.entries < {MOST_IDS // 2} ORDER BY b.id DESC, a.id DESC LIMIT 20""")
    if not pairs:
        return
    survivor, merged = dice.choice(pairs)
    act(scene, OWNER, "cause merge", survivor, merged)
    if "unmerges" in scene.awaited or dice.random() < 0.5:
        for (ids,) in scene.rows(
            f"SELECT entries FROM ward.merged_cause WHERE cause_id = {merged}"
        ):
            if ids:
                act(scene, OWNER, "cause split", survivor, by_id(ids[:MOST_IDS]))


# What must happen


def _batches(where: str) -> str:
    return f"SELECT count(*) FROM ward.batch b WHERE {where}"


def _records(where: str) -> str:
    return f"SELECT count(*) FROM ward.audit WHERE NOT automatic AND {where}"


_AGREED = "SELECT batch_id FROM ward.audit WHERE NOT automatic AND detail ->> 'to' = 'approve'"

# What counts each in the hospital, and the errand that brings it about.
HAPPENINGS: dict[str, tuple[str | None, Errand]] = {
    "scheduled batches sent": (_batches("not_before IS NOT NULL AND sent > 0"), replay_later),
    "batches cut off": (_batches("state = 'expired' AND sent > 0"), replay_in_a_window),
    "canaries retried": (_batches("failed_canaries > 0 AND retried > 0"), replay_until_it_works),
    "edited batches sent": (_batches("editors <> '{}' AND sent > 0"), edit_and_replay),
    "edits undone": (_records("detail ->> 'action' = 'edit' AND entries > 0"), edit_and_undo),
    "owners given": (_records("action IN ('assign', 'take') AND entries > 0"), assign),
    "batches of two teams sent": (_batches(f"sent > 0 AND id IN ({_AGREED})"), replay_across_teams),
    OUTSIDER_REFUSED: (None, trespass),
    "regroups": (_records("action = 'regroup' AND detail -> 'moves' <> 'null'"), regroup),
    "merges": (_records("action = 'merge'"), merge),
    "unmerges": (_records("action = 'split' AND detail ->> 'reverses' IS NOT NULL"), merge),
}

# Those of a setting whose batches follow a script; see Run.request().
SCRIPTED = ("scheduled batches sent", "edited batches sent", OUTSIDER_REFUSED, "merges")


def count(scene: Scene, happening: str) -> int:
    query, _ = HAPPENINGS[happening]
    return sum(n for (n,) in scene.rows(query)) if query else scene.actions[happening]


def work(scene: Scene, login: str) -> None:
    """An operator's shift. The one who is in every team sees to what has not happened yet."""
    dice = scene.dice(login)
    chances = {people.replay_a_cause: 9, people.triage: 5, people.interrupt_a_batch: 1}
    chances |= {errand: 1 for _, errand in HAPPENINGS.values()}
    if login != OPERATORS[0]:
        del chances[regroup], chances[merge]
    while not scene.calm.wait(dice.uniform(1, 5)):
        dice.choices(list(chances), list(chances.values()))[0](scene, dice, login)
        if login == OPERATORS[0]:
            scene.awaited = [name for name in scene.awaited if not count(scene, name)]
            for name in dice.sample(scene.awaited, min(3, len(scene.awaited))):
                HAPPENINGS[name][1](scene, dice, login)
