"""Failed BullMQ jobs as dead letters."""

import pytest

from support.batches import ask, checks, states, wait_for_states
from support.bullmq import REFUSED, throws
from support.waiting import wait_for


def source(hospital, name="orders"):
    (row,) = (row for row in hospital.json("sources") if row["name"] == name)
    return row


@pytest.mark.parametrize("app", [5, 6], indirect=True)
def test_of_two_attempts_the_last_error_is_the_cause(hospital, app):
    errors = [throws("socket hang up"), throws("total is not a number", "TypeError")]
    app.fail("orders", {"total": "€ 5"}, how=lambda job: errors[job.attempts], attempts=2)
    before = app.server.cli("INFO", "persistence")
    hospital.drain()
    changes = next(line for line in before.splitlines() if "changes_since" in line)
    assert changes in app.server.cli("INFO", "persistence").splitlines()

    (cause,) = hospital.json("causes")
    assert (cause["route"], cause["title"]) == ("orders", "TypeError: total is not a number")
    (failure,) = hospital.sql("SELECT * FROM ward.failure")
    assert (failure["key"], failure["value"]) == ("1", '{"total":"€ 5"}'.encode())
    assert (failure["framework_attempts"], failure["dialect"]) == (2, "bullmq")
    finished = int(app.redis("HGET", "bull:orders:1", "finishedOn"))
    assert round(failure["failed_at"].timestamp() * 1000) == finished
    # The first attempt got no answer.
    assert failure["effect_unknown"]


def test_a_worker_whose_clock_is_behind_is_not_missed(hospital, app):
    app.fail("orders", 1)
    hospital.worker()
    wait_for_states(hospital, open=1)
    app.call("skew", -60_000)
    app.fail("orders", 2)
    wait_for_states(hospital, open=2)
    assert app.redis("ZRANGE", "bull:orders:failed", 0, -1) == ["2", "1"]


def test_jobs_whose_events_were_trimmed_are_found_by_listing(hospital, app):
    app.fail("orders", 1)
    hospital.worker()
    wait_for_states(hospital, open=1)
    # More than a page, nearly all with one score, and no event for any.
    script = """
        for id = 2, 5201 do
          redis.call('COPY', 'bull:orders:1', 'bull:orders:' .. id)
          redis.call('ZADD', 'bull:orders:failed', id < 5100 and 7 or id, id)
        end
        redis.call('XADD', 'bull:orders:events', 'MAXLEN', 1, '*', 'event', 'drained')"""
    app.redis("EVAL", script, 0)
    wait_for_states(hospital, open=5201)
    assert hospital.value("SELECT count(DISTINCT key) FROM ward.failure") == 5201


def test_a_job_that_stalled_may_have_taken_effect(hospital, app):
    app.add("orders", 1)
    app.work("orders", lambda _: None, lockDuration=200, skipLockRenewal=True)
    wait_for(lambda: app.runs)
    app.stop("orders", force=True)
    app.redis("DEL", "bull:orders:stalled-check")
    app.work("orders", stalledInterval=100, maxStalledCount=0)
    wait_for(lambda: app.state("orders", "1") == "failed")
    hospital.drain()
    assert "job stalled more than allowable limit" in hospital.json("causes")[0]["title"]
    app.fail("orders", 2)
    hospital.drain()
    assert checks(hospital, ask(hospital))["timeout"]["entries"] == 1


def test_ids_of_any_kind_and_one_that_is_used_again(hospital, app):
    ids = ["a:b:meta", "ü @ 100%", "long" * 100]
    for job in ids:
        app.fail("orders", {"job": job}, jobId=job)
    hospital.drain()
    hospital.drain()
    assert [row["name"] for row in hospital.json("sources")] == ["orders"]
    app.call("job", "orders", ids[1], "remove")
    app.fail("orders", {"other": "work"}, jobId=ids[1])
    hospital.drain()
    assert states(hospital) == {"open": 4}

    app.work("orders")
    ask(hospital)
    hospital.worker()
    wait_for_states(hospital, resolved=3, parked=1)
    assert sorted(job.id for job in app.replays()) == sorted(ids)


def test_jobs_that_were_removed_unseen_are_a_gap_once(hospital, app):
    app.fail("orders", "seen")
    hospital.drain()
    app.fail("orders", "never kept", removeOnFail=True)
    app.fail("orders", "trimmed by another job")
    app.fail("orders", "kept", removeOnFail=1)
    for _ in range(2):
        hospital.drain()
        assert states(hospital) == {"open": 2}
        assert source(hospital)["lost"] == 2
    assert "removeOnFail" in hospital.ward("sources", "--notices").stdout


def test_a_retry_elsewhere_that_fails_is_a_further_failure(hospital, app):
    (job,) = app.fail("orders", 1)
    hospital.drain()
    app.call("job", "orders", job, "retry")
    app.fail("orders", how=REFUSED)
    hospital.drain()
    assert hospital.sql("SELECT failures, replays FROM ward.entries") == [
        {"failures": 2, "replays": 0}
    ]


def test_queues_are_discovered_or_named(hospital, app):
    for queue in ("orders", "mail", "pay.cards"):
        app.fail(queue, 1)
    hospital.config(f"[bullmq shop]\nurl = {app.server.url}\nqueues = mail, ^pay\\., typo\n")
    assert "bull:typo:meta" in hospital.ward("doctor", status=1).stdout
    hospital.worker()
    wait_for_states(hospital, open=2)
    assert {cause["route"] for cause in hospital.json("causes")} == {"mail", "pay.cards"}
