"""One leader that is down or frozen, and a broker that throttles."""

import signal
from pathlib import Path

import pytest

from support.batches import ask, quick_rules, skip_time, status, steer, wait_until
from support.records import NETWORK, Record, spring_dead_letter
from support.servers.mock_cluster import MockCluster
from support.servers.quota import set_produce_quota
from support.waiting import wait_for


@pytest.fixture
def mock(hospital):
    with MockCluster("orders", "orders-dlt", "retry") as cluster:
        hospital.env = {"WARD_BROKERS": cluster.address, "WARD_TOPICS": "orders-dlt"}
        yield cluster
        hospital.runner.close()


def fail(mock, numbers):
    """Even numbers are in partition 0, and odd ones in 1. Java puts keys a and d so too."""
    originals = [Record(str(n), "ad"[n % 2], [], "orders", n % 2, n // 2) for n in numbers]
    mock.produce("orders-dlt", [spring_dead_letter(r, NETWORK, "billing") for r in originals])


def numbers(mock, lane, topic="orders"):
    return [int(value) for value in mock.replays(topic, lane)]


def wait_for_entries(hospital, count):
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.entries") == count)


def blames_second(mock, text):
    return f"broker 2 at {mock.addresses[1]}" in (text or "") and mock.addresses[0] not in text


@pytest.mark.parametrize("how, topic", [("down", "orders"), ("frozen", "retry")])
def test_one_dead_leader_holds_up_only_its_partitions(hospital, mock, how, topic):
    quick_rules(hospital, f"[route all]\nmatch = *\ntarget = {topic}\n", rate=20)
    fail(mock, range(20))
    hospital.worker()
    wait_for_entries(hospital, 20)
    mock.break_second(how)
    problem = "SELECT problem FROM ward.source_statuses"
    wait_for(lambda: blames_second(mock, hospital.value(problem)), lambda: hospital.value(problem))
    fail(mock, [20])
    wait_for_entries(hospital, 21)

    batch = ask(hospital, "--canary", 4)
    wait_until(hospital, batch, sent=4)
    steer(hospital, "pass", batch, "--why", "seen")
    wait_until(hospital, batch, sent=11, waiting_for=lambda why: blames_second(mock, why))
    mock.mend_second()
    wait_until(hospital, batch, state="done", sent=21)
    assert numbers(mock, 0, topic) == list(range(0, 21, 2))
    assert numbers(mock, 1, topic) == list(range(1, 21, 2))


def test_a_topic_is_first_read_with_a_leader_down(hospital, mock):
    fail(mock, range(6))
    mock.break_second("down")
    assert blames_second(mock, hospital.drain(status=1).stderr)
    wait_for_entries(hospital, 3)
    mock.mend_second()
    hospital.drain()
    wait_for_entries(hospital, 6)
    assert hospital.value("SELECT array_agg(historic_until) FROM ward.source_cursor") == [3, 3]


def test_a_leader_that_dies_during_a_send_holds_up_only_its_partitions(hospital, mock):
    quick_rules(hospital)
    fail(mock, range(12))
    hospital.drain()
    batch = ask(hospital)
    worker = hospital.worker(env={"WARD_FAULT": "replay-held:stop"})
    stat = Path(f"/proc/{worker.process.pid}/stat")
    wait_for(lambda: ") T " in stat.read_text(), "the worker to freeze")
    mock.break_second("down")
    worker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: hospital.value("SELECT bool_or(doubted_lanes = '{1}') FROM ward.chunk"))
    worker.kill()
    hospital.worker()
    skip_time(hospital, seconds=20)
    wait_until(hospital, batch, sent=6)

    mock.mend_second()
    skip_time(hospital, seconds=20)
    wait_until(hospital, batch, state="done", sent=12)
    assert [numbers(mock, lane) for lane in (0, 1)] == [list(range(n, 12, 2)) for n in (0, 1)]


@pytest.fixture
def quota(kafka, broker):
    """Sets it, and returns the flags of a worker that it applies to."""

    def apply(bytes_a_second):
        set_produce_quota(broker, kafka.prefix, bytes_a_second)
        return "-X", f"client.id={kafka.prefix}"

    yield apply
    apply(None)


def queue_kilobytes(hospital, kafka, count, size=1):
    kafka.topic("orders", 2)
    kafka.dead_letters(Record(b"x" * 1000 * size, str(n), partition=n % 2) for n in range(count))
    quick_rules(hospital)
    hospital.drain()
    return ask(hospital)


def test_the_pace_follows_a_quota(hospital, kafka, quota):
    flags = quota(8000)
    batch = queue_kilobytes(hospital, kafka, 900)
    hospital.worker(*flags)
    slowed = wait_until(hospital, batch, waiting_for=lambda why: why and "quota" in why)
    assert slowed["sent"] < 300
    quota(None)
    wait_until(hospital, batch, state="done", sent=900)
    assert len(kafka.replays("orders")) == 900


def test_a_request_that_waits_in_a_throttling_broker_is_not_sent_again(hospital, kafka, quota):
    # Either request earns a throttle longer than the other may wait for its answer.
    flags = quota(200)
    batch = queue_kilobytes(hospital, kafka, 2, size=4)
    worker = hospital.worker(*flags)
    held = "SELECT max(held_until - at) > '8 seconds' FROM ward.chunk"
    wait_for(lambda: hospital.value(held))
    worker.kill()
    quota(None)
    skip_time(hospital, seconds=16)
    assert hospital.value("SELECT wait > '0' FROM ward.next_searches()", login="worker")
    wait_for(lambda: len(kafka.replays("orders")) == 2, "the broker to append the request")
    skip_time(hospital, seconds=60)
    hospital.drain()
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", 2]
    assert len(kafka.replays("orders")) == 2
