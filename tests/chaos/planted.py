"""Faults that the checker must catch. One in a table is planted in a transaction that is rolled
back, and one in a topic in a copy of what was read or, once all is read, in the topic itself."""

from collections.abc import Callable
from dataclasses import replace

from confluent_kafka import Producer

from chaos import shop
from chaos.checker import SUMMED, Check, batches_of_attempts, teams_of_entries
from chaos.evidence import (
    Evidence,
    Replay,
    messages,
    place_of,
    read_forbidden,
    read_origins,
    recorded_sends,
)
from chaos.orders import LARGEST_AMOUNT
from chaos.teams import TEAMS
from support.records import Record

Fault = Callable[[Evidence], Evidence]


def tampered(evidence: Evidence, statement: str) -> Evidence:
    assert evidence.database.execute(statement).rowcount > 0, f"nothing for: {statement}"
    return evidence


def forged(evidence: Evidence, statement: str) -> Evidence:
    # Switches off the trigger that keeps the audit append-only.
    evidence.database.execute("SET LOCAL session_replication_role = replica")
    return tampered(evidence, statement)


def with_replay(evidence: Evidence, replay: Replay, **changes: object) -> Evidence:
    replays = [r._replace(**changes) if r is replay else r for r in evidence.replays]
    return replace(evidence, replays=replays)


def as_sent(evidence: Evidence, replay: Replay) -> Record:
    place = replay.place
    (sent,) = (message for message in messages(*evidence.origins) if place_of(message) == place)
    return Record(sent.value(), sent.key(), sent.headers(), place.topic, place.partition)


def produced(evidence: Evidence, record: Record, address: str | None = None) -> Evidence:
    """Writes the record to its topic, by default on ward's cluster, and reads the topics again."""
    producer = Producer({"bootstrap.servers": address or evidence.origins[0], "log_level": 0})
    shop.produce(producer, record.topic, record)
    assert producer.flush(60) == 0
    known = {replay.place for replay in evidence.replays}
    _, replays = read_origins(evidence.origins)
    replays = sorted([*evidence.replays, *(r for r in replays if r.place not in known)])
    return replace(evidence, replays=replays, misdirected=read_forbidden(evidence.forbidden))


def a_dead_letter_not_stored(evidence: Evidence) -> Evidence:
    return tampered(
        evidence, "DELETE FROM ward.failure WHERE entry_id = (SELECT min(id) FROM ward.entry)"
    )


def a_send_that_never_arrived(evidence: Evidence) -> Evidence:
    recorded = recorded_sends(evidence.database)
    gone = next(r for r in evidence.replays if (r.entry, r.attempt) in recorded)
    return replace(evidence, replays=[r for r in evidence.replays if r is not gone])


def a_dead_letter_stored_twice(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "INSERT INTO ward.failure"
        " (entry_id, n, cause_id, failed_at, admitted_at, source_id, lane, position, dialect)"
        " SELECT entry_id, 99, cause_id, failed_at, admitted_at, source_id, lane, position, dialect"
        " FROM ward.failure LIMIT 1",
    )


def a_replay_delivered_twice(evidence: Evidence) -> Evidence:
    last = evidence.replays[-1]
    again = last._replace(place=last.place._replace(offset=last.place.offset + 1))
    return replace(evidence, replays=[*evidence.replays, again])


def a_stored_value_changed(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.failure SET value = value || 'x'::bytea"
        " WHERE entry_id = (SELECT min(entry_id) FROM ward.failure WHERE value IS NOT NULL)",
    )


def a_replay_with_other_bytes(evidence: Evidence) -> Evidence:
    first, *rest = evidence.replays
    return replace(evidence, replays=[first._replace(content=b"other"), *rest])


def two_replays_swapped(evidence: Evidence) -> Evidence:
    """The first tries of two entries with one batch, partition and key."""
    batches = batches_of_attempts(evidence)
    replays, earlier, first_tries = list(evidence.replays), {}, {}
    for i, replay in enumerate(replays):
        batch = batches[replay.entry, replay.attempt]
        if first_tries.setdefault((batch, replay.entry), i) != i:
            continue
        stream = batch, replay.place[:2], evidence.orders[replay.number].key
        if (j := earlier.setdefault(stream, i)) != i:
            replays[i] = replays[j]._replace(place=replay.place)
            replays[j] = replay._replace(place=evidence.replays[j].place)
            break
    return replace(evidence, replays=replays)


def a_batch_approved_by_its_requester(evidence: Evidence) -> Evidence:
    return forged(
        evidence,
        "UPDATE ward.audit a SET login = b.requester FROM ward.batch b"
        " WHERE a.batch_id = b.id AND a.action = 'approve'"
        " AND b.id = (SELECT min(id) FROM ward.batch WHERE sent > 0 AND approver IS NOT NULL)",
    )


def a_send_of_no_batch(evidence: Evidence) -> Evidence:
    return replace(evidence, replays=[*evidence.replays, evidence.replays[-1]._replace(attempt=99)])


def a_state_changed_by_hand(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.entry SET state = 'discarded'"
        " WHERE id = (SELECT min(id) FROM ward.entry WHERE state = 'resolved')",
    )


def an_owner_changed_by_hand(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.entry SET owner = 'night' WHERE id = (SELECT min(id) FROM ward.entry)",
    )


def a_tally_off_by_one(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.tally SET entries = entries + 1"
        " WHERE ctid = (SELECT min(ctid) FROM ward.tally)",
    )


def an_edited_entry_sent_without_its_edit(evidence: Evidence) -> Evidence:
    edited = next(r for r in evidence.replays if (r.amount or 0) > LARGEST_AMOUNT)
    return with_replay(evidence, edited, amount=evidence.orders[edited.number].amount)


def an_edit_sent_though_it_was_undone(evidence: Evidence) -> Evidence:
    """The last edit before a batch that sent one becomes an undo."""
    edited = next(r for r in evidence.replays if (r.amount or 0) > LARGEST_AMOUNT)
    (why,) = (why for why, edit in evidence.edits.items() if edit.amount == edited.amount)
    return forged(
        evidence,
        f"""UPDATE ward.audit SET action = 'undo', detail = '{{"action": "edit"}}'
            WHERE why = '{why}'""",
    )


def a_timed_replay(evidence: Evidence) -> tuple[Replay, str]:
    """One of a batch whose window closes, and that batch's why."""
    batches = batches_of_attempts(evidence)
    whys = dict(evidence.rows("SELECT id, why FROM ward.batch"))
    sent = ((replay, whys[batches[replay.entry, replay.attempt]]) for replay in evidence.replays)
    closing = {why for why, window in evidence.windows.items() if window.closes}
    return next((replay, why) for replay, why in sent if why in closing)


def a_replay_before_its_time(evidence: Evidence) -> Evidence:
    replay, why = a_timed_replay(evidence)
    return with_replay(evidence, replay, time=evidence.windows[why].opens - 0.1)


def a_replay_long_after_its_window(evidence: Evidence) -> Evidence:
    replay, why = a_timed_replay(evidence)
    held_up = max((end - start for start, end in evidence.hold_ups(replay)), default=0)
    return with_replay(evidence, replay, time=evidence.windows[why].closes + held_up + 120)


def a_chunk_begun_just_after_its_window(evidence: Evidence) -> Evidence:
    _, why = a_timed_replay(evidence)
    return tampered(
        evidence,
        f"UPDATE ward.chunk SET at = to_timestamp({evidence.windows[why].closes + 0.1})"
        f" WHERE batch_id = (SELECT id FROM ward.batch WHERE why = '{why}')",
    )


def an_edit_approved_by_its_editor(evidence: Evidence) -> Evidence:
    return forged(
        evidence,
        "UPDATE ward.audit edit SET login = a.login FROM ward.audit a"
        " JOIN ward.batch b ON b.id = a.batch_id"
        " JOIN ward.audit_entry t ON t.audit_id = b.request_id"
        " JOIN ward.audit_entry edited ON edited.ids && t.ids"
        " WHERE a.action = 'approve' AND b.editors <> '{}' AND b.sent > 0"
        " AND edit.action = 'edit' AND edit.id = edited.audit_id",
    )


def a_batch_that_one_of_its_teams_never_approved(evidence: Evidence) -> Evidence:
    return forged(
        evidence,
        f"UPDATE ward.audit SET login = '{TEAMS[0].approver}' WHERE action IN ('agree', 'approve')",
    )


def by_an_outsider(evidence: Evidence, action: str, change: str) -> Evidence:
    """In `change`, {} stands for an operator of another team than the record's first entry."""
    teams = teams_of_entries(evidence)
    records = evidence.rows(
        "SELECT a.id, t.ids[1] FROM ward.audit a JOIN ward.audit_entry t ON t.audit_id = a.id"
        f" WHERE a.action IN ({action})"
    )
    audit, team = next((audit, teams[entry]) for audit, entry in records if teams.get(entry))
    outsider = next(other.operator for other in TEAMS if other != team)
    return forged(evidence, f"UPDATE ward.audit SET {change.format(outsider)} WHERE id = {audit}")


def an_edit_by_an_outsider(evidence: Evidence) -> Evidence:
    return by_an_outsider(evidence, "'edit'", "login = '{}'")


def a_replay_by_an_outsider(evidence: Evidence) -> Evidence:
    return by_an_outsider(evidence, "'replay'", "login = '{}'")


def an_outsider_made_owner(evidence: Evidence) -> Evidence:
    return by_an_outsider(
        evidence, "'assign', 'take'", "detail = jsonb_build_object('owner', '{}')"
    )


def a_sum_off_by_a_cent(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.stake SET amount = amount + 0.01"
        " WHERE ctid = (SELECT min(ctid) FROM ward.stake)",
    )


def an_entry_summed_with_another_amount(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.entry SET amount = amount + 1 WHERE id ="
        f" (SELECT min(id) FROM ({SUMMED}) summed WHERE amount > 0)",
    )


def an_entry_left_in_a_merged_cause(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.cause c SET joined_to = (SELECT min(id) FROM ward.cause WHERE id <> c.id)"
        " WHERE id = (SELECT min(cause_id) FROM ward.entry)",
    )


def an_entry_regrouped_to_another_route(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.entry e SET cause_id = (SELECT min(o.id) FROM ward.cause o, ward.cause c"
        "  WHERE c.id = e.cause_id AND o.route_id <> c.route_id AND o.joined_to IS NULL)"
        " WHERE id = (SELECT min(id) FROM ward.entry)",
    )


FAULTS: dict[str, list[Fault]] = {
    "lost": [a_dead_letter_not_stored, a_send_that_never_arrived],
    "duplicated": [a_dead_letter_stored_twice, a_replay_delivered_twice],
    "altered": [a_stored_value_changed, a_replay_with_other_bytes],
    "reordered": [two_replays_swapped],
    "misedited": [an_edited_entry_sent_without_its_edit, an_edit_sent_though_it_was_undone],
    "mistimed": [
        a_replay_before_its_time,
        a_replay_long_after_its_window,
        a_chunk_begun_just_after_its_window,
    ],
    "unapproved": [
        a_batch_approved_by_its_requester,
        a_send_of_no_batch,
        an_edit_approved_by_its_editor,
        a_batch_that_one_of_its_teams_never_approved,
    ],
    "trespassed": [an_edit_by_an_outsider, a_replay_by_an_outsider, an_outsider_made_owner],
    "unaudited": [a_state_changed_by_hand, an_owner_changed_by_hand],
    "miscounted": [a_tally_off_by_one, a_sum_off_by_a_cent],
    "missummed": [an_entry_summed_with_another_amount],
    "misgrouped": [an_entry_left_in_a_merged_cause, an_entry_regrouped_to_another_route],
}


def is_caught(fault: Fault, check: Check, evidence: Evidence, found_before: list[str]) -> bool:
    with evidence.database.transaction(force_rollback=True):
        return bool(set(check(fault(evidence))) - set(found_before))
