"""One person cannot overrule an approver, and a plan promises no more than is known."""

import pytest

from support import seed
from support.batches import ask, checks, quick_rules, status, steer
from support.console import open_view
from support.records import NETWORK, OUTAGE, TIMEOUT

POLICY = "[policy quick]\nkind = schedule\ndelay = 1h\n"
QUOTE = "1 entry of batch 1, rejected by approver: no, refunded"
NEEDS = "it overrules the rejection of batch 1"


def act(hospital, *words):
    result = hospital.ward(*words, "--why", "mended", "--yes", login="operator")
    return result.stdout + result.stderr


def reject_all(hospital, verb, rules=""):
    hospital.env = {}
    hospital.rules(rules)
    seed.entries(hospital, seed.cause(hospital, "orders/billing", "failed"), [60] * 12)
    hospital.sql("UPDATE ward.entry SET size = 1")
    act(hospital, verb, "cause:1")
    steer(hospital, "reject", {"id": 1}, "--why", "no, refunded")


@pytest.mark.parametrize("verb", ["replay", "discard", "resolve"])
def test_a_rejection_stands_until_an_approver_overrules_it(hospital, verb):
    reject_all(hospital, verb)
    if verb == "replay":
        plan = act(hospital, "replay", 4, "--dry-run")
        assert QUOTE in plan and NEEDS in plan
    for batch in ({"id": 2}, {"id": 3}):
        act(hospital, verb, 4)
        assert status(hospital, batch)["approval_for"] == NEEDS
        assert QUOTE in hospital.ward("batch", "show", batch["id"]).stdout
        steer(hospital, "cancel", batch)


def test_a_rejected_replay_may_be_discarded_alone(hospital):
    reject_all(hospital, "replay")
    assert seed.act(hospital, "discard", [4], "refunded")["batch"] is None


def test_the_approver_of_a_retry_sees_the_rejection(hospital):
    reject_all(hospital, "replay", POLICY)
    act(hospital, "hold", 4)
    act(hospital, "reopen", 4)
    console = open_view(hospital, "4", "Batch 2 waits", login="approver", size=(80, 24))
    print(console.wait_for_text(QUOTE, NEEDS))
    console.press("Y")
    print(console.wait_for_text("Approve batch 2", QUOTE))
    console.press("y")
    console.wait_for_text("Batch 2 is done")
    assert ask(hospital, 4, "--dry-run")["approval_for"] is None


def test_an_earlier_batch_of_several_causes_is_not_called_the_same(hospital, kafka):
    quick_rules(hospital)
    kafka.dead_letters(3, NETWORK)
    kafka.dead_letters(1, OUTAGE)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    kafka.dead_letters(1, NETWORK)
    hospital.drain()
    assert "batch 1: 3 of its 4 entries had cause" in act(hospital, "replay", 5, "--dry-run")
    kafka.dead_letters(1, OUTAGE)
    hospital.drain()
    assert "batch 1, same cause:" in act(hospital, "replay", "state:open", "--dry-run")


def test_what_only_idempotent_lets_through_is_named(hospital, kafka):
    quick_rules(hospital, "[route *]\nidempotent = yes\n", threshold=0)
    kafka.dead_letters(2, TIMEOUT)
    hospital.drain()
    batch = ask(hospital)
    assert (
        "2 entries that may have taken effect" in checks(hospital, batch)["idempotent"]["sentence"]
    )
    hospital.drain()
    steer(hospital, "approve", batch)

    said = hospital.ward("rules", "apply", hospital.file("new.ini", ""), "--yes")
    assert "will leave out 2 entries that may have taken effect, and so cancel itself" in (
        said.stdout + said.stderr
    )
    hospital.drain()
    assert status(hospital, batch)["state"] == "cancelled"


def test_a_verify_hook_is_unknown_until_a_worker_has_it(hospital, kafka):
    quick_rules(hospital, "[route *]\nverify_hook = charged\n", threshold=0)
    kafka.dead_letters(1)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain(status=None)
    found = checks(hospital, batch)["verify"]
    assert (found["verdict"], "unknown" in found["sentence"]) == ("warn", True)
    hospital.config("[hook charged]\ncommand = true\n")
    if status(hospital, batch)["state"] == "pending":
        steer(hospital, "approve", batch)
    hospital.drain(status=None)
    found = checks(hospital, batch)["verify"]
    assert (found["verdict"], "unknown" in found["sentence"]) == ("ok", False)


def test_reopening_does_not_promise_a_replay_that_a_check_forbids(hospital):
    hospital.rules(POLICY)
    ids = seed.entries(
        hospital, seed.cause(hospital, "orders/billing", "late", "timeout"), [60] * 3
    )
    hospital.sql("UPDATE ward.entry SET size = 1")
    seed.act(hospital, "hold", ids, "later")
    console = hospital.console(args=["reopen", "cause:1", "--why", "mended"])
    assert "will replay" not in console.wait_for_text("A policy will park 3 entries")
