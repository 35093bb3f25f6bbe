"""Intake and replay of each queue transport, beside a plain script on the broker's usual client.

A transport brings a module in brokers/, with a subclass of `Broker` named `Bench`.
"""

import contextlib
import importlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from bench import screens
from support.hospital import Hospital
from support.waiting import wait_for
from support.ward import Environment

NAMES = sorted(path.stem for path in Path(__file__).with_name("brokers").glob("[a-z]*.py"))

# Where a plain script puts the letters.
TABLE = "CREATE TABLE public.plain (id text, body bytea, details text)"


class Broker(contextlib.ExitStack, ABC):
    """A server, in `directory`, that runs from when this is made until it is closed."""

    title: str
    config: str  # ward's
    env: ClassVar[Environment] = {}  # ward's too
    messages = 200_000  # at the usual size of the benchmark

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory

    @abstractmethod
    def fill(self, count: int) -> None:
        """Leaves just so many dead letters of about 1 KB, and nothing in their origin queue."""

    @abstractmethod
    def plain_intake(self, conninfo: str) -> float:
        """Commits them all to the table `plain`, in batches. Returns the seconds."""

    @abstractmethod
    def plain_replay(self, conninfo: str) -> float:
        """Then sends them all back. Returns the seconds."""

    @abstractmethod
    def waiting(self) -> int:
        """In the origin queue, which nothing reads."""


def open_broker(name: str, directory: Path) -> Broker:
    return importlib.import_module(f"bench.brokers.{name}").Bench(directory)


def measure(broker: Broker, hospital: Hospital, count: int, say: Callable[..., None]) -> None:
    superuser, conninfo = hospital.connect("postgres"), hospital.conninfo("postgres")
    superuser.execute(TABLE)
    broker.fill(count)
    superuser.execute("CHECKPOINT")
    plain = {"intake": broker.plain_intake(conninfo), "replay": broker.plain_replay(conninfo)}
    assert superuser.execute("SELECT count(*) FROM plain").fetchone() == (count,)
    assert broker.waiting() == count
    superuser.execute("DROP TABLE plain")

    def seconds_until(query: str) -> float:
        began = time.monotonic()
        wait_for(lambda: hospital.value(query), query, timeout=1200, interval=0.05)
        return time.monotonic() - began

    broker.fill(count)
    hospital.config(broker.config)
    hospital.env |= broker.env
    hospital.rules("[approval]\nthreshold = 0\n[replay]\nmax_lag = 100000000\n")
    superuser.execute("CHECKPOINT")
    worker = hospital.worker()
    ward = {"intake": seconds_until(f"SELECT sum(entries) = {count} FROM ward.tallies")}
    replay = ("replay", "state:open", "--rate", 0, "--canary", 0, "--why", "bench", "--yes")
    (batch,) = hospital.json(*replay, login="operator")
    seconds_until("SELECT state = 'pending' FROM ward.batch")
    superuser.execute("VACUUM ward.entry")
    superuser.execute("CHECKPOINT")
    hospital.sql("SELECT ward.approve_batch(%s)", [batch["id"]], login="approver")
    ward["replay"] = seconds_until(f"SELECT sent = {count} FROM ward.batch")
    assert broker.waiting() == count

    for step, seconds in ward.items():
        rates = f"{count / seconds:,.0f}/s", f"script {count / plain[step]:,.0f}/s"
        say(f"{broker.title} {step}, {count:,}", *rates, plain[step] / seconds, "0.8x or more")
    megabytes = screens.peak_megabytes(worker.process.pid)
    say(f"{broker.title}: worker's peak memory", f"{megabytes:.0f} MB", reach="256 MB")
    worker.stop()
