"""What a person gives to a policy counts as their replay, and a batch's closing can be undone."""

import pytest

from support import seed
from support.batches import states
from support.clock import advance

RULES = "[policy quick]\nreason = network\nkind = schedule\ndelay = 1s\n"


def backlog(hospital, count, reason="network", rules=RULES):
    hospital.rules(rules)
    cause = seed.cause(hospital, "orders/billing", "failed", reason)
    ids = seed.entries(hospital, cause, [60] * count)
    hospital.sql("UPDATE ward.entry SET size = 1; UPDATE ward.cause SET corrected = true")
    return ids


def act(hospital, *words, login="operator", **options):
    result = hospital.ward(*words, "--yes", login=login, **options)
    return result.stdout + result.stderr


def call(hospital, query, *values, login="operator"):
    return hospital.sql(f"SELECT * FROM ward.{query}", values, login)[0]


def taken_by_policy(hospital):
    advance(hospital, "1 minute")
    while hospital.value("SELECT ward.policy_step()", login="worker"):
        pass
    return hospital.value(
        "SELECT count(*) FROM ward.entries e JOIN ward.batches b"
        " ON b.id = e.batch_id WHERE b.policy IS NOT NULL AND e.state = 'queued'"
    )


def pending(hospital):
    return hospital.value(
        "SELECT id FROM ward.batches"
        " WHERE (kind, state, requester) = ('retry', 'pending', 'operator')"
    )


def by_classify(hospital):
    backlog(hospital, 12, "unknown")
    return act(hospital, "classify", "cause:1", "--reason", "network")


def by_reopen(hospital):
    seed.act(hospital, "hold", backlog(hospital, 12), "later")
    return act(hospital, "reopen", "cause:1", "--why", "mended")


def by_undo(hospital):
    seed.act(hospital, "hold", backlog(hospital, 12), "later")
    return act(hospital, "undo")


def by_switch(hospital):
    backlog(hospital, 12)
    assert taken_by_policy(hospital) == 12
    call(hospital, "set_automatic(false)")
    return act(hospital, "automatic", "on")


def by_waking(hospital):
    ids = backlog(hospital, 12)
    call(hospital, "hold(%s::bigint[], NULL, 'later', ward.clock())", ids)
    assert call(hospital, "wake()", login="worker") == {"wake": 12}


@pytest.mark.parametrize("give", [by_classify, by_reopen, by_undo, by_switch, by_waking])
def test_more_than_the_threshold_waits_for_a_second_login(hospital, give):
    hospital.add_login("operator", "approver")
    said = give(hospital)
    batch = pending(hospital)
    if said is not None:
        assert f"batch {batch} needs approval" in said
    assert taken_by_policy(hospital) == 0
    with pytest.raises(Exception, match="so cannot approve it"):
        call(hospital, "approve_batch(%s)", batch)
    call(hospital, "approve_batch(%s)", batch, login="approver")
    assert taken_by_policy(hospital) == 12


def test_small_steps_and_replays_share_one_threshold(hospital):
    ids = backlog(hospital, 14)
    seed.act(hospital, "hold", ids, "later")
    assert seed.act(hospital, "reopen", ids[:4], "some")["batch"] is None
    call(hospital, "replay(%s::bigint[], NULL, 'some')", ids[4:8])
    assert seed.act(hospital, "reopen", ids[8:11], "more")["batch"] == pending(hospital)
    last = call(hospital, "replay(%s::bigint[], NULL, 'more')", ids[11:])["batch"]
    needs = hospital.value("SELECT approval_for FROM ward.batches WHERE id = %s", [last])
    assert needs == "more than 10 entries within 1h 0m"

    shown = hospital.ward("batch", "show", pending(hospital)).stdout
    assert "3 entries will be replayed by policy quick" in shown
    call(hospital, "cancel_batch(%s)", pending(hospital))
    assert taken_by_policy(hospital) == 4
    assert [e["id"] for e in hospital.json("list", "is:withheld")] == ids[8:11]


def test_a_policy_leaves_alone_what_an_approver_rejected(hospital):
    ids = backlog(hospital, 12)
    batch = call(hospital, "replay(%s::bigint[], NULL, 'all')", ids)["batch"]
    call(hospital, "reject_batch(%s, 'not now')", batch, login="approver")
    assert taken_by_policy(hospital) == 0
    assert "withheld from policies" in hospital.ward("show", 1).stdout

    hospital.rules(RULES + "max_attempts = 2")
    call(hospital, "set_automatic(false)")
    call(hospital, "set_automatic(true)")
    seed.act(hospital, "hold", ids[:1], "one")
    asked = seed.act(hospital, "reopen", ids[:1], "one")
    assert asked["batch"] == pending(hospital)
    assert taken_by_policy(hospital) == 0


def test_entries_cannot_be_hidden_in_a_batch_while_their_reason_changes(hospital):
    ids = backlog(hospital, 12, "unknown")
    batch = call(hospital, "replay(%s::bigint[], NULL, 'all')", ids)["batch"]
    call(hospital, "classify(1, 'network')")
    call(hospital, "cancel_batch(%s)", batch)
    assert (taken_by_policy(hospital), states(hospital)) == (0, {"open": 12})


@pytest.mark.parametrize(("verb", "login"), [("discard", "operator"), ("resolve", "approver")])
def test_undo_gives_a_batch_s_entries_their_earlier_states(hospital, verb, login):
    ids = backlog(hospital, 13, rules="")
    seed.act(hospital, "hold", ids[:2], "later")
    batch = seed.act(hospital, verb, ids, "test orders")["batch"]
    call(hospital, "approve_batch(%s)", batch, login="approver")
    seed.act(hospital, "reopen", ids[1:2], "real", login="operator2")
    act(hospital, "undo", login=login)
    assert states(hospital) == {"held": 1, "open": 12}
    assert "nothing to undo" in act(hospital, "undo", login=login, status=1)
