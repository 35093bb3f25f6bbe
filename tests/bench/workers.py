"""Intake with one, two and four workers, and how much they wait for each other's locks."""

import contextlib
import os
import time
from collections.abc import Callable

from bench import letters
from support.hospital import Hospital
from support.kafka import Kafka

SAMPLE = """
SELECT (SELECT coalesce(sum(admitted), 0)::bigint FROM ward.source),
       count(*), count(*) FILTER (WHERE wait_event_type = 'Lock')
FROM pg_stat_activity
WHERE datname = current_database() AND state = 'active' AND query LIKE '%ward.admit_chunk(%'
  AND pid <> pg_backend_pid()"""


def idle_and_all_ticks() -> tuple[int, int]:
    with open("/proc/stat") as stat:
        ticks = [int(field) for field in stat.readline().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def drain(hospital: Hospital, workers: int, count: int) -> tuple[float, float, float]:
    """The rate, the share of admission spent waiting for a lock, and that of the cores left idle.

    They are taken after the first tenth, in which the workers meet and the causes are made.
    """
    watcher = hospital.connect("postgres")
    os.sync()
    watcher.execute("CHECKPOINT")
    running = [hospital.worker() for _ in range(workers)]
    admitted = admitting = waiting = 0
    start = None
    while admitted < count:
        assert all(worker.process.poll() is None for worker in running)
        time.sleep(0.02)
        admitted, active, blocked = watcher.execute(SAMPLE).fetchone()
        if start:
            admitting, waiting = admitting + active, waiting + blocked
        elif admitted >= count // 10:
            start = admitted, time.monotonic(), *idle_and_all_ticks()
    end = admitted, time.monotonic(), *idle_and_all_ticks()
    assert hospital.value("SELECT count(*) FROM ward.entry") == count
    records, seconds, idle, ticks = (b - a for a, b in zip(start, end, strict=True))
    return records / seconds, waiting / admitting, idle / ticks


def measure(
    kafka: Kafka, fresh: Callable[[contextlib.ExitStack], Hospital], total: int, say: Callable
) -> None:
    count = max(200_000, min(total, 1_000_000) // 2)
    origin = kafka.topic("orders", letters.PARTITIONS)
    backlog = letters.letters(origin, 0, count, 2 * count)
    letters.produce(kafka, kafka.dead_letter_topic("orders"), backlog)
    alone = None
    for workers in (1, 2, 4):
        with contextlib.ExitStack() as stack:
            rate, waiting, idle = drain(fresh(stack), workers, count)
        alone = alone or rate
        figures = f"{rate:,.0f}/s, {waiting:.0%} waiting for a lock, {idle:.0%} of the cores idle"
        say(f"intake, workers: {workers}", figures, f"one: {alone:,.0f}/s", rate / alone)
