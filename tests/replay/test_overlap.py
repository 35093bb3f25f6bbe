"""One chunk is recorded while the next is sent, and a chunk is read in runs that fit in memory."""

import signal

import pytest

from support.batches import ask, quick_rules, skip_time, states, status, steer, wait_until
from support.processes import is_stopped
from support.records import NETWORK, Record, spring_dead_letter
from support.waiting import wait_for

COUNT = 14


def queue_small_chunks(hospital, kafka):
    """Of four entries each, with keys that run through all of them."""
    kafka.topic("orders", 1)
    kafka.dead_letters(Record(str(n), f"key-{n % 3}") for n in range(COUNT))
    quick_rules(hospital, settle="1h")
    hospital.drain()
    batch = ask(hospital)
    # After the checks, which would find them too large.
    hospital.drain(env={"WARD_FAULT": "replay-ready:kill"}, status=-signal.SIGKILL)
    hospital.sql("UPDATE ward.entry SET size = 4 << 20")
    hospital.sql("UPDATE ward.batch_target SET largest = 4 << 20")
    return batch


def open_chunks(hospital):
    return hospital.value("SELECT count(*) FROM ward.chunk WHERE open")


def assert_sent_once_in_order(hospital, kafka, count=COUNT):
    replays = kafka.replays("orders")
    assert [int(record.value) for record in replays] == list(range(count))
    recorded = (
        "SELECT array_agg(position ORDER BY entry_id) FROM ward.attempts WHERE state = 'sent'"
    )
    assert hospital.value(recorded) == [record.offset for record in replays]


@pytest.mark.parametrize(
    ("fault", "left_open"),
    [("replay-passed:kill", 1), ("replay-intended:kill:2", 2), ("replay-recording:kill:2", 2)],
)
def test_a_kill_before_the_record_doubles_nothing(hospital, kafka, fault, left_open):
    batch = queue_small_chunks(hospital, kafka)
    hospital.drain(env={"WARD_FAULT": fault}, status=-signal.SIGKILL)
    assert open_chunks(hospital) == left_open
    skip_time(hospital, seconds=20)
    hospital.drain()
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", COUNT]
    assert_sent_once_in_order(hospital, kafka)


def test_a_worker_frozen_with_two_chunks_open_wakes_to_no_harm(hospital, kafka):
    batch = queue_small_chunks(hospital, kafka)
    frozen = hospital.worker(env={"WARD_FAULT": "replay-intended:stop:2"})
    wait_for(lambda: is_stopped(frozen.process.pid))
    assert open_chunks(hospital) == 2
    other = hospital.worker()
    wait_until(hospital, batch, state="done")
    other.stop()
    frozen.signal(signal.SIGCONT)
    frozen.stop()
    assert [status(hospital, batch)[key] for key in ("sent", "duplicates")] == [COUNT, 0]
    assert_sent_once_in_order(hospital, kafka)


def test_a_cancel_with_two_chunks_open_records_one_and_gives_back_the_other(hospital, kafka):
    batch = queue_small_chunks(hospital, kafka)
    worker = hospital.worker(env={"WARD_FAULT": "replay-intended:stop:2"})
    wait_for(lambda: is_stopped(worker.process.pid))
    steer(hospital, "cancel", batch)
    worker.signal(signal.SIGCONT)
    wait_for(lambda: open_chunks(hospital) == 0)
    assert states(hospital) == {"sent": 4, "open": COUNT - 4}
    assert_sent_once_in_order(hospital, kafka, 4)


def test_a_restore_to_two_open_chunks_finds_both(hospital, kafka):
    batch = queue_small_chunks(hospital, kafka)
    hospital.drain(env={"WARD_FAULT": "replay-intended:kill:2"}, status=-signal.SIGKILL)
    # What the worker went on to send, and the backup does not know.
    marker = hospital.value("SELECT id FROM ward.hospital")
    kafka.produce(
        "orders",
        [
            Record(str(n), f"key-{n % 3}", [("ward-replay", f"{marker}:{n + 1}:1")])
            for n in range(4, 10)
        ],
    )
    hospital.ward("database", "restored", "--why", "from last night", "--yes")
    hospital.worker()

    def is_reviewed():
        skip_time(hospital, seconds=5)
        return hospital.value("SELECT bool_and(settled) FROM ward.review")

    wait_for(is_reviewed, "the review", interval=0.2)
    skip_time(hospital, seconds=20)
    wait_until(hospital, batch, state="paused", sent=10)
    steer(hospital, "resume", batch)
    wait_until(hospital, batch, state="done", sent=COUNT)
    assert_sent_once_in_order(hospital, kafka)


def test_without_a_second_connection_the_job_records_on_its_own(hospital, kafka):
    batch = queue_small_chunks(hospital, kafka)
    worker = hospital.worker("--once", env={"WARD_FAULT": "replay-passed:stop"})
    wait_for(lambda: is_stopped(worker.process.pid))
    hospital.sql(f'ALTER DATABASE "{hospital.database}" CONNECTION LIMIT 0')
    worker.signal(signal.SIGCONT)
    assert worker.wait_for_exit() == 1  # the later jobs get no connection either
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", COUNT]
    assert_sent_once_in_order(hospital, kafka)


@pytest.mark.parametrize("bulk", ["headers", "message", "frames"])
def test_a_chunk_too_large_to_unpack_at_once_goes_in_runs(hospital, kafka, bulk):
    kafka.topic("orders", 1)
    headers = [("h", "")] * 8000 if bulk == "headers" else []
    originals = kafka.produce("orders", [Record(str(n), "key", headers) for n in range(24)])
    letters = [spring_dead_letter(record, NETWORK, kafka.name("billing")) for record in originals]
    # These are stripped, so an entry's size does not count them.
    for n, letter in enumerate(letters):
        if bulk == "message":
            letter.headers.append(("kafka_dlt-key-exception-message", b"x" * 800_000))
        elif bulk == "frames":
            frames = f"\tat a.B.c{n}(B.java:1)\n" + f"\tat a.B.{'d' * 1000}(B.java:2)\n" * 800
            trace = f"{NETWORK.exception}: refused\n{frames}".encode()
            letter.headers = [(k, trace if "stacktrace" in k else v) for k, v in letter.headers]
    kafka.produce(kafka.dead_letter_topic("orders"), letters)
    kafka.commit("billing", "orders")
    quick_rules(hospital, settle="1h")
    hospital.drain()
    ask(hospital)
    hospital.drain(env={"WARD_FAULT": "replay-held:kill:2"}, status=-signal.SIGKILL)
    assert 0 < len(kafka.replays("orders")) < 24
    skip_time(hospital, seconds=20)
    hospital.drain()
    assert_sent_once_in_order(hospital, kafka, 24)
