"""Work whose cost could grow faster than its size, each at its usual size and at ten times that."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bench import letters, screens
from support import seed
from support.hospital import Hospital
from support.waiting import wait_for

LINEAR, FLAT = "12x or less", "2x or less"


@dataclass
class Figure:
    measure: str
    value: float
    unit: str
    aim: str


Shape = Callable[[Hospital, int], Iterator[Figure]]


def run(hospital: Hospital, *args: str, login: str = "operator") -> tuple[float, float]:
    """The seconds and the peak MB of one command."""
    env = {"HOME": str(hospital.runner.directory), **hospital.env}
    env["WARD_DATABASE"] = hospital.conninfo(login)
    megabytes = 0.0
    began = time.monotonic()
    process = subprocess.Popen([hospital.runner.binary, *args], env=env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        megabytes = max(megabytes, screens.peak_megabytes(process.pid))
        time.sleep(0.005)
    assert process.returncode == 0
    return time.monotonic() - began, megabytes


def seconds(hospital: Hospital, *args: str) -> float:
    return statistics.median(run(hospital, *args)[0] for _ in range(3))


def admit(hospital: Hospital, topic: str, records: Iterator[letters.Letter]) -> float:
    """The seconds that the database takes over them, which leaves out the worker's start."""
    spent = (
        "SELECT coalesce(sum(total_exec_time), 0) / 1000 FROM pg_stat_statements WHERE query ~ %s"
    )
    hospital.sql("CREATE EXTENSION IF NOT EXISTS pg_stat_statements", login="postgres")
    hospital.kafka.topic(topic, letters.PARTITIONS)
    letters.produce(hospital.kafka, hospital.kafka.dead_letter_topic(topic), records)
    before = hospital.value(spent, ["admit_chunk"], "postgres")
    run(hospital, "worker", "--once", login="worker")
    return hospital.value(spent, ["admit_chunk"], "postgres") - before


def usual_letters(hospital: Hospital, topic: str, count: int) -> Iterator[letters.Letter]:
    return letters.letters(hospital.kafka.name(topic), 0, count, count, causes=20)


def loop(hospital: Hospital, count: int) -> Iterator[Figure]:
    (letter,) = usual_letters(hospital, "orders", 1)
    spent = admit(hospital, "orders", iter([letter] * count))
    yield Figure("one record, so many times", spent, "s", LINEAR)
    hospital.sql("ANALYZE")
    spent = admit(hospital, "orders", iter([letter] * 500))
    yield Figure("500 times more", spent, "s", FLAT)
    spent = admit(hospital, "stock", usual_letters(hospital, "stock", 2000))
    yield Figure("2,000 letters of another topic", spent, "s", FLAT)
    assert hospital.value("SELECT failures FROM ward.entries WHERE id = 1") == count + 500
    terminal = hospital.console(env={"WARD_BROKERS": None})
    terminal.type("3")
    terminal.wait_for_text("ORD-")
    terminal.type("/id:1\r")
    terminal.wait_for_text("1 entry")
    terminal.type("\r")
    terminal.wait_for_text("dead-lettered")
    terminal.press("tab")
    terminal.wait_for_text("failed again")
    yield Figure("console on its entry", screens.peak_megabytes(terminal.process.pid), "MB", FLAT)


def _groupings(hospital: Hospital) -> Iterator[Figure]:
    for by in ("cause", "route", "incident"):
        yield Figure(f"`causes --by {by}`", seconds(hospital, "causes", "--by", by), "s", LINEAR)


def routes(hospital: Hospital, count: int) -> Iterator[Figure]:
    seed.many_causes(hospital, routes=count, each=1)
    hospital.sql("ANALYZE")
    yield from _groupings(hospital)


def causes(hospital: Hospital, count: int) -> Iterator[Figure]:
    seed.many_causes(hospital, routes=100, each=count // 100)
    hospital.sql("ANALYZE")
    yield from _groupings(hospital)
    terminal = hospital.console(env={"WARD_BROKERS": None})
    for keys, shown in (("2", "cause"), ("b", "reason"), ("b", "route"), ("bb", "incident")):
        terminal.type(keys)
        terminal.wait_for_text(f"{count:,} entries" if shown != "incident" else "incident")
        terminal.wait_until(lambda s=shown: s in terminal.text)
    yield Figure("console on Causes", screens.peak_megabytes(terminal.process.pid), "MB", "50 MB")


def history(hospital: Hospital, count: int) -> Iterator[Figure]:
    admit(hospital, "orders", usual_letters(hospital, "orders", count))
    hospital.ward("assign", "state:open", "--owner", "operator", "--yes")
    hospital.sql("ANALYZE")
    for form in ((), ("--json",)):
        name = " ".join(("history", *form))
        listed = seconds(hospital, *form, "list", "state:open")
        told = seconds(hospital, *form, "history", "state:open")
        yield Figure(f"`{name}`", told, "s", LINEAR)
        yield Figure(f"`{name}` against `list`", told / listed, "x", "5 or less")


def headers(hospital: Hospital, count: int) -> Iterator[Figure]:
    more = [(f"h{n}", b"v") for n in range(count)]
    wide = ((*letter[:4], letter[4] + more) for letter in usual_letters(hospital, "orders", 100))
    admit(hospital, "orders", wide)
    spent, megabytes = run(hospital, "export", "--payloads")
    yield Figure("`export --payloads`", spent, "s", LINEAR)
    yield Figure("`export --payloads`", megabytes, "MB", "100 MB")
    yield Figure("`list header:`", run(hospital, "list", "header:h7")[1], "MB", "100 MB")


def table(hospital: Hospital, count: int) -> Iterator[Figure]:
    def fail(rows: int, ago: str) -> float:
        """Until a worker has admitted them."""
        add = "INSERT INTO dead (at) SELECT now() - %s::interval * n FROM generate_series(1, %s) n"
        total = "SELECT coalesce(sum(admitted), 0) FROM ward.sources"
        wanted = hospital.value(total) + rows
        began = time.monotonic()
        hospital.sql(add, [ago, rows])
        wait_for(lambda: hospital.value(total) == wanted, timeout=300, interval=0.005)
        return time.monotonic() - began

    hospital.env = {}
    hospital.sql("""CREATE TABLE dead (id bigserial PRIMARY KEY, at timestamptz);
                    CREATE INDEX ON dead (at); GRANT SELECT ON dead TO worker""")
    section = "[table dead]\nquery = SELECT id, at AS failed_at FROM dead\nevery = 20ms\n"
    for key, aim in (("", LINEAR), ("late = 10s", FLAT)):
        hospital.config(f"{section}{key}\n")
        worker = hospital.worker()
        fail(1, "0")
        if not key:
            yield Figure("the first read", fail(count, "1 minute"), "s", LINEAR)
            hospital.sql("ANALYZE")
        spent = statistics.median(fail(100, "0") for _ in range(7))
        yield Figure("100 new rows" + (", with `late`" if key else ""), spent, "s", aim)
        if not key:
            yield Figure("worker", screens.peak_megabytes(worker.process.pid), "MB", "256 MB")
        worker.stop()


SHAPES: list[tuple[Shape, int, str]] = [
    (loop, 2000, "letters of a loop"),
    (routes, 500, "routes"),
    (causes, 2000, "causes"),
    (history, 2000, "entries"),
    (headers, 1000, "headers"),
    (table, 10_000, "rows of a table"),
]


def measure(open_hospital: Callable[[contextlib.ExitStack], Hospital], say: Callable) -> None:
    def figures(shape: Shape, count: int) -> list[Figure]:
        with contextlib.ExitStack() as stack:
            return list(shape(open_hospital(stack), count))

    for shape, count, noun in SHAPES:
        for usual, large in zip(*map(partial(figures, shape), (count, 10 * count)), strict=True):
            say(
                f"{10 * count:,} {noun}: {large.measure}",
                f"{large.value:.3g} {large.unit}",
                f"at {count:,}: {usual.value:.3g} {usual.unit}",
                large.value / usual.value,
                large.aim,
            )
