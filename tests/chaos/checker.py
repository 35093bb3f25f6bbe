"""Each check yields a sentence for every breach of one promise.

It calls no function or view of the hospital, and takes the topics for the truth.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from chaos.evidence import Evidence, Letter, Order, Place, Replay, recorded_sends
from chaos.teams import Team, team_of

Check = Callable[[Evidence], Iterator[str]]

# How long before a freeze, in seconds, a sender may have begun the chunk that it delivers late.
CHUNK_LIFE = 15


def failures(evidence: Evidence, columns: str) -> Iterator[tuple]:
    """Each stored failure's place in its dead-letter topic, then those columns."""
    for row in evidence.rows(
        f"SELECT {evidence.stored_place}, {columns} FROM ward.failure f"
        " JOIN ward.source s ON s.id = f.source_id JOIN ward.entry e ON e.id = f.entry_id"
        f" WHERE {evidence.stored_where}"
    ):
        yield Place(*row[:3]), *row[3:]


def first_letters(evidence: Evidence) -> dict[int, Letter]:
    return {
        entry: evidence.letters[place]
        for place, entry, n in failures(evidence, "e.id, f.n")
        if n == 1 and place in evidence.letters
    }


def orders_of_entries(evidence: Evidence) -> dict[int, Order]:
    letters = first_letters(evidence)
    return {entry: evidence.orders[letter.number] for entry, letter in letters.items()}


def teams_of_entries(evidence: Evidence) -> dict[int, Team | None]:
    orders = orders_of_entries(evidence)
    return {entry: team_of(order.place.topic) for entry, order in orders.items()}


def successes(evidence: Evidence) -> set[tuple[int, int]]:
    """The attempts of which the application took a copy without dead-lettering it."""
    failed = {letter.origin for letter in evidence.letters.values()}
    return {(r.entry, r.attempt) for r in evidence.replays if r.place not in failed}


def lost(evidence: Evidence) -> Iterator[str]:
    stored = {place for place, _ in failures(evidence, "e.id")}
    for place in evidence.letters.keys() - stored:
        yield f"the dead letter at {place} is in no entry"

    arrived = {(r.entry, r.attempt, r.place) for r in evidence.replays}
    arrived |= {(entry, n, Place(place.topic, None, None)) for entry, n, place in arrived}
    for attempt, place in recorded_sends(evidence.database).items():
        if (*attempt, place) not in arrived:
            yield f"attempt {attempt} is recorded at {place}, and is not there"

    worked = {entry for entry, _ in successes(evidence)}
    for entry, state in evidence.rows(
        "SELECT id, state::text FROM ward.entry WHERE state IN ('queued', 'sent', 'resolved')"
    ):
        if state != "resolved":
            yield f"entry {entry} is still {state}"
        elif entry not in worked:
            yield f"entry {entry} is resolved, and no replay of it worked"


def duplicated(evidence: Evidence) -> Iterator[str]:
    rows = list(failures(evidence, "f.n = 1 AND e.linked_to IS NULL"))
    for place, count in Counter(place for place, _ in rows).items():
        if count > 1 or place not in evidence.letters:
            yield f"{count} failures are stored for {place}"
    begun = [evidence.letters[p].number for p, begins in rows if begins and p in evidence.letters]
    for number, count in Counter(begun).items():
        if count > 1:
            yield f"record {number} has {count} entries that are not linked"
    yield from sent_twice(evidence)
    yield from confused(evidence)


def sent_twice(evidence: Evidence) -> Iterator[str]:
    """A further copy is excused only if ward reported it and a worker was frozen at the time."""
    excused = {
        (entry, n, lane, position)
        for entry, n, lane, position, intended in evidence.rows(
            "SELECT entry_id, n, d.lane, d.position, date_part('epoch', a.intended_at)"
            " FROM ward.duplicate d JOIN ward.attempt a USING (entry_id, n)"
        )
        if any(start - CHUNK_LIFE <= intended <= end for start, end in evidence.freezes)
    }
    copies = Counter(
        (r.entry, r.attempt)
        for r in evidence.replays
        if (r.entry, r.attempt, r.place.partition, r.place.offset) not in excused
    )
    doubled = {(entry, n) for entry, n, _, _ in excused}
    first_success = dict(sorted(successes(evidence) - doubled, reverse=True))
    for (entry, n), count in copies.items():
        if count > 1:
            yield f"attempt {n} of entry {entry} was delivered {count} times"
        if first_success.get(entry, n) < n:
            yield f"entry {entry} was sent again after a replay that worked"


def confused(evidence: Evidence) -> Iterator[str]:
    """Goes by the records' own numbers, since a restore changes what an id means."""
    failed = {letter.origin for letter in evidence.letters.values()}
    letters = first_letters(evidence)
    named: dict[bytes, int] = {}
    worked: dict[int, int] = {}
    for replay in evidence.replays:
        number = replay.number
        if (other := named.setdefault(replay.marker, number)) != number:
            yield f"the marker {replay.marker.decode()} is on records {other} and {number}"
        if replay.entry in letters and letters[replay.entry].number != number:
            yield f"entry {replay.entry} stands for a replay of another record, {number}"
        if worked.get(number, replay.entry) != replay.entry:
            yield f"record {number} worked, and was sent again as entry {replay.entry}"
        if replay.place not in failed:
            worked.setdefault(number, replay.entry)


def altered(evidence: Evidence) -> Iterator[str]:
    for replay in evidence.replays:
        order = evidence.orders[replay.number]
        if (replay.content, replay.place[:2]) != (order.content, order.place[:2]):
            yield f"the replay at {replay.place} differs from record {replay.number}"
    for place, key, payload, dropped in failures(
        evidence, "f.key_bytes, coalesce(sha256(f.value), f.value_hash), f.dropped_at"
    ):
        letter = evidence.letters.get(place)
        if letter and (payload != letter.payload or (key != letter.key and not dropped)):
            yield f"the dead letter at {place} is stored with other bytes"


def misdirected(evidence: Evidence) -> Iterator[str]:
    for place in evidence.misdirected:
        yield f"a replay went to {place}, in a topic or on a cluster that nobody approved"


def batches_of_attempts(evidence: Evidence) -> dict[tuple[int, int], int]:
    rows = evidence.rows("SELECT entry_id, n, batch_id FROM ward.attempt")
    return {(entry, n): batch for entry, n, batch in rows}


def planned_replays(evidence: Evidence) -> list[Replay]:
    return [replay for replay in evidence.replays if replay.place not in evidence.before_restore]


def reordered(evidence: Evidence) -> Iterator[str]:
    """A batch keeps each partition's order or, if it has a canary, each key's, in first tries."""
    batches, letters = batches_of_attempts(evidence), first_letters(evidence)
    has_canary = dict(evidence.rows("SELECT id, canary > 0 FROM ward.batch"))
    latest, seen = {}, set()
    for replay in planned_replays(evidence):
        attempt = replay.entry, replay.attempt
        sending = replay.entry, batches.get(attempt)
        if sending in seen or attempt not in batches or replay.entry not in letters:
            continue
        seen.add(sending)
        batch, letter = batches[attempt], letters[replay.entry]
        stream = batch, replay.place[:2], letter.key if has_canary[batch] else None
        if letter.origin.offset < latest.get(stream, -1):
            yield f"batch {batch} sent entry {replay.entry} after a later one, at {replay.place}"
        latest[stream] = letter.origin.offset


class Edited(NamedTuple):
    login: str
    amount: int | None


class Edits(NamedTuple):
    """Of an entry, the edits that were not undone. The last is in effect."""

    now: dict[int, list[Edited]]
    planned: dict[tuple[int, int], list[Edited]]  # by batch and entry, when it was asked for
    unasked: list[int]  # audit records that edited other entries than the person named


def edits_by_audit(evidence: Evidence) -> Edits:
    """The audit says which edits were saved, and people's own notes what each was to change."""
    edits = Edits(defaultdict(list), {}, [])
    for audit, action, login, why, batch, ids in evidence.rows("""
        SELECT a.id, a.action, a.login, a.why, a.batch_id, t.ids
        FROM ward.audit a JOIN ward.audit_entry t ON t.audit_id = a.id
        WHERE a.action IN ('edit', 'replay') OR a.action = 'undo' AND a.detail ->> 'action' = 'edit'
        ORDER BY a.id"""):
        asked = evidence.edits.get(why)
        if action == "edit" and not (asked and asked.ids >= set(ids)):
            edits.unasked.append(audit)
        for entry in ids:
            if action == "edit":
                edits.now[entry].append(Edited(login, asked and asked.amount))
            elif action == "undo":
                del edits.now[entry][-1:]
            elif edits.now[entry]:
                edits.planned[batch, entry] = list(edits.now[entry])
    return edits


def misedited(evidence: Evidence) -> Iterator[str]:
    """`altered` has compared every other byte."""
    batches, edits = batches_of_attempts(evidence), edits_by_audit(evidence)
    for audit in edits.unasked:
        yield f"audit record {audit} is an edit that nobody asked for"
    for replay in planned_replays(evidence):
        planned = edits.planned.get((batches.get((replay.entry, replay.attempt)), replay.entry))
        amount = planned[-1].amount if planned else evidence.orders[replay.number].amount
        if replay.amount != amount:
            yield f"entry {replay.entry} was planned with {amount}, and sent with {replay.amount}"


def mistimed(evidence: Evidence) -> Iterator[str]:
    """No chunk begins outside its window. One may end after it, and later still if held up."""
    windows = {
        batch: evidence.windows[why]
        for batch, why in evidence.rows("SELECT id, why FROM ward.batch")
        if why in evidence.windows
    }
    for batch, began in evidence.rows("SELECT batch_id, date_part('epoch', at) FROM ward.chunk"):
        opens, closes = windows.get(batch, (began, None))
        if not opens <= began <= (closes or began):
            yield f"batch {batch} began a chunk at {began}, outside {opens, closes}"

    batches = batches_of_attempts(evidence)
    for replay in planned_replays(evidence):
        batch = batches.get((replay.entry, replay.attempt))
        opens, closes = windows.get(batch, (replay.time, None))
        if replay.time < opens:
            yield f"batch {batch} sent entry {replay.entry} {opens - replay.time:.1f} s early"
        elif closes and replay.time > closes + CHUNK_LIFE:
            ends = (end for start, end in evidence.hold_ups(replay) if start <= closes + CHUNK_LIFE)
            if replay.time > max([closes, *ends]) + CHUNK_LIFE:
                yield f"batch {batch} sent entry {replay.entry} {replay.time - closes:.1f} s late"


class Plan(NamedTuple):
    ids: set[int]
    needs_second: bool
    approvals: dict[str, float]  # when each login gave one, other than its requester and editors
    approved_at: float | None  # when the last that was needed came

    def has_approval(self, time: float, login: str | None = None) -> bool:
        """Kafka's times are cut to the millisecond."""
        given = self.approvals.get(login) if login else self.approved_at
        return given is not None and given <= time + 0.001


def plans_of_batches(evidence: Evidence) -> dict[int, Plan]:
    teams, edits = teams_of_entries(evidence), edits_by_audit(evidence).planned
    words = defaultdict(list)
    for batch, *word in evidence.rows(
        "SELECT batch_id, login, date_part('epoch', at), action = 'approve' FROM ward.audit"
        " WHERE action = 'approve' OR action = 'agree' AND detail ->> 'to' = 'approve'"
        " ORDER BY id DESC"
    ):
        words[batch].append(word)

    plans = {}
    for batch, requester, ids, needs_second in evidence.rows("""
            SELECT b.id, asked.login, planned.ids, b.approval_for IS NOT NULL
            FROM ward.batch b JOIN ward.audit asked ON asked.id = b.request_id
            JOIN ward.audit_entry planned ON planned.audit_id = asked.id
            WHERE asked.action = 'replay' AND b.state <> 'rejected'"""):
        editors = {edit.login for entry in ids for edit in edits.get((batch, entry), ())}
        shares = Counter(team if team and team.threshold else None for team in map(teams.get, ids))
        is_large = any(n > (t.threshold if t else evidence.threshold) for t, n in shares.items())
        valid = [word for word in words[batch] if word[0] not in {requester, *editors}]
        plans[batch] = Plan(
            set(ids),
            needs_second or is_large or bool(editors),
            {login: at for login, at, _ in valid},
            min((at for _, at, is_last in valid if is_last), default=None),
        )
    return plans


def unapproved(evidence: Evidence) -> Iterator[str]:
    batches, plans = batches_of_attempts(evidence), plans_of_batches(evidence)
    for replay in planned_replays(evidence):
        batch = batches.get((replay.entry, replay.attempt))
        plan, team = plans.get(batch), team_of(replay.place.topic)
        if not plan or replay.entry not in plan.ids:
            yield f"the replay at {replay.place} is in no plan"
        elif plan.needs_second and not plan.has_approval(replay.time):
            yield f"batch {batch} sent the replay at {replay.place} without a second login"
        elif plan.needs_second and team and not plan.has_approval(replay.time, team.approver):
            yield f"batch {batch} sent the replay at {replay.place} without team {team.name}"


def trespassed(evidence: Evidence) -> Iterator[str]:
    """Only members change, replay or own a team's entries. Any team of a batch may steer it.

    A discard that waited for approval is its requester's doing, and needs the word of each team.
    """
    agreed = set(
        evidence.rows("SELECT batch_id, login FROM ward.audit WHERE action IN ('agree', 'approve')")
    )
    teams, plans = teams_of_entries(evidence), plans_of_batches(evidence)
    routes = dict(
        evidence.rows(
            "SELECT c.id, r.name FROM ward.cause c JOIN ward.route r ON r.id = c.route_id"
        )
    )
    for audit, action, login, batch, detail, ids in evidence.rows(
        "SELECT a.id, a.action, CASE a.action WHEN 'discard' THEN a.actor ELSE a.login END,"
        " a.batch_id, a.detail, coalesce(t.ids, '{}')"
        " FROM ward.audit a LEFT JOIN ward.audit_entry t ON t.audit_id = a.id WHERE NOT a.automatic"
    ):
        steers = batch is not None and action not in ("replay", "ask-discard", "discard", "undo")
        touched = set(map(teams.get, plans[batch].ids if steers and batch in plans else ids))
        if action == "merge":
            touched |= {team_of(routes[cause]) for cause in detail["causes"]}
        inside = [login in team.members for team in touched if team]
        if inside and not (any(inside) if steers else all(inside)):
            yield f"{login} is an outsider to the {action} of audit record {audit}"
        for team in filter(None, touched) if batch and action == "discard" else ():
            if (batch, team.approver) not in agreed:
                yield f"batch {batch} discarded entries without team {team.name}"
        owner = detail.get("owner") if action in ("assign", "take") else None
        if owner and not all(owner in team.members for team in touched if team):
            yield f"audit record {audit} gave {owner} another team's entries"


def unaudited(evidence: Evidence) -> Iterator[str]:
    """Plays the audit from the start, which must lead to each entry's state and owner."""
    states: dict[int, tuple[str, str | None]] = defaultdict(lambda: ("open", None))
    owners, earlier_owners, sends = {}, {}, Counter()
    for audit, action, detail, ids, was, became, owned in evidence.rows(
        "SELECT a.id, a.action, a.detail, t.ids, t.was::text[], t.became::text, t.owners"
        " FROM ward.audit a JOIN ward.audit_entry t ON t.audit_id = a.id ORDER BY a.id"
    ):
        for entry, before in zip(ids, was, strict=True) if was else ():
            state, previous = states[entry]
            if state != before:
                yield f"entry {entry} went from {state} to {before} before audit record {audit}"
            states[entry] = became or previous, before
        if action in ("assign", "take"):
            earlier_owners[audit] = dict(zip(ids, owned or (), strict=True))
            owners |= dict.fromkeys(ids, detail.get("owner"))
        elif action == "undo" and detail["undoes"] in earlier_owners:
            owners |= {entry: earlier_owners[detail["undoes"]][entry] for entry in ids}
        elif action == "send":
            sends.update(ids)

    for entry, state, owner in evidence.rows("SELECT id, state::text, owner FROM ward.entry"):
        if (state, owner) != (told := (states[entry][0], owners.get(entry))):
            yield f"entry {entry} is {state, owner}, and the audit says {told}"
    # Where a target has no positions, a send in doubt is parked, and the audit says that instead.
    attempts = {(replay.entry, replay.attempt) for replay in evidence.replays} - set(
        evidence.rows(
            "SELECT entry_id, n FROM ward.attempt a JOIN ward.chunk c ON c.id = a.chunk_id"
            " WHERE a.state = 'unknown' AND a.sent_at IS NULL AND c.ends IS NULL"
        )
    )
    for entry, count in Counter(entry for entry, _ in attempts).items():
        if count != sends[entry]:
            yield f"entry {entry} was sent {count} times, and the audit says {sends[entry]}"
    for why in set(evidence.whys) - {why for (why,) in evidence.rows("SELECT why FROM ward.audit")}:
        yield f"ward said that it had done {why!r}, which is not in the audit"


# Each kept count, and the same worked out from the rows that it counts.
COUNTS = {
    "tally": (
        "SELECT cause_id, state::text, owner, entries, repeats FROM ward.tally"
        " WHERE entries <> 0 OR repeats <> 0",
        "SELECT cause_id, state::text, coalesce(owner, ''), count(*),"
        " count(*) FILTER (WHERE failures > 1) FROM ward.entry GROUP BY 1, 2, 3",
    ),
    "stakes": (
        "SELECT cause_id, state::text, owner, reading, summed, entries, amount FROM ward.stake"
        " WHERE entries <> 0 OR amount <> 0",
        "SELECT cause_id, state::text, coalesce(owner, ''), reading, amount IS NOT NULL, count(*),"
        " coalesce(sum(amount), 0) FROM ward.entry WHERE reading IS NOT NULL"
        " GROUP BY 1, 2, 3, 4, 5",
    ),
    "ages": (
        "SELECT route_id, minute, entries FROM ward.age_bucket WHERE entries <> 0",
        "SELECT r, date_trunc('minute', e.failed_at), count(*)"
        " FROM ward.entry e JOIN ward.cause c ON c.id = e.cause_id, unnest(ARRAY[0, c.route_id]) r"
        " WHERE e.state < 'resolved' GROUP BY 1, 2",
    ),
    "routes' flows": (
        "SELECT route_id, grain, sum(arrived), sum(sent), sum(resolved)"
        " FROM ward.route_flow GROUP BY 1, 2",
        "SELECT c.route_id, grain, sum(arrived), sum(sent), sum(resolved)"
        " FROM ward.flow f JOIN ward.cause c ON c.id = f.cause_id GROUP BY 1, 2",
    ),
    "flows": (
        "SELECT sum(arrived), sum(sent), sum(returned),"
        " sum(arrived + reopened - resolved - discarded)"
        " FROM ward.flow GROUP BY grain, cause_id = 0",
        "SELECT count(*), (SELECT count(sent_at) FROM ward.attempt),"
        " (SELECT count(*) FROM ward.attempt WHERE state = 'returned'),"
        " count(*) FILTER (WHERE state < 'resolved') FROM ward.entry",
    ),
    "sources": (
        "SELECT id, admitted FROM ward.source WHERE admitted <> 0",
        "SELECT source_id, count(*) FROM ward.failure GROUP BY 1",
    ),
    "batches": (
        "SELECT id, sent, returned, resolved FROM ward.batch WHERE sent <> 0",
        "SELECT batch_id, count(*), count(*) FILTER (WHERE state = 'returned'),"
        " count(*) FILTER (WHERE state = 'succeeded')"
        " FROM ward.attempt WHERE sent_at IS NOT NULL AND NOT retried GROUP BY 1",
    ),
    "ended batches": (
        "SELECT id, sent + parked + released FROM ward.batch WHERE kind = 'replay'",
        "SELECT id, entries FROM ward.batch WHERE kind = 'replay'",
    ),
    "failures": (
        "SELECT id, failures FROM ward.entry",
        "SELECT entry_id, count(*) FROM ward.failure GROUP BY 1",
    ),
    "replays": (
        "SELECT id, replays FROM ward.entry WHERE replays <> 0",
        "SELECT entry_id, count(*) FROM ward.attempt"
        " WHERE sent_at IS NOT NULL AND NOT forgiven GROUP BY 1",
    ),
}


def miscounted(evidence: Evidence) -> Iterator[str]:
    for name, (kept, true) in COUNTS.items():
        for row in evidence.rows(f"({kept}) EXCEPT ({true})"):
            yield f"{name}: {row} is kept, and is not true"
        for row in evidence.rows(f"({true}) EXCEPT ({kept})"):
            yield f"{name}: {row} is true, and is not kept"


# An entry that closed as it was read under other rules is in no sum: it shows as not read.
SUMMED = """
SELECT e.id, e.amount FROM ward.entry e
JOIN ward.cause c ON c.id = e.cause_id JOIN ward.route r ON r.id = c.route_id
WHERE e.reading > 0 AND e.dropped = 0
  AND (e.state < 'resolved' OR e.reading::text = r.settings ->> 'reading')
"""


def missummed(evidence: Evidence) -> Iterator[str]:
    """The kept sums add up the entries' amounts, so each must be that of its order or edit."""
    orders, edits = orders_of_entries(evidence), edits_by_audit(evidence).now
    for entry, kept in evidence.rows(SUMMED):
        if entry in orders:
            true = edits[entry][-1].amount if edits[entry] else orders[entry].amount
            if kept != true:
                yield f"entry {entry} is summed as {kept}, and its amount is {true}"


def misgrouped(evidence: Evidence) -> Iterator[str]:
    orders = orders_of_entries(evidence)
    for entry, cause, joined_to, route in evidence.rows(
        "SELECT e.id, c.id, c.joined_to, r.name FROM ward.entry e"
        " LEFT JOIN ward.cause c ON c.id = e.cause_id LEFT JOIN ward.route r ON r.id = c.route_id"
    ):
        if cause is None or joined_to:
            yield f"entry {entry} is in cause {cause}, which is gone"
        elif entry in orders and route.partition("/")[0] != orders[entry].place.topic:
            yield f"entry {entry} failed in {orders[entry].place.topic}, and is on route {route}"


CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        lost,
        duplicated,
        altered,
        misdirected,
        reordered,
        misedited,
        mistimed,
        unapproved,
        trespassed,
        unaudited,
        miscounted,
        missummed,
        misgrouped,
    )
}
