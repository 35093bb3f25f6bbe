"""The main path of one hospital on Kafka: intake, assign, plan, replay and edit."""

import os
import statistics
import subprocess
import time

from bench import baselines, edits, letters, lookup, screens, sizing
from bench.report import say, seconds_of, step
from support.hospital import Hospital
from support.waiting import wait_for

SMALL = 10_000


class Bench:
    """`label` ends the name of each measure."""

    def __init__(self, hospital: Hospital, total: int, label: str = "") -> None:
        self.hospital = hospital
        self.total = total
        self.label = label
        self.small = min(SMALL, total // 5)
        self.share = min(100_000, total // 10)
        self.superuser = hospital.connect("postgres")
        self.origin = hospital.kafka.topic("orders", letters.PARTITIONS)
        self.topic = hospital.kafka.dead_letter_topic("orders")
        self.admitted = 0
        self.intake_seconds = 0.0
        self.intake_wal = 0
        self.worker_megabytes = 0.0

    def say(self, measure: str, *columns: object, **named: object) -> None:
        say(measure + self.label, *columns, **named)

    def letters(self, first: int, count: int):
        return letters.letters(self.origin, first, count, self.total)

    def produce(self, count: int) -> None:
        letters.produce_range(
            self.hospital.kafka, self.topic, self.origin, self.admitted, count, self.total
        )
        self.admitted += count
        os.sync()

    def drain(self) -> tuple[float, int]:
        """The seconds and the WAL bytes of the whole life of `ward worker --once`."""
        self.superuser.execute("CHECKPOINT")
        env = {"WARD_DATABASE": self.hospital.conninfo("worker"), **self.hospital.env}
        log = self.hospital.runner.directory / "drain.log"
        wal = sizing.wal_position(self.superuser)
        began = time.monotonic()
        with log.open("w") as out:
            command = [self.hospital.runner.binary, "worker", "--once"]
            worker = subprocess.Popen(command, env=env, stderr=out)
        # Not getrusage(), whose peak includes that of this process before the exec.
        while worker.poll() is None:
            self.worker_megabytes = max(self.worker_megabytes, screens.peak_megabytes(worker.pid))
            time.sleep(0.02)
        seconds = time.monotonic() - began
        assert worker.returncode == 0, log.read_text()[-2000:]
        return seconds, sizing.wal_position(self.superuser) - wal

    def admit(self, count: int) -> float:
        """Records a second."""
        self.produce(count)
        seconds, wal = self.drain()
        assert self.hospital.value("SELECT sum(admitted) FROM ward.sources") == self.admitted
        self.intake_seconds += seconds
        self.intake_wal += wal
        return count / seconds

    def baselines(self) -> tuple[float, float]:
        """Taken between the rounds of intake, since a machine's speed drifts."""
        file = self.hospital.runner.directory / "baseline.copy"
        return (
            baselines.copy_rate(self.superuser, self.letters(0, self.share), file),
            baselines.commit_each_rate(self.superuser, self.letters(0, min(5000, self.share))),
        )

    def intake(self) -> None:
        database_size = "SELECT pg_database_size(current_database())"
        empty_size = self.hospital.value(database_size)

        self.admit(self.small)
        samples = [self.baselines()]
        empty = self.admit(2 * self.share)
        samples.append(self.baselines())
        self.admit(self.total - self.admitted - 2 * self.share)
        samples.append(self.baselines())
        full = self.admit(2 * self.share)
        copy, each = map(statistics.median, zip(*samples, strict=True))
        assert self.hospital.value("SELECT count(*) FROM ward.causes") <= letters.CAUSES
        assert self.hospital.value("SELECT sum(entries) FROM ward.tallies") == self.total

        rate = self.total / self.intake_seconds
        say("intake", f"{rate:,.0f}/s", f"COPY {copy:,.0f}/s", rate / copy, "1.0x, and on to 1.5x")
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
        say("WAL per entry: intake", f"{self.intake_wal / self.total:,.0f} B")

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
        self.say(
            f"{name} {self.share:,}",
            f"{seconds:.2f} s",
            f"UPDATE {bare:.2f} s",
            seconds / bare,
            "1.5x or less",
        )
        return change

    def edit(self, first: int, terms: str) -> None:
        """`terms` choose the `share` entries from `first` on."""
        self.settle()
        seconds, megabytes = edits.bulk_set(self.hospital, self.hospital.runner.binary, terms)
        assert self.hospital.value("SELECT count(*) FROM ward.edit") == self.share
        self.settle()
        bare = edits.bare_seconds(self.superuser, first, self.share)
        baseline = f"UPDATE of payloads {bare:.2f} s"
        say(f"edit {self.share:,}", f"{seconds:.2f} s", baseline, seconds / bare, "3x or less")
        say("edit's peak memory", f"{megabytes:.0f} MB", reach="100 MB")

    def replay(self, batch: int) -> None:
        def reached(condition: str) -> None:
            query = f"SELECT {condition} FROM ward.batch WHERE id = {batch}"
            wait_for(lambda: self.hospital.value(query), condition, timeout=180, interval=0.05)

        worker = self.hospital.worker()
        try:
            reached("state = 'pending'")
            copy, _ = self.baselines()
            self.settle()
            wal = sizing.wal_position(self.superuser)
            self.hospital.sql("SELECT ward.approve_batch(%s)", [batch], login="approver")
            rate = self.share / seconds_of(lambda: reached(f"sent = {self.share}"))
            wal = sizing.wal_position(self.superuser) - wal
            megabytes = max(self.worker_megabytes, screens.peak_megabytes(worker.process.pid))
        finally:
            worker.stop()
        assert sum(self.hospital.kafka.end_offsets("orders")) == self.share
        self.say("replay", f"{rate:,.0f}/s", f"COPY {copy:,.0f}/s", rate / copy, "0.9x or more")
        self.say("WAL per entry: replay", f"{wal / self.share:,.0f} B")
        self.say("worker's peak memory", f"{megabytes:.0f} MB", reach="256 MB")

    def changes(self) -> None:
        with step(f"lookup{self.label}"):
            self.superuser.execute("ANALYZE")  # or the bare join scans every failure
            lookup.measure(self.hospital, seconds_of, self.say)
        with step(f"assign{self.label}"):
            self.change("assign", 2 * self.share + 1, "assign({ids}, {versions}, 'operator')")
        with step(f"plan and replay{self.label}"):
            call = "replay({ids}, {versions}, 'bench', rate => 0, canary => 0)"
            self.replay(self.change("plan", 1, call)["batch"])

    def run(self) -> None:
        with step("intake"):
            self.intake()
        self.changes()
        with step("edit"):
            self.edit(2 * self.share + 1, "owner:operator")
