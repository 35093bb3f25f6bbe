"""Trying again under one approval: `--retry-canary`, `--when-healthy` and `batch retry`."""

import signal
from collections import Counter

from support.batches import (
    ask,
    checks,
    quick_rules,
    skip_time,
    states,
    status,
    steer,
    wait_for_states,
    wait_until,
)
from support.records import MARKER, NETWORK, TIMEOUT, spring_dead_letter
from support.servers.pgbouncer import PgBouncer
from support.shop import Reply, Shop
from support.waiting import wait_for


class Consumer:
    """Handles what has been replayed, when it is told to."""

    def __init__(self, hospital, topic="orders"):
        self.hospital, self.kafka, self.topic = hospital, hospital.kafka, topic
        self.seen = 0

    def work(self, failure=None):
        """Lets a worker send first, and take in the returns after. Gives the keys."""
        self.hospital.drain()
        records = self.kafka.replays(self.topic)[self.seen :]
        self.seen += len(records)
        if failure:
            letters = [spring_dead_letter(r, failure, self.kafka.name("billing")) for r in records]
            self.kafka.produce(self.kafka.dead_letter_topic("orders"), letters)
        self.kafka.commit("billing", self.topic)
        self.hospital.drain()
        return [record.key for record in records]


def approved(hospital, *options):
    hospital.drain()
    batch = ask(hospital, *options)
    hospital.drain()
    steer(hospital, "approve", batch)
    return batch


def test_it_outlasts_an_outage_and_a_kill_through_a_pool(hospital, kafka, postgres, scratch):
    letters = kafka.dead_letters(6)
    quick_rules(hospital, threshold=1, canary=3, max_replays=1)
    application = kafka.application(failure=NETWORK)
    batch = approved(hospital, "--retry-canary", "1s")
    with PgBouncer(scratch / "pool", postgres, {}) as hospital.pool:
        doomed = hospital.worker(env={"WARD_FAULT": "replay-recorded:kill"})
        assert doomed.wait_for_exit() == -signal.SIGKILL
        hospital.worker(), hospital.worker()
        wait_until(hospital, batch, failed_canaries=lambda n: n >= 3)
        application.failure = None
        steer(hospital, "wait", batch, "--settled", login="viewer")
        hospital.runner.close()

    wait_for_states(hospital, resolved=6)
    assert sorted(r.key for r in application.succeeded) == sorted(r.key for r in letters)
    assert len({dict(r.headers)[MARKER] for r in application.received}) == len(application.received)
    assert {row["replays"] for row in hospital.sql("SELECT replays FROM ward.entries")} == {1}
    row = status(hospital, batch)
    assert (row["sent"], row["returned"], row["retried"]) == (6, 0, len(application.received) - 6)
    assert hospital.value("SELECT count(*) FROM ward.audits WHERE login = 'approver'") == 1


def test_what_may_have_taken_effect_is_left_to_a_person(hospital, kafka):
    kafka.dead_letters(8)
    kafka.topic("orders-again")
    kafka.commit("billing", "orders-again")
    target = f"[route *]\ntarget = {kafka.name('orders-again')}\n"
    quick_rules(hospital, target, threshold=1, canary=2)
    batch = approved(hospital, "--retry-canary", "10m")
    consumer = Consumer(hospital, "orders-again")
    failed = consumer.work(NETWORK)
    assert "its next try" in status(hospital, batch)["waiting_for"]
    assert states(hospital) == {"queued": 8}

    doubted = []
    for _ in range(3):
        skip_time(hospital, minutes=10)
        doubted += consumer.work(TIMEOUT)
    assert status(hospital, batch)["state_why"] == "its tries have left 6 entries in doubt"
    assert checks(hospital, batch)["in-doubt"]["entries"] == len(set(doubted)) == 6

    assert "6 entries may have taken effect" in steer(hospital, "retry", batch, login="operator")
    assert consumer.work() == failed
    hospital.drain()
    hospital.drain()
    assert status(hospital, batch)["state"] == "done"
    assert states(hospital) == {"resolved": 2, "open": 6}
    assert "nothing to try again" in steer(hospital, "retry", batch, status=1)


def test_a_timeout_that_the_application_reports_is_left_to_a_person(hospital, kafka):
    kafka.dead_letters(5, TIMEOUT)
    kafka.topic("orders-again")
    kafka.commit("billing", "orders-again")
    target = f"[route *]\ntarget = {kafka.name('orders-again')}\n"
    quick_rules(hospital, target, threshold=1, canary=3)
    batch = approved(hospital, "--retry-canary", "10m", "--include", "timeout")
    consumer = Consumer(hospital, "orders-again")
    hospital.drain()
    canary = kafka.replays("orders-again")
    frames = "\tat com.shop.Gateway.charge(Gateway.java:1)\n" * 40
    whys = [f"ChargeFailed\n{frames}Caused by: Read timed out", "connect timed out", "declined"]
    for record, why in zip(canary, whys, strict=True):
        marker = record.header(MARKER).decode()
        hospital.sql("SELECT ward.fail(%s, %s)", [marker, why], login="reporter")
    consumer.work()
    assert checks(hospital, batch)["in-doubt"]["entries"] == 1

    skip_time(hospital, minutes=10)
    wait_for(lambda: consumer.work() is not None and status(hospital, batch)["state"] == "done")
    sends = Counter(record.key for record in kafka.replays("orders-again"))
    assert [sends[record.key] for record in canary] == [1, 2, 2]


def test_a_reported_timeout_keeps_an_entry_out_of_the_next_plan(hospital, kafka):
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    hospital.sql("SELECT ward.fail(%s, 'HTTP 504')", [marker_of(kafka, 0)], login="reporter")
    hospital.drain()
    assert [(e["state"], e["effect_unknown"]) for e in hospital.json("list")] == [("open", True)]


def test_an_operator_tries_a_stopped_batch_again(hospital, kafka):
    letters = kafka.dead_letters(8)
    quick_rules(hospital, threshold=1, canary=3)
    batch = approved(hospital)
    consumer = Consumer(hospital)
    consumer.work(NETWORK)
    assert status(hospital, batch)["stopped"]
    hospital.ward("note", "state:open", "--text", "the ledger is down", "--yes")
    hospital.ward("edit", 1, "--file", "-", "--why", "x", "--yes", stdin='{"approved":false}')

    assert "will try again" in steer(hospital, "retry", batch, login="operator")
    assert states(hospital) == {"queued": 7, "open": 1}
    # Late word of a send that was taken back is not word of the next.
    hospital.sql("SELECT ward.fail(%s, 'said late')", [marker_of(kafka, 1)], login="reporter")
    late = "SELECT ward.record_chunk(1, false, '{2}', '{delivered}', '{0}', '{999}', '{NULL}')"
    hospital.sql(late, login="worker")
    assert (status(hospital, batch)["sent"], status(hospital, batch)["duplicates"]) == (1, 1)
    good = consumer.work()
    assert len(good) == 3
    hospital.drain()
    consumer.work(NETWORK)
    row = status(hospital, batch)
    assert (row["state"], row["returned"]) == ("done", 5)

    steer(hospital, "retry", batch, login="operator")
    good += consumer.work()
    hospital.drain()
    good += consumer.work()
    assert Counter(good) == Counter(letter.key for letter in letters[1:])
    story = hospital.ward("history", 2).stdout
    assert story.index("failed again on attempt 1") < story.index("attempt 2 to")
    assert hospital.value("SELECT count(*) FROM ward.audits WHERE login = 'approver'") == 1


def marker_of(kafka, index):
    return dict(kafka.replays("orders")[index].headers)[MARKER].decode()


def test_it_goes_when_the_hook_says_so(hospital, kafka):
    kafka.dead_letters(3)
    quick_rules(hospital, threshold=1)
    batch = approved(hospital, "--when-healthy", "ledger")
    hospital.drain()
    assert "and hook ledger" in status(hospital, batch)["waiting_for"]
    assert checks(hospital, batch)["health"]["verdict"] == "warn"
    with Shop() as shop:
        hospital.config(f"[hook ledger]\nurl = {shop.url}/health")
        shop.answer = lambda _: Reply(503)
        hospital.drain()
        assert "503" in status(hospital, batch)["waiting_for"]
        assert checks(hospital, batch)["health"]["verdict"] == "ok"
        assert kafka.replays("orders") == []
        shop.answer = lambda _: Reply()
        hospital.drain()
    assert [request.method for request in shop.requests] == ["GET", "GET"]
    assert len(kafka.replays("orders")) == 3


def test_a_refused_canary_is_tried_again_for_a_day(hospital, kafka):
    kafka.dead_letters(3)
    quick_rules(hospital, "[route *]\ntarget_hook = ledger\n", threshold=1, canary=1)
    with Shop() as shop:
        hospital.config(f"[hook ledger]\nurl = {shop.url}/post")
        shop.answer = lambda _: Reply(403)
        batch = approved(hospital, "--retry-canary", "1h")
        hospital.drain()
        skip_time(hospital, days=1)
        hospital.drain()
        assert "trying for a day" in status(hospital, batch)["state_why"]
        assert len(shop.requests) == 2

        shop.answer = lambda _: Reply()
        steer(hospital, "retry", batch, login="operator")
        hospital.drain()
    assert len(shop.requests) == 5
    assert states(hospital) == {"resolved": 3}
