"""Several calls of one replay under way together."""

import json
import signal
import threading
import time

import pytest

from support.batches import ask, quick_rules, skip_time, states, status, wait_for_states
from support.shop import Reply, Shop

RULES = "[route r]\ntarget_hook = h\n"


@pytest.fixture
def shop(hospital):
    hospital.env = {}
    with Shop() as shop:
        hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}\nconcurrency = 8\n")
        yield shop


def report(hospital, keys, rules=RULES):
    """Each payload is its number."""
    quick_rules(hospital, rules)
    failure = {"route": "r", "exception": "KeyError"}
    lines = (json.dumps(failure | {"key": key, "payload": str(n)}) for n, key in enumerate(keys))
    hospital.ward("admit", stdin="\n".join(lines), login="reporter")
    hospital.drain()


def numbers(shop, key=None):
    return [int(r.body) for r in shop.sent("POST") if key in (None, r.path[1:])]


def test_keys_go_together_and_each_keeps_its_order(hospital, shop):
    together, under_way, overlaps = threading.Barrier(4), set(), []

    def answer(request):
        overlaps.append(request.path in under_way)
        under_way.add(request.path)
        together.wait(8)
        under_way.discard(request.path)
        return Reply()

    shop.answer = answer
    report(hospital, "aabbccdd" * 2)
    ask(hospital)
    hospital.drain()
    assert states(hospital) == {"resolved": 16}
    assert not any(overlaps)
    assert [numbers(shop, key) for key in "ad"] == [[0, 1, 8, 9], [6, 7, 14, 15]]
    assert len({request.headers["Idempotency-Key"] for request in shop.requests}) == 16


def test_retry_after_holds_back_the_rest_of_its_key_and_of_the_batch(hospital, shop):
    times = {}

    def answer(request):
        first = request.body not in times
        times.setdefault(request.body, []).append(time.monotonic())
        return Reply(429, retry_after=3) if request.body == b"0" and first else Reply()

    shop.answer = answer
    report(hospital, "abcdefgah")
    ask(hospital)
    hospital.worker()
    wait_for_states(hospital, resolved=9)
    assert numbers(shop, "a") == [0, 0, 7]
    assert sorted(numbers(shop)) == [0, *range(9)]
    assert min(times[b"0"][1], *times[b"7"], *times[b"8"]) - times[b"0"][0] >= 3


def test_a_kill_parks_the_calls_under_way_and_the_batch_goes_on(hospital, shop):
    report(hospital, map(str, range(20)))
    ask(hospital)
    worker = hospital.worker("--once", env={"WARD_FAULT": "replay-sent:kill:2"})
    assert worker.wait_for_exit() == -signal.SIGKILL
    skip_time(hospital, seconds=16)
    hospital.drain()
    assert states(hospital) == {"resolved": 12, "parked": 8}
    assert sorted(numbers(shop)) == list(range(20))


def test_doubts_in_a_row_stop_the_batch(hospital, shop):
    together = threading.Barrier(8)

    def answer(_):
        together.wait(8)
        return Reply(500)

    shop.answer = answer
    report(hospital, map(str, range(20)))
    batch = ask(hospital)
    hospital.drain()
    assert states(hospital) == {"parked": 8, "queued": 12}
    assert "5 sends in a row is unknown: HTTP 500" in status(hospital, batch)["state_why"]


def test_a_verified_entry_is_sent_before_the_next_is_asked_about(hospital, shop):
    shop.answer = lambda request: Reply(404 if request.method == "GET" else 200)
    hospital.config(
        f"[hook h]\nurl = {shop.url}/{{key}}\nconcurrency = 8\n"
        f"[hook done]\nurl = {shop.url}/{{key}}\n"
    )
    report(hospital, "abc", RULES + "verify_hook = done\n")
    ask(hospital)
    hospital.drain()
    calls = [(request.method, request.path[1:]) for request in shop.requests]
    assert calls == [(method, key) for key in "abc" for method in ("GET", "POST")]


MEET = """sh -c 'touch "at-$WARD_KEY"; until [ -e at-a ] && [ -e at-b ]; do sleep 0.05; done'"""
MEETING = """
CREATE SEQUENCE arrived; GRANT ALL ON arrived TO worker;
CREATE FUNCTION meet() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nextval('arrived');
    WHILE (SELECT last_value FROM arrived) < 2 LOOP
        PERFORM pg_sleep(0.05);
    END LOOP;
    RETURN true;
END $$"""


@pytest.mark.parametrize("call", [f"command = {MEET}", "sql = SELECT meet()"], ids=["sh", "sql"])
def test_two_commands_or_statements_can_wait_for_each_other(hospital, call):
    hospital.env = {}
    hospital.sql(MEETING)
    hospital.config(f"[hook h]\n{call}\nconcurrency = 2\n")
    report(hospital, "ab")
    batch = ask(hospital)
    hospital.drain()
    assert status(hospital, batch)["sent"] == 2


@pytest.mark.parametrize("number", [0, 65])
def test_a_bound_out_of_range_is_refused(hospital, number):
    hospital.config(f"[hook h]\ncommand = true\nconcurrency = {number}\n")
    assert "concurrency: must be from 1 to 64" in hospital.drain(status=1).stderr
