"""Whether retention keeps up with intake, and whether the space that it frees is used again."""

import time

from bench import sizing
from bench.main_path import Bench
from bench.report import say, seconds_of, step
from support.waiting import wait_for

REMOVED = "SELECT coalesce(sum(entries), 0)::bigint FROM ward.audits WHERE action = '{}'"
RECEIPTS = """INSERT INTO ward.receipt (source_id, name, entry_id, kept_until)
SELECT 0, md5(n::text), n, now() - interval '1 day' FROM generate_series(1, %s) n"""


class Retention:
    """Takes the oldest entries, from the first that the other measures left alone."""

    def __init__(self, bench: Bench, rules: str) -> None:
        self.bench = bench
        self.hospital = bench.hospital
        self.rules = rules
        self.count = 3 * bench.share
        self.next = 3 * bench.share + 1
        self.intake = bench.admitted / bench.intake_seconds

    def keep(self, settings: str) -> None:
        approval = f"[approval]\nthreshold = {2 * self.count}\n"
        self.hospital.rules(f"{approval}[retention]\n{settings}\n{self.rules}")

    def close(self) -> None:
        self.keep("")
        resolve = """SELECT changed FROM ward.resolve(
            ARRAY(SELECT generate_series(%s::bigint, %s::bigint)), NULL, 'bench')"""
        wal = sizing.wal_position(self.bench.superuser)
        for first in range(self.next, self.next + self.count, self.bench.share):
            ends = [first, first + self.bench.share - 1]
            assert self.hospital.value(resolve, ends, "operator") == self.bench.share
        self.closing_wal = sizing.wal_position(self.bench.superuser) - wal
        self.next += self.count

    def say_rate(self, what: str, rate: float) -> None:
        baseline = f"intake {self.intake:,.0f}/s"
        say(f"retention: {what}", f"{rate:,.0f}/s", baseline, rate / self.intake, "1x or more")

    def stage(self, what: str, settings: str, action: str) -> float:
        self.keep(settings)
        before = self.hospital.value(REMOVED.format(action))
        seconds, wal = self.bench.drain()
        removed = self.hospital.value(REMOVED.format(action)) - before
        assert removed >= self.count
        self.say_rate(what, removed / seconds)
        say(f"WAL per entry: retention of {what}", f"{wal / removed:,.0f} B")
        return seconds / removed

    def alone(self) -> None:
        self.bench.drain()  # whatever the replay left for a worker to do
        self.close()
        say("WAL per entry: resolve", f"{self.closing_wal / self.count:,.0f} B")
        seconds = self.stage("payloads", "keep_payload = 0", "drop-payload")
        seconds += self.stage("entries", "keep_payload = 0\nkeep_entry = 0", "delete")
        self.say_rate("payloads and then entries", 1 / seconds)

    def space(self) -> None:
        superuser = self.bench.superuser
        self.keep("")
        sizing.vacuum(superuser, f"after retention of {self.count:,}")
        before = sizing.table_bytes(superuser, "entry", "failure")
        self.bench.admit(self.count)
        grown = (sizing.table_bytes(superuser, "entry", "failure") - before) / self.count
        usual = before / (self.bench.admitted - self.count)
        say(
            "disk per entry admitted after that",
            f"{grown:,.0f} B",
            f"before {usual:,.0f} B",
            grown / usual,
        )

    def receipts(self) -> None:
        """Kafka needs none, so these are made up."""
        self.bench.superuser.execute(RECEIPTS, [self.bench.share])
        sizing.say_tables(self.bench.superuser, ["receipt"], self.bench.share, "receipt")
        seconds = seconds_of(lambda: self.hospital.sql("SELECT ward.sweep()", login="worker"))
        assert self.hospital.value("SELECT count(*) FROM ward.receipt") == 0
        self.say_rate("receipts", self.bench.share / seconds)

    def beside_intake(self) -> None:
        """One worker has as many payloads to drop as letters to admit, and an operator works on."""
        hospital = self.hospital
        self.close()
        self.bench.produce(self.count)
        self.keep("keep_payload = 0")
        dropped = hospital.value(REMOVED.format("drop-payload")) + self.count
        goals = {
            "intake": f"SELECT sum(admitted) >= {self.bench.admitted} FROM ward.sources",
            "retention": f"SELECT ({REMOVED.format('drop-payload')}) >= {dropped}",
        }
        ended: dict[str, float] = {}
        holds: list[float] = []

        def both_ended() -> bool:
            hold = f"SELECT ward.hold('{{{self.next + len(holds)}}}', NULL, 'bench')"
            holds.append(seconds_of(lambda: hospital.sql(hold, login="operator")))
            for name, query in goals.items():
                if name not in ended and hospital.value(query):
                    ended[name] = time.monotonic() - began
            return len(ended) == len(goals)

        self.bench.superuser.execute("CHECKPOINT")
        began = time.monotonic()
        worker = hospital.worker()
        try:
            wait_for(both_ended, lambda: f"both, of {ended}", timeout=120, interval=0.2)
        finally:
            worker.stop()
        retention, intake = (self.count / ended[name] for name in ("retention", "intake"))
        say(
            "retention of payloads, beside intake",
            f"{retention:,.0f}/s",
            f"intake meanwhile {intake:,.0f}/s",
            retention / intake,
            "1x or more",
        )
        say("an operator's slowest hold, beside both", f"{max(holds) * 1000:,.0f} ms")


def measure(bench: Bench, rules: str) -> None:
    retention = Retention(bench, rules)
    for part in (retention.alone, retention.space, retention.receipts, retention.beside_intake):
        with step(f"retention: {part.__name__.replace('_', ' ')}"):
            part()
