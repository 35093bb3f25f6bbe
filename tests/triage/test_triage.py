"""assign, note, hold, discard, resolve, reopen, classify and undo."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.records import INVALID, NETWORK


@pytest.fixture
def backlog(hospital, kafka):
    """Entries 1 to 12 of one cause, and 13 to 15 of another."""
    kafka.dead_letters(12, NETWORK)
    kafka.dead_letters(3, INVALID)
    hospital.drain()
    return hospital


def column(hospital, name, *ids):
    rows = hospital.sql("SELECT * FROM ward.entries WHERE id = ANY (%s) ORDER BY id", [list(ids)])
    return [row[name] for row in rows]


def cause_of(hospital, entry):
    return f"cause:{column(hospital, 'cause_id', entry)[0]}"


def act(hospital, *words, login="operator", **options):
    return hospital.ward(*words, "--yes", login=login, **options)


def last_audit(hospital):
    return hospital.sql("SELECT * FROM ward.audits WHERE NOT automatic ORDER BY id DESC")[0]


def test_each_move_is_audited_and_applies_only_to_its_states(backlog):
    act(backlog, "hold", "id:1,2", "--why", "waits for a fix")
    act(backlog, "discard", "id:2,3", "--why", "test orders")
    act(backlog, "resolve", 4, "--why", "refunded by hand")
    assert column(backlog, "state", 1, 2, 3, 4) == ["held", "discarded", "discarded", "resolved"]
    assert column(backlog, "evidence", 4) == ["manual"]

    refusal = act(backlog, "hold", 4, "--why", "too late", status=1)
    assert "1 entry is resolved" in refusal.stderr
    act(backlog, "reopen", "id:1,3,4", "--why", "look again")
    assert column(backlog, "state", 1, 2, 3, 4) == ["open", "discarded", "open", "open"]
    record = last_audit(backlog)
    assert [record[name] for name in ("actor", "action", "entries", "why")] == [
        "operator",
        "reopen",
        3,
        "look again",
    ]


def test_a_change_needs_a_filter_a_why_and_consent(backlog):
    backlog.ward("hold", "--why", "x", "--yes", status=2)
    backlog.ward("hold", 1, "--yes", status=2)
    assert "--yes" in backlog.ward("hold", 1, "--why", "x", status=None).stderr
    assert "--why" in act(backlog, "hold", 1, "--why", " ", status=2).stderr
    assert "4096" in act(backlog, "note", 1, "--text", "x" * 4097, status=1).stderr
    assert "no entry matches" in act(backlog, "hold", "key:nothing", "--why", "x", status=1).stderr
    assert column(backlog, "version", 1) == [0]


def test_an_entry_that_changed_since_it_was_seen_is_left_alone(backlog):
    act(backlog, "assign", 1, "--owner", "me", login="operator2")
    (change,) = backlog.sql(
        "SELECT * FROM ward.discard('{1,2}', '{0,0}', 'junk')", login="operator"
    )
    assert (change["changed"], change["stale"]) == (1, 1)
    assert column(backlog, "state", 1, 2) == ["open", "discarded"]


def test_a_cause_s_owner_gets_its_future_entries_and_a_takeover_is_explicit(backlog, kafka):
    cause = cause_of(backlog, 13)
    act(backlog, "assign", cause, "--owner", "me")
    act(backlog, "note", cause, "--text", "asked finance")
    kafka.dead_letters(1, INVALID)
    backlog.drain()
    assert column(backlog, "owner", 12, 13, 16) == [None, "operator", "operator"]

    refusal = act(backlog, "assign", cause, "--owner", "me", login="operator2", status=1)
    assert "belongs to operator" in refusal.stderr
    assert "asked finance" in refusal.stderr
    act(backlog, "assign", 13, "--owner", "me", login="operator2", status=1)
    act(backlog, "assign", cause, "--owner", "me", "--take", login="operator2")
    assert column(backlog, "owner", 13, 16) == ["operator2", "operator2"]
    record = last_audit(backlog)
    assert (record["action"], record["detail"]["from"]) == ("take", ["operator"])
    assert "not an operator" in act(backlog, "assign", 1, "--owner", "viewer", status=1).stderr


def test_undo_puts_back_what_nothing_has_changed_since(backlog):
    act(backlog, "hold", 1, "--why", "later", "--wake", "2h")
    wake_at = column(backlog, "wake_at", 1)
    act(backlog, "discard", "id:1,2,3", "--why", "a slip")
    act(backlog, "reopen", 3, "--why", "mine", login="operator2")
    act(backlog, "hold", 3, "--why", "mine", login="operator2")
    act(backlog, "undo")
    assert column(backlog, "state", 1, 2, 3) == ["held", "open", "held"]
    assert column(backlog, "wake_at", 1) == wake_at
    assert (last_audit(backlog)["action"], last_audit(backlog)["entries"]) == ("undo", 2)
    assert "nothing to undo" in act(backlog, "undo", status=1).stderr

    act(backlog, "assign", 13, "--owner", "operator2")
    act(backlog, "assign", cause_of(backlog, 13), "--owner", "me", "--take")
    act(backlog, "undo")
    assert column(backlog, "owner", 13, 14) == ["operator2", None]
    assert backlog.value("SELECT count(owner) FROM ward.causes") == 0


def test_undo_does_not_reach_past_a_discard_that_became_a_batch(backlog):
    act(backlog, "hold", 13, "--why", "later")
    act(backlog, "discard", cause_of(backlog, 1), "--why", "test orders")
    assert "reopen batch:ID" in act(backlog, "undo", status=1).stderr
    act(backlog, "batch", "approve", 1, login="approver")
    act(backlog, "reopen", "batch:1", "--why", "real orders")
    assert column(backlog, "state", 1, 12, 13) == ["open", "open", "held"]


def test_an_unknown_owner_is_refused_before_any_question(backlog):
    refused = backlog.ward("assign", 1, "--owner", "viewer", login="operator", status=1)
    assert "viewer is not an operator" in refused.stderr
    assert "Assign 1 entry" not in refused.stderr


def test_a_held_entry_wakes_at_its_time(backlog):
    act(backlog, "hold", 1, "--why", "deploy", "--wake", "2h")
    act(backlog, "hold", 2, "--why", "no date")
    for offset, states in [("119 min", ["held", "held"]), ("121 min", ["open", "held"])]:
        backlog.sql("UPDATE ward.hospital SET clock_offset = %s::interval", [offset])
        backlog.drain()
        assert column(backlog, "state", 1, 2) == states


def test_splitting_a_large_discard_does_not_evade_approval(backlog):
    act(backlog, "discard", "id:1,2,3,4,5,6", "--why", "junk")
    (change,) = backlog.json(
        "resolve", "id:7,8,9,10,11", "--why", "done", "--yes", login="operator"
    )
    assert column(backlog, "state", 6, 7) == ["discarded", "queued"]
    act(backlog, "batch", "approve", change["batch"], login="approver")
    assert column(backlog, "state", 7, 11, 12) == ["resolved", "resolved", "open"]


def test_closings_at_the_same_moment_share_one_threshold(backlog):
    def discard(first):
        ids = list(range(first, first + 5))
        query = "SELECT ward.discard(%s::bigint[], NULL, 'junk')"
        backlog.connect("operator").execute(query, [ids])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(discard, [1, 6, 11]))
    assert sorted(column(backlog, "state", *range(1, 16))) == ["discarded"] * 10 + ["queued"] * 5

    connection = backlog.connect("operator2")
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    with pytest.raises(psycopg.Error, match="READ COMMITTED"):
        connection.execute("SELECT ward.discard('{1}', NULL, 'junk')")


@pytest.mark.parametrize(
    "keys",
    [b"ORD-2\nORD-404\nORD-13", b'\xef\xbb\xbfORD-2 \r\n\r\n"ORD-404"\r\nORD-13\r\nORD-2\r\n'],
)
def test_resolving_by_a_file_of_keys_lists_those_that_match_nothing(backlog, keys):
    result = act(backlog, "resolve", "--keys-from", backlog.file("keys", keys), "--why", "paid")
    assert "1 key matches no waiting entry" in result.stderr
    assert "ORD-404" in result.stderr
    assert sorted(row["key"] for row in backlog.json("list", "state:resolved")) == [
        "ORD-13",
        "ORD-2",
    ]


def test_a_file_of_keys_in_latin1_is_refused_by_name(backlog):
    keys = backlog.file("keys", "ORD-é\n".encode("latin-1"))
    assert "UTF-8" in act(backlog, "resolve", "--keys-from", keys, "--why", "x", status=1).stderr


def test_a_corrected_reason_outlasts_new_rules(backlog):
    act(backlog, "classify", cause_of(backlog, 1), "--reason", "outage")
    backlog.rules("[reason all]\nexception = *\nreason = auth\n")
    reasons = {cause["backlog"]: cause["reason"] for cause in backlog.json("causes")}
    assert reasons == {12: "outage", 3: "auth"}
