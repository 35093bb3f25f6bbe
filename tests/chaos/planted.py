"""Faults that the checker must catch. One in a table is planted in a transaction that is rolled
back, and one in a topic in a copy of what was read or, once all is read, in the topic itself."""

from collections.abc import Callable
from dataclasses import replace

from confluent_kafka import Producer

from chaos import shop
from chaos.checker import Check, batches_of_attempts
from chaos.evidence import (
    Evidence,
    Replay,
    messages,
    place_of,
    read_forbidden,
    read_origins,
    recorded_sends,
)
from support.records import Record

Fault = Callable[[Evidence], Evidence]


def tampered(evidence: Evidence, statement: str) -> Evidence:
    assert evidence.database.execute(statement).rowcount > 0, f"nothing for: {statement}"
    return evidence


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
    batches = batches_of_attempts(evidence)
    replays, earlier = list(evidence.replays), {}
    for i, replay in enumerate(replays):
        stream = batches[replay.entry, replay.attempt], evidence.orders[replay.number].key
        if (j := earlier.setdefault(stream, i)) != i:
            replays[i] = replays[j]._replace(place=replay.place)
            replays[j] = replay._replace(place=evidence.replays[j].place)
            break
    return replace(evidence, replays=replays)


def a_batch_approved_by_its_requester(evidence: Evidence) -> Evidence:
    # Switches off the trigger that keeps the audit append-only.
    evidence.database.execute("SET LOCAL session_replication_role = replica")
    return tampered(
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


FAULTS: dict[str, list[Fault]] = {
    "lost": [a_dead_letter_not_stored, a_send_that_never_arrived],
    "duplicated": [a_dead_letter_stored_twice, a_replay_delivered_twice],
    "altered": [a_stored_value_changed, a_replay_with_other_bytes],
    "reordered": [two_replays_swapped],
    "unapproved": [a_batch_approved_by_its_requester, a_send_of_no_batch],
    "unaudited": [a_state_changed_by_hand, an_owner_changed_by_hand],
    "miscounted": [a_tally_off_by_one],
}


def is_caught(fault: Fault, check: Check, evidence: Evidence, found_before: list[str]) -> bool:
    with evidence.database.transaction(force_rollback=True):
        return bool(set(check(fault(evidence))) - set(found_before))
