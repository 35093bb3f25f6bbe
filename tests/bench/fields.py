"""Breakdowns of one large cause, and what declared fields cost intake."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from bench import letters, screens
from support.hospital import Hospital

RULES = (
    "[route all]\nmatch = *\nfields = merchant, amount\namount = amount\namount_per = currency\n"
)
ROUNDS = 4
COUNT_AND_SUM = """reduce (inputs | .value | fromjson) as $v ({};
    .[$v.merchant] |= {entries: (.entries + 1), sum: (.sum + $v.amount)}) | map(.entries)"""


def _payments(origin: str, first: int, count: int, total: int) -> Iterator[letters.Letter]:
    """`shop` equals `merchant`, and is not declared."""
    for n, (key, value, *rest) in enumerate(letters.letters(origin, first, count, total, causes=1)):
        yield key, b'{"merchant":"m_%03d","shop":"m_%03d",' % (n % 200, n % 200) + value[1:], *rest


def _run(
    hospital: Hospital, login: str, *words: str, then: list[str] | None = None
) -> tuple[float, float, str]:
    """Seconds, ward's peak megabytes, and the output."""
    env = {"WARD_DATABASE": hospital.conninfo(login), "PATH": os.environ["PATH"], **hospital.env}
    output = hospital.runner.directory / "output"
    with output.open("w") as out, contextlib.ExitStack() as stack:
        began = time.monotonic()
        ward = subprocess.Popen(
            [hospital.runner.binary, *words], env=env, stdout=subprocess.PIPE if then else out
        )
        stack.enter_context(ward)
        last = (
            stack.enter_context(subprocess.Popen(then, stdin=ward.stdout, stdout=out))
            if then
            else ward
        )
        megabytes = 0.0
        while ward.poll() is None:
            megabytes = max(megabytes, screens.peak_megabytes(ward.pid))
            time.sleep(0.005)
        assert (ward.returncode, last.wait()) == (0, 0)
        return time.monotonic() - began, megabytes, output.read_text()


def _intake(plain: Hospital, declared: Hospital, count: int, say: Callable) -> None:
    """Both read the same letters, and take turns to go first."""
    kafka = plain.kafka
    origin, topic = kafka.topic("orders", letters.PARTITIONS), kafka.dead_letter_topic("orders")
    seconds = {plain: 0.0, declared: 0.0}
    step = count // ROUNDS
    for turn in range(ROUNDS):
        letters.produce(kafka, topic, _payments(origin, turn * step, step, count))
        for hospital in (plain, declared) if turn % 2 else (declared, plain):
            hospital.sql("CHECKPOINT", login="postgres")
            seconds[hospital] += _run(hospital, "worker", "worker", "--once")[0]
    assert declared.value("SELECT sum(entries) FROM ward.stake WHERE summed") == count
    with_fields, without = count / seconds[declared], count / seconds[plain]
    say(
        "intake with declared fields",
        f"{with_fields:,.0f}/s",
        f"without {without:,.0f}/s",
        with_fields / without,
        "0.9x or more",
    )


def measure(plain: Hospital, declared: Hospital, count: int, say: Callable) -> None:
    count -= count % ROUNDS
    declared.rules(RULES)
    _intake(plain, declared, count, say)
    declared.sql("VACUUM ANALYZE", login="postgres")

    def median(*words: str, then: list[str] | None = None) -> tuple[float, float]:
        runs = [_run(declared, "operator", *words, then=then) for _ in range(3)]
        text = runs[0][2]
        counts = (
            json.loads(text) if then else [json.loads(row)["entries"] for row in text.splitlines()]
        )
        assert sum(counts) == count
        return statistics.median(run[0] for run in runs), max(run[1] for run in runs)

    piped, _ = median(
        "export", "cause:1", "--payloads", "--format", "jsonl", then=["jq", "-n", COUNT_AND_SUM]
    )
    for path, kind, aim in (
        ("merchant", "a declared", "5x faster"),
        ("shop", "another", "1x or more"),
    ):
        seconds, megabytes = median(
            "--json", "breakdown", "cause:1", "--by", path, "--sum", "amount"
        )
        say(
            f"breakdown of {count:,} by {kind} field",
            f"{seconds:.2f} s",
            f"export and jq {piped:.2f} s",
            piped / seconds,
            aim,
        )
    say("a scan's peak memory", f"{megabytes:.0f} MB", reach="100 MB")
