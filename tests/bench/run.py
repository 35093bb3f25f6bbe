"""Measures ward beside its baselines. docs/internals/performance.md has the method."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import timedelta

from bench import baselines, edits, fields, hooks, letters, lookup, queues, screens, shapes, workers
from support import services
from support.hospital import Hospital
from support.kafka import Kafka
from support.paths import ROOT
from support.servers.broker import Broker
from support.servers.postgres import Postgres
from support.waiting import wait_for
from support.ward import Ward

BINARY = ROOT / os.environ.get("WARD_TEST_BINARY", "build/ward")
SMALL = 10_000
USUAL = 1_000_000
# The sizing advice of docs/internals/performance.md.
POSTGRES = {"shared_buffers": "2GB", "max_wal_size": "8GB"}
TIMED = {"shared_preload_libraries": "pg_stat_statements"}


def say(
    measure: str, ward: str, baseline: str = "", ratio: float | None = None, reach: str = ""
) -> None:
    times = "" if ratio is None else f"{ratio:.2f}x"
    print(f"| {measure} | {ward} | {baseline} | {times} | {reach} |", flush=True)


def seconds_of(action: Callable[[], object], rounds: int = 1) -> float:
    def once() -> float:
        began = time.monotonic()
        action()
        return time.monotonic() - began

    return statistics.median(once() for _ in range(rounds))


class Bench:
    def __init__(self, hospital: Hospital, total: int) -> None:
        self.hospital = hospital
        self.total = total
        self.share = min(100_000, total // 10)
        self.superuser = hospital.connect("postgres")
        self.origin = hospital.kafka.topic("orders", letters.PARTITIONS)
        self.topic = hospital.kafka.dead_letter_topic("orders")
        self.admitted = 0
        self.intake_seconds = 0.0
        self.worker_megabytes = 0.0

    def letters(self, first: int, count: int):
        return letters.letters(self.origin, first, count, self.total)

    def admit(self, count: int) -> float:
        """Records a second, over the whole life of `ward worker --once`."""
        letters.produce(self.hospital.kafka, self.topic, self.letters(self.admitted, count))
        os.sync()
        self.superuser.execute("CHECKPOINT")
        env = {"WARD_DATABASE": self.hospital.conninfo("worker"), **self.hospital.env}
        began = time.monotonic()
        worker = subprocess.Popen([BINARY, "worker", "--once"], env=env)
        # Not getrusage(), whose peak includes that of this process before the exec.
        while worker.poll() is None:
            self.worker_megabytes = max(self.worker_megabytes, screens.peak_megabytes(worker.pid))
            time.sleep(0.02)
        seconds = time.monotonic() - began
        self.admitted += count
        assert worker.returncode == 0
        assert self.hospital.value("SELECT sum(entries) FROM ward.tallies") == self.admitted
        self.intake_seconds += seconds
        return count / seconds

    def baselines(self) -> tuple[float, float]:
        """Taken between the rounds of intake, since a machine's speed drifts."""
        file = self.hospital.runner.directory / "baseline.copy"
        return (
            baselines.copy_rate(self.superuser, self.letters(0, self.share), file),
            baselines.commit_each_rate(self.superuser, self.letters(0, 5000)),
        )

    def intake(self) -> None:
        database_size = "SELECT pg_database_size(current_database())"
        empty_size = self.hospital.value(database_size)

        self.admit(SMALL)
        self.small_screens, _ = screens.measure(self.hospital)
        samples = [self.baselines()]
        empty = self.admit(2 * self.share)
        samples.append(self.baselines())
        self.admit(self.total - self.admitted - 2 * self.share)
        samples.append(self.baselines())
        full = self.admit(2 * self.share)
        copy, each = map(statistics.median, zip(*samples, strict=True))
        assert self.hospital.value("SELECT count(*) FROM ward.causes") == letters.CAUSES

        rate = self.total / self.intake_seconds
        say("intake", f"{rate:,.0f}/s", f"COPY {copy:,.0f}/s", rate / copy, "0.8x or more")
        say("intake", f"{rate:,.0f}/s", f"commit each {each:,.0f}/s", rate / each, "12x or more")
        say(
            "intake when full",
            f"{full:,.0f}/s",
            f"when empty {empty:,.0f}/s",
            full / empty,
            "0.7x or more",
        )
        disk = (self.hospital.value(database_size) - empty_size) / self.total
        raw = statistics.mean(map(letters.size, self.letters(self.total // 2, 1000)))
        say("disk per entry", f"{disk:,.0f} B", f"raw {raw:,.0f} B", disk / raw, "0.4x or less")

    def screens(self) -> None:
        large, megabytes = screens.measure(self.hospital)
        for step, seconds in large.items():
            small = self.small_screens[step]
            baseline = f"at {SMALL:,}: {small * 1000:.0f} ms"
            say(
                f"console: {step}",
                f"{seconds * 1000:.0f} ms",
                baseline,
                seconds / small,
                "2x, or 20 ms more",
            )
        say("console's peak memory", f"{megabytes:.0f} MB", reach="50 MB")

    def overview(self, when: str) -> None:
        queries = (ROOT / "tui/store/figures/overview.queries.sql").read_text()
        query = re.search(r"-- name: overview\n(.*?)-- name:", queries, re.S)[1]
        viewer = self.hospital.connect("viewer")
        viewer.execute("SET jit = off")
        types = "text, interval, bigint, ward.grain, bigint[], bigint[]"
        viewer.execute(f"PREPARE overview ({types}) AS {query}")
        step, bands = timedelta(minutes=2), "{300,3600,14400,86400,604800}"
        call = f"EXECUTE overview(NULL, '{step}', 180, 'minute', '{bands}', NULL)"
        kept = seconds_of(lambda: viewer.execute(call), 5)
        direct = seconds_of(lambda: self.superuser.execute(baselines.AGGREGATES), 3)
        baseline = f"aggregates {direct * 1000:,.0f} ms"
        say(
            f"Overview's figures{when}",
            f"{kept * 1000:.1f} ms",
            baseline,
            direct / kept,
            "40x faster",
        )

    def settle(self) -> None:
        """So that no step pays for cleaning up after the one before."""
        self.superuser.execute("VACUUM ward.entry")
        self.superuser.execute("CHECKPOINT")

    def change(self, name: str, first: int, call: str) -> dict:
        """One SQL call on `share` entries, beside a bare UPDATE of as many others."""
        self.settle()
        bare = baselines.bare_update_seconds(self.superuser, first + self.share, self.share)
        ids = f"ARRAY(SELECT generate_series({first}, {first + self.share - 1})::bigint)"
        versions = f"array_fill(0, ARRAY[{self.share}])"
        query = f"SELECT * FROM ward.{call.format(ids=ids, versions=versions)}"
        self.settle()
        began = time.monotonic()
        (change,) = self.hospital.sql(query, login="operator")
        seconds = time.monotonic() - began
        assert change["changed"] == self.share
        say(
            f"{name} {self.share:,}",
            f"{seconds:.2f} s",
            f"UPDATE {bare:.2f} s",
            seconds / bare,
            "2x or less",
        )
        return change

    def edit(self, first: int, terms: str) -> None:
        """`terms` choose the `share` entries from `first` on."""
        self.settle()
        seconds, megabytes = edits.bulk_set(self.hospital, BINARY, terms)
        assert self.hospital.value("SELECT count(*) FROM ward.edit") == self.share
        self.settle()
        bare = edits.bare_seconds(self.superuser, first, self.share)
        baseline = f"UPDATE of payloads {bare:.2f} s"
        say(f"edit {self.share:,}", f"{seconds:.2f} s", baseline, seconds / bare, "3x or less")
        say("edit's peak memory", f"{megabytes:.0f} MB", reach="100 MB")

    def replay(self, batch: int) -> None:
        def reached(condition: str) -> None:
            query = f"SELECT {condition} FROM ward.batch WHERE id = {batch}"
            wait_for(lambda: self.hospital.value(query), condition, timeout=600, interval=0.05)

        worker = self.hospital.worker()
        reached("state = 'pending'")
        copy, _ = self.baselines()
        self.settle()
        self.hospital.sql("SELECT ward.approve_batch(%s)", [batch], login="approver")
        rate = self.share / seconds_of(lambda: reached(f"sent = {self.share}"))
        assert sum(self.hospital.kafka.end_offsets("orders")) == self.share
        say("replay", f"{rate:,.0f}/s", f"COPY {copy:,.0f}/s", rate / copy, "0.5x or more")
        megabytes = max(self.worker_megabytes, screens.peak_megabytes(worker.process.pid))
        say("worker's peak memory", f"{megabytes:.0f} MB", reach="256 MB")
        worker.stop()

    def run(self) -> None:
        self.intake()
        self.screens()
        self.overview("")
        lookup.measure(self.hospital, seconds_of, say)
        self.change("assign", 2 * self.share + 1, "assign({ids}, {versions}, 'operator')")
        plan = self.change("plan", 1, "replay({ids}, {versions}, 'bench', rate => 0, canary => 0)")
        self.replay(plan["batch"])
        self.overview(", after the replay")
        self.edit(2 * self.share + 1, "owner:operator")


def open_hospital(stack: contextlib.ExitStack, postgres: Postgres, kafka: Kafka | None) -> Hospital:
    runner = Ward(stack.enter_context(services.scratch_directory()), binary=BINARY)
    runner.env["G_SLICE"] = None
    hospital = stack.enter_context(contextlib.closing(Hospital(postgres, kafka, runner)))
    hospital.init()
    return hospital


def measure(transport: str, postgres: Postgres, total: int) -> None:
    with contextlib.ExitStack() as stack:
        place = stack.enter_context(services.scratch_directory())
        if transport == "kafka":
            assert total >= 5 * SMALL, f"the least size is {5 * SMALL}"
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            kafka = stack.enter_context(contextlib.closing(Kafka(broker)))
            Bench(open_hospital(stack, postgres, kafka), total).run()
            payments = stack.enter_context(contextlib.closing(Kafka(broker)))
            plain, declared = (open_hospital(stack, postgres, payments) for _ in range(2))
            fields.measure(plain, declared, min(100_000, total // 10), say)
        elif transport == "shapes":
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            timed = stack.enter_context(Postgres(place / "pg", True, POSTGRES | TIMED))

            def fresh(own: contextlib.ExitStack) -> Hospital:
                return open_hospital(
                    own, timed, own.enter_context(contextlib.closing(Kafka(broker)))
                )

            shapes.measure(fresh, say)
        elif transport == "workers":
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            kafka = stack.enter_context(contextlib.closing(Kafka(broker)))
            workers.measure(kafka, lambda own: open_hospital(own, postgres, kafka), total, say)
        elif transport == "hook":
            count = hooks.CALLS * min(total, USUAL) // USUAL
            hooks.measure(open_hospital(stack, postgres, None), count, say)
        else:
            broker = stack.enter_context(queues.open_broker(transport, place))
            count = broker.messages * min(total, USUAL) // USUAL
            queues.measure(broker, open_hospital(stack, postgres, None), count, say)


def main(total: int, transports: list[str]) -> None:
    print(f"| At {total:,} entries | ward | Baseline | Ratio | Aim |\n" + "| --- " * 5 + "|")
    with (
        services.scratch_directory() as place,
        Postgres(place / "postgres", durable=True, settings=POSTGRES) as postgres,
    ):
        for transport in transports or ["kafka", "workers", "hook", *queues.NAMES, "shapes"]:
            measure(transport, postgres, total)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
