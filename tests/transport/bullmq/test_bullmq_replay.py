"""Retrying BullMQ jobs where they are."""

import json
import signal

import pytest

from support.batches import (
    ask,
    checks,
    quick_rules,
    skip_time,
    states,
    steer,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.bullmq import REFUSED, SUCCEEDS
from support.processes import is_stopped
from support.waiting import wait_for

both_versions = pytest.mark.parametrize("app", [5, 6], indirect=True)


def evidence(hospital):
    return [row["evidence"] for row in hospital.sql("SELECT evidence FROM ward.entry ORDER BY id")]


def waits_for(hospital, batch, words):
    wait_until(hospital, batch, waiting_for=lambda text: words in (text or ""))


def edit(hospital, entry, data):
    file = hospital.file("edit", data)
    hospital.ward("edit", entry, "--file", file, "--why", "typo", "--yes")


def keys_of(app, queue):
    """All that Redis holds of a queue, without its name, its times and ward's own."""
    read = {
        "hash": ["HGETALL"],
        "list": ["LRANGE", 0, -1],
        "set": ["SMEMBERS"],
        "string": ["GET"],
        "zset": ["ZRANGE", 0, -1, "WITHSCORES"],
        "stream": ["XREVRANGE", "+", "-", "COUNT", 4],
    }
    found = {}
    for key in app.redis("KEYS", f"bull:{queue}:*"):
        kind = app.redis("TYPE", key)
        value = app.redis(read[kind][0], key, *read[kind][1:])
        if kind == "hash":
            value = dict(zip(value[::2], value[1::2], strict=True))
            value = {k: v for k, v in value.items() if k in ("data", "atm", "ats")} | {
                "fields": sorted(set(value) - {"ward-replay"})
            }
        elif kind == "stream":
            value = [fields for _, fields in value]
        elif key.endswith(":failed"):
            value = value[::2]
        if not key.endswith(("ward:sent", "stalled-check")):
            found[key] = value
    return json.loads(json.dumps(found).replace(f":{queue}:", ":Q:"))


def fail_a_flow(app, queue, child_queue):
    child = {"name": "child", "queueName": child_queue, "data": {}}
    child["opts"] = {"jobId": "child", "failParentOnFailure": True}
    parent = {"name": "parent", "queueName": queue, "data": {}, "opts": {"jobId": "parent"}}
    app.call("flow", parent | {"children": [child]})
    app.fail(child_queue)
    app.fail(queue)


def test_it_leaves_the_keys_that_bullmq_does(hospital, app):
    for queue in ("ours", "theirs"):
        app.fail(queue, 1)
        app.fail(queue, 2, lifo=True)
        app.fail(queue, 3, priority=7)
        fail_a_flow(app, queue, queue)
    hospital.drain()
    ask(hospital, "route:ours", "key:1,2,3,child")
    hospital.drain()
    for job in ("1", "2", "3", "child"):
        app.call("job", "theirs", job, "retry")
    ours = keys_of(app, "ours")
    assert ours == keys_of(app, "theirs")
    assert ours["bull:Q:parent:dependencies"] == ["bull:Q:child"]


@both_versions
def test_priority_lifo_and_edited_data_are_honoured(hospital, app):
    for name, options in (("low", {"priority": 9}), ("high", {"priority": 1}), ("plain", {})):
        app.fail("orders", name, **options)
    app.fail("orders", "lifo", lifo=True)
    app.fail("orders", "mended badly")
    hospital.drain()
    edit(hospital, 3, '{"total": 19.90}')
    # Where the rules name a cluster, only the plan knows the target.
    quick_rules(hospital, "[route orders]\ntarget = shop:orders\n")
    edit(hospital, 5, "{")
    batch = ask(hospital)
    hospital.worker()
    wait_until(hospital, batch, state="pending")
    steer(hospital, "approve", batch)
    wait_for_states(hospital, sent=4, open=1)
    assert "must be JSON" in str(checks(hospital, batch)["bad-edit"])

    app.work("orders")
    wait_for_states(hospital, resolved=4, open=1)
    assert [job.data for job in app.replays()] == ['"lifo"', '{"total": 19.90}', '"high"', '"low"']
    assert evidence(hospital)[:4] == ["confirmed"] * 4


def test_a_job_that_nobody_has_run_is_not_resolved(hospital, app):
    app.fail("orders", 1, 2, 3, removeOnComplete=True)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    skip_time(hospital, hours=1)
    hospital.drain()
    assert states(hospital) == {"sent": 3}
    assert wait_until(hospital, batch, sent=3)["resolved"] == 0
    assert "own-source" not in checks(hospital, batch)

    app.call("job", "orders", "3", "remove")
    hospital.drain()
    assert states(hospital) == {"sent": 2, "open": 1}
    assert "removed from Redis" in hospital.ward("history", "id:3").stdout
    assert hospital.json("list", "is:effect-unknown") == []

    # The first one's event is trimmed, so nothing says how it ended.
    app.work("orders")
    app.wait_until_idle("orders")
    events = app.redis("XRANGE", "bull:orders:events", "-", "+")
    first = next(at for at, fields in events if fields[1] == "completed")
    app.redis("XDEL", "bull:orders:events", first)
    hospital.worker()
    wait_for_states(hospital, resolved=2, open=1)
    assert evidence(hospital)[:2] == ["quiet", "confirmed"]


def test_a_kill_after_the_script_runs_the_job_once(hospital, app):
    app.fail("orders", 1, 2, removeOnComplete=True)
    hospital.drain()
    app.work("orders")
    ask(hospital)
    hospital.drain(env={"WARD_FAULT": "replay-sent:kill"}, status=-signal.SIGKILL)
    wait_for(lambda: len(app.replays()) == 2 and app.is_idle("orders"))
    assert app.redis("EXISTS", "bull:orders:1", "bull:orders:2") == 0

    skip_time(hospital, minutes=1)
    hospital.worker()
    wait_for_states(hospital, resolved=2)
    assert len(app.replays()) == 2
    assert evidence(hospital) == ["confirmed"] * 2


def test_a_frozen_workers_late_retry_does_not_run_the_job_again(hospital, app):
    quick_rules(hospital, max_returns="100%")
    app.fail("orders", 1)
    hospital.drain()
    app.work("orders", REFUSED)
    ask(hospital)
    frozen = hospital.worker("--once", env={"WARD_FAULT": "replay-held:stop"})
    wait_for(lambda: is_stopped(frozen.process.pid))
    skip_time(hospital, minutes=1)
    hospital.worker()
    wait_for(lambda: app.replays() and app.is_idle("orders"))
    frozen.signal(signal.SIGCONT)
    frozen.wait_for_exit()
    wait_for_states(hospital, open=1)
    assert app.is_idle("orders")
    assert len(app.replays()) == 1


def test_what_was_retried_elsewhere_or_trimmed_is_parked_and_says_why(hospital, app):
    app.fail("orders", *range(5))
    hospital.drain()
    app.call("job", "orders", "1", "retry")
    app.fail("orders", how=SUCCEEDS)
    app.call("job", "orders", "2", "retry")
    app.call("job", "orders", "3", "remove")
    ask(hospital)
    # Between intake's last look and the send.
    worker = hospital.worker("--once", env={"WARD_FAULT": "replay-held:stop"})
    wait_for(lambda: is_stopped(worker.process.pid))
    app.redis("ZINCRBY", "bull:orders:failed", 1000, "4")
    worker.signal(signal.SIGCONT)
    assert worker.wait_for_exit() == 0

    assert states(hospital) == {"parked": 4, "sent": 1}
    reasons = ["has completed", "waiting or running", "gone from Redis", "has failed again"]
    assert all(part in why for part, why in zip(reasons, why_parked(hospital), strict=True))
    assert app.redis("LRANGE", "bull:orders:wait", 0, -1) == ["5", "2"]
    assert hospital.ward("show", 3, "--raw", "value").stdout == "2"


@both_versions
def test_a_paused_queue_waits_and_runs_after_resume(hospital, app):
    app.fail("orders", 1)
    hospital.drain()
    app.call("queue", "orders", "pause")
    app.add("orders", "meanwhile")
    app.work("orders")
    batch = ask(hospital)
    hospital.worker()
    waits_for(hospital, batch, "paused")
    assert app.state("orders", "1") == "failed"
    app.call("queue", "orders", "resume")
    wait_for_states(hospital, resolved=1)
    assert len(app.replays()) == 1


@both_versions
def test_a_failure_that_was_removed_unread_is_not_tried_again(hospital, app):
    quick_rules(hospital, canary=1)
    app.fail("orders", 1, 2)
    hospital.drain()
    batch = ask(hospital, "--retry-canary", "1h")
    hospital.drain()
    app.work("orders", REFUSED)
    app.wait_until_idle("orders")
    (replay,) = app.replays()
    app.call("job", "orders", replay.id, "remove")
    hospital.drain()
    hospital.drain()
    (doubted,) = hospital.json("list", f"batch:{batch['id']}", "check:in-doubt")
    assert (doubted["key"], doubted["state"]) == (replay.id, "open")
    assert doubted["effect_unknown"]


@both_versions
def test_a_replay_that_fails_again_returns_to_its_entry(hospital, app):
    quick_rules(hospital, max_returns="100%")
    app.fail("orders", {"step": 1})
    hospital.worker()
    wait_for_states(hospital, open=1)
    app.work("orders", REFUSED | {"data": {"step": 2}})
    wait_until(hospital, ask(hospital), returned=1)
    assert hospital.sql("SELECT id, failures FROM ward.entries") == [{"id": 1, "failures": 2}]

    # What the worker saved in the job is not overwritten.
    app.work("orders", SUCCEEDS)
    ask(hospital)
    wait_for_states(hospital, resolved=1)
    assert [job.data for job in app.replays()] == ['{"step":1}', '{"step":2}']


@both_versions
def test_a_parent_waits_for_its_child(hospital, app):
    fail_a_flow(app, "orders", "steps")
    hospital.drain()
    app.work("orders")
    app.work("steps")
    ask(hospital, "key:parent")
    hospital.worker()
    wait_for_states(hospital, sent=1, open=1)
    assert app.state("orders", "parent") == "waiting-children"
    ask(hospital, "key:child")
    wait_for_states(hospital, resolved=2)
    assert [job.id for job in app.replays()] == ["child", "parent"]
    assert app.state("orders", "parent") == "completed"


def test_a_parent_whose_child_is_gone_is_parked(hospital, app):
    fail_a_flow(app, "orders", "steps")
    hospital.drain()
    app.redis("DEL", "bull:steps:child")
    ask(hospital, "key:parent")
    hospital.drain()
    assert "a child that failed and is gone" in why_parked(hospital)[0]


def test_a_discarded_job_is_removed_only_by_rule_and_after_its_time(hospital, app):
    quick_rules(hospital, "[route orders]\nremove_discarded = 1h\n")
    app.fail("orders", "removed", "reopened", "retried")
    app.fail("other", "no rule")
    fail_a_flow(app, "orders", "orders")
    hospital.drain()
    hospital.ward("discard", "state:open", "--why", "obsolete", "--yes")
    hospital.ward("reopen", "route:orders", "key:2", "--why", "wanted", "--yes")
    app.call("job", "orders", "3", "retry")
    hospital.drain()
    assert app.count("orders", "failed") == 4

    skip_time(hospital, hours=1)
    hospital.drain()
    assert sorted(app.redis("ZRANGE", "bull:orders:failed", 0, -1)) == ["2", "child", "parent"]
    assert (app.state("orders", "3"), app.state("other", "1")) == ("waiting", "failed")
    assert app.redis("EXISTS", "bull:orders:1") == 0
    history = hospital.ward("history", "route:orders", "state:discarded").stdout
    assert all(text in history for text in ("removed its work", "part of a flow", "elsewhere"))
    assert hospital.value("SELECT count(*) FROM ward.removal") == 0


def test_a_full_redis_leaves_the_job_failed_and_the_batch_waiting(hospital, app):
    app.fail("orders", 1)
    hospital.drain()
    batch = ask(hospital)
    app.server.cli("CONFIG", "SET", "maxmemory", 1)
    try:
        hospital.worker()
        waits_for(hospital, batch, "OOM")
        assert app.server.cli("ZRANGE", "bull:orders:failed", 0, -1) == "1"
        assert app.server.cli("EXISTS", "bull:orders:wait", "bull:orders:ward:sent") == "0"
    finally:
        app.server.cli("CONFIG", "SET", "maxmemory", 0)
    app.work("orders")
    wait_for_states(hospital, resolved=1)


def test_a_script_that_stops_part_way_is_unknown_and_not_repeated(hospital, app):
    app.fail("orders", 1)
    hospital.drain()
    ask(hospital)
    app.redis("SET", "bull:orders:marker", "not a sorted set")
    hospital.drain()
    assert "part way" in why_parked(hospital)[0]
    assert app.redis("LRANGE", "bull:orders:wait", 0, -1) == ["1"]


def test_a_retry_that_redis_forgot_is_not_resolved(hospital, app):
    app.fail("orders", 1)
    hospital.drain()
    for key in ("1", "failed"):
        app.redis("COPY", f"bull:orders:{key}", f"replica:{key}")
    ask(hospital)
    hospital.drain()
    assert states(hospital) == {"sent": 1}

    app.redis("DEL", "bull:orders:wait", "bull:orders:ward:sent")
    for key in ("1", "failed"):
        app.redis("RENAME", f"replica:{key}", f"bull:orders:{key}")
    hospital.drain()
    assert "outcome unknown" in why_parked(hospital)[0]


def test_a_job_cannot_be_sent_to_another_queue(hospital, app):
    app.fail("orders", 1)
    app.fail("other", 1)
    hospital.drain()
    words = ("replay", "route:orders", "--to", "other", "--why", "mended", "--yes")
    assert "only in the queue where it failed" in hospital.ward(*words).stderr
    assert states(hospital) == {"open": 2}


def test_a_replay_is_paced_by_what_waits(hospital, app):
    quick_rules(hospital, max_lag=2)
    app.fail("orders", 1)
    app.add("orders", 2, 3, 4)
    hospital.drain()
    batch = ask(hospital)
    hospital.worker()
    waits_for(hospital, batch, "from 3 to 2")
    app.work("orders")
    wait_for_states(hospital, resolved=1)


def test_an_edit_that_a_retry_cannot_make_is_refused(hospital, app):
    app.fail("orders", "one")
    hospital.drain()
    for part, content, words in (
        ("key", "other", "the job's id"),
        ("headers", "bullmq-name=other", "keeps its name"),
        ("value", "{", "JSON"),
    ):
        command = ("edit", 1, "--part", part, "--file", "-", "--why", "x", "--yes")
        assert words in hospital.ward(*command, stdin=content, status=1).stderr
    assert hospital.value("SELECT count(*) FROM ward.edits") == 0
