"""From `kill -9` of a worker until another has done its work, directly and through a pool."""

import contextlib
import signal
import time
from collections.abc import Callable

from support import services
from support.batches import ask, quick_rules
from support.hospital import Hospital
from support.records import Record
from support.servers.pgbouncer import PgBouncer
from support.waiting import wait_for

PARTITIONS = 4
LETTERS = 100

# Where in a chunk the worker dies, and the aim. A record that may be on its way is waited for.
STEPS = {
    "replay-intended": ("before its send", "5 s"),
    "replay-sent": ("sent, not recorded", "5 s"),
    "replay-held": ("cleared, not in the target", "5 s; waits 15 s by design"),
}


def fail_in_every_partition(hospital: Hospital) -> None:
    hospital.kafka.dead_letters(Record(str(n), partition=n % PARTITIONS) for n in range(LETTERS))


def seconds_until(hospital: Hospital, query: str, began: float) -> float:
    wait_for(lambda: hospital.value(query), query, interval=0.02)
    return time.monotonic() - began


def intake(hospital: Hospital) -> float:
    """Two workers share the partitions, and letters come to all of them after the kill."""
    doomed, survivor = hospital.worker(), hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) = 2 FROM ward.source_reader"))
    both = hospital.value("SELECT now() + '1 second'")
    wait_for(lambda: hospital.value("SELECT min(seen_at) > %s FROM ward.source_reader", [both]))
    total = hospital.value("SELECT count(*) FROM ward.entry") + LETTERS
    began = time.monotonic()
    doomed.kill()
    fail_in_every_partition(hospital)
    seconds = seconds_until(hospital, f"SELECT count(*) = {total} FROM ward.entry", began)
    survivor.stop()
    return seconds


def batch(hospital: Hospital, step: str) -> float:
    """The second worker starts only at the kill, so that the first surely has the chunk."""
    fail_in_every_partition(hospital)
    hospital.drain()
    before = len(hospital.kafka.replays("orders"))
    asked = ask(hospital)
    doomed = hospital.worker(env={"WARD_FAULT": f"{step}:kill"})
    doomed.process.wait()  # which does not poll
    began = time.monotonic()
    assert doomed.wait_for_exit() == -signal.SIGKILL
    survivor = hospital.worker()
    done = f"SELECT sent = entries FROM ward.batch WHERE id = {asked['id']}"
    seconds = seconds_until(hospital, done, began)
    survivor.stop()
    assert len(hospital.kafka.replays("orders")) == before + asked["entries"]
    return seconds


def measure(hospital: Hospital, say: Callable[..., None]) -> None:
    hospital.kafka.topic("orders", PARTITIONS)
    hospital.kafka.topic("orders-dlt", PARTITIONS)
    quick_rules(hospital, settle="1h")
    with contextlib.ExitStack() as stack:
        for link in ("direct", "pool"):
            if link == "pool":
                place = stack.enter_context(services.scratch_directory())
                hospital.pool = stack.enter_context(PgBouncer(place / "pool", hospital.postgres))
            for step, (when, aim) in STEPS.items():
                say(
                    f"takeover, {link}: a chunk {when}", f"{batch(hospital, step):.1f} s", reach=aim
                )
            say(f"takeover, {link}: intake", f"{intake(hospital):.1f} s", reach="5 s")
