"""Who may let a batch go. Refusals are tried in plain SQL, where they are enforced."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.batches import ask, quick_rules, skip_time, states, status, steer
from support.waiting import wait_for


def refused(hospital, call, batch, login, match):
    with pytest.raises(psycopg.Error, match=match):
        hospital.sql(f"SELECT ward.{call}", [batch["id"]], login=login)


def admit(hospital, kafka, count):
    kafka.dead_letters(count)
    hospital.drain()
    return [row["id"] for row in hospital.sql("SELECT id FROM ward.entries ORDER BY id")]


def request(hospital, ids, login="operator", more=""):
    query = f"SELECT batch AS id FROM ward.replay(%s::bigint[], NULL, 'mended'{more})"
    return status(hospital, hospital.sql(query, [ids], login=login)[0])


def test_only_a_second_approver_approves_and_only_a_checked_plan(hospital, kafka):
    admit(hospital, kafka, 11)
    batch = ask(hospital, login="admin")
    refused(hospital, "approve_batch(%s)", batch, "approver", "is checking")
    hospital.drain()
    refused(hospital, "approve_batch(%s)", batch, "admin", "asked for batch")
    refused(hospital, "approve_batch(%s, 'down', true)", batch, "admin", "do not allow emergency")
    for login in ("operator", "viewer", "worker", "reporter"):
        refused(hospital, "approve_batch(%s)", batch, login, "lacks the role")
    assert "cannot approve" in steer(hospital, "approve", batch, login="admin", status=1)
    hospital.drain()
    assert kafka.replays("orders") == []

    steer(hospital, "approve", batch)
    hospital.drain()
    assert len(kafka.replays("orders")) == 10
    refused(hospital, "pass_canary(%s, 'fine')", batch, "admin", "asked for batch")


def test_splitting_does_not_evade_the_threshold(hospital, kafka):
    ids = admit(hospital, kafka, 25)
    assert request(hospital, ids[:6])["approval_for"] is None
    assert request(hospital, ids[6:12])["approval_for"] == "more than 10 entries within 1h 0m"
    assert request(hospital, ids[12:18], "operator2")["approval_for"] is None
    skip_time(hospital, minutes=61)
    assert request(hospital, ids[18:24])["approval_for"] is None
    other = request(hospital, ids[24:], more=", other_target => 'elsewhere'")
    assert other["approval_for"] == "another target"


def test_overlapping_requests_share_no_entry(hospital, kafka):
    ids = admit(hospital, kafka, 6)
    first = hospital.connect("operator2")
    first.execute("BEGIN")
    first.execute("SELECT ward.replay(%s::bigint[], NULL, 'mine')", [ids[:4]])
    with ThreadPoolExecutor() as pool:
        args = ("replay", "state:open", "--why", "mine too", "--yes")
        second = pool.submit(hospital.ward, *args, login="operator")
        wait_for(
            lambda: hospital.value(
                "SELECT count(*) FROM pg_locks WHERE %s = ANY (pg_blocking_pids(pid))",
                [first.info.backend_pid],
            )
        )
        first.execute("COMMIT")
        told = second.result().stderr
    assert "2 entries queued" in told and "4 were changed by someone else" in told
    members = hospital.sql("SELECT entry_id FROM ward.batch_entries ORDER BY 1")
    assert [row["entry_id"] for row in members] == ids


def test_rejection_and_expiry_give_entries_back_as_they_were(hospital, kafka):
    ids = admit(hospital, kafka, 11)
    hospital.ward("hold", ids[0], "--why", "ticket 7", "--yes")
    batch = request(hospital, ids)
    refused(hospital, "reject_batch(%s, ' ')", batch, "approver", "why is empty")
    steer(hospital, "reject", batch, "--why", "not mended yet")
    assert states(hospital) == {"open": 10, "held": 1}
    assert status(hospital, batch)["state_why"] == "rejected by approver: not mended yet"

    batch = request(hospital, ids)
    hospital.drain()
    skip_time(hospital, hours=13)
    refused(hospital, "approve_batch(%s)", batch, "approver", "has expired")
    hospital.drain()
    assert (status(hospital, batch)["state"], states(hospital)) == (
        "expired",
        {"open": 10, "held": 1},
    )


def test_an_edit_needs_approval_by_someone_else_who_sees_the_diff(hospital, kafka):
    (entry,) = admit(hospital, kafka, 1)
    quick_rules(hospital)
    value = '{"id":1,"amount":20.10,"currency":"EUR"}'
    edit = ("edit", entry, "--file", hospital.file("new.json", value), "--why", "typo", "--yes")
    hospital.ward(*edit, login="approver")
    batch = ask(hospital)
    hospital.drain()
    refused(hospital, "approve_batch(%s)", batch, "approver", "edited an entry")
    shown = steer(hospital, "approve", batch, login="admin")
    assert '-  "amount": 19.99,' in shown and '+  "amount": 20.10,' in shown
    assert "19.99" not in hospital.ward("batch", "show", batch["id"], login="viewer").stdout
    hospital.drain()
    assert [record.value.decode() for record in kafka.replays("orders")] == [value]


def test_an_emergency_forces_a_canary_and_stays_flagged(hospital, kafka):
    admit(hospital, kafka, 12)
    quick_rules(hospital, threshold=10, emergency="yes")
    batch = ask(hospital, "--canary", 0)
    hospital.drain()
    refused(hospital, "approve_batch(%s, 'down', true)", batch, "operator2", "not your own")
    steer(hospital, "approve", batch, "--emergency", "--why", "no one answers", login="operator")
    hospital.drain()
    assert states(hospital) == {"sent": 10, "queued": 2}
    assert "not countersigned" in hospital.ward("batch", "show", batch["id"]).stdout
    assert "approved their own batch 1 in an emergency" in hospital.ward("show", 1).stdout
    refused(hospital, "countersign_batch(%s)", batch, "operator", "asked for batch")
    steer(hospital, "countersign", batch)
    assert status(hospital, batch)["countersigner"] == "approver"


def test_a_large_resolve_is_a_batch_and_a_private_hospital_approves_its_own(hospital, kafka):
    admit(hospital, kafka, 11)
    hospital.ward("resolve", "state:open", "--why", "done by hand", "--yes")
    (batch,) = hospital.json("batch", "list")
    assert (batch["kind"], batch["state"], states(hospital)) == (
        "resolve",
        "pending",
        {"queued": 11},
    )
    refused(hospital, "approve_batch(%s)", batch, "admin", "asked for batch")

    hospital.sql("UPDATE ward.hospital SET is_private = true")
    steer(hospital, "approve", batch, login="admin")
    assert hospital.value("SELECT count(*) FROM ward.entries WHERE evidence = 'manual'") == 11
    actions = hospital.sql("SELECT action FROM ward.audits WHERE batch_id IS NOT NULL ORDER BY id")
    assert [row["action"] for row in actions] == ["ask-resolve", "self-approve", "resolve"]
    assert "approved their own batch 1\n" in hospital.ward("show", 1).stdout
