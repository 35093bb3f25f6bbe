"""What the actors of a setting share."""

import random
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import psycopg

from chaos.teams import TEAMS
from support.hospital import Hospital

PARTITIONS = 3
GROUP = "billing"
OPERATORS = ("operator", "operator2", "operator3")

# A replay of more entries than this needs a second login.
THRESHOLD = 20

RULES = f"""
[approval]
threshold = {THRESHOLD}
window = 1s
[replay]
rate = 0
canary = 0
settle = 1s
max_returns = 50%
[route sums]
match = *
amount = amount
{"".join(team.rules for team in TEAMS)}"""

# Topics on some cluster: its address, and their names.
Site = tuple[str, list[str]]

# From and until, in Unix time.
Span = tuple[float, float]


class Window(NamedTuple):
    opens: float
    closes: float | None


class Edit(NamedTuple):
    ids: frozenset[int]
    amount: int


@dataclass
class Scene:
    hospital: Hospital
    topics: list[str]
    records: int
    faults: int
    seed: int
    awaited: list[str]  # the happenings of errands.py that were not seen yet
    rules: str = RULES
    canaries_pass: bool = True  # without a person
    orders_per_key: int = 4
    envelopes: bool = False  # dead letters are JSON envelopes, and not Spring's
    forbidden: list[Site] = field(default_factory=list)  # where no replay may go
    before_restore: set[tuple] = field(default_factory=set)  # places of the replays until then
    placed: int = 0  # orders so far
    started: float = field(default_factory=time.monotonic)
    calm: threading.Event = field(default_factory=threading.Event)  # no more faults or new work
    consuming: threading.Event = field(default_factory=threading.Event)  # the application is
    over: threading.Event = field(default_factory=threading.Event)
    outage: threading.Event = field(default_factory=threading.Event)  # a server is down
    killed: Counter[str] = field(default_factory=Counter)  # workers, by step
    inflicted: Counter[str] = field(default_factory=Counter)  # the other faults, by kind
    freezes: list[Span] = field(default_factory=list)
    outages: list[Span] = field(default_factory=list)
    windows: dict[str, Window] = field(default_factory=dict)  # that people asked for, by the why
    edits: dict[str, Edit] = field(default_factory=dict)  # likewise
    actions: Counter[str] = field(default_factory=Counter)  # those that ward said it had done
    whys: list[str] = field(default_factory=list)  # theirs, each unique
    problems: list[str] = field(default_factory=list)  # each fails the setting
    _thread: threading.local = field(default_factory=threading.local)  # has its connection

    def dice(self, actor: str) -> random.Random:
        """Each actor has its own, so that its choices do not depend on the others' timing."""
        return random.Random(f"{self.seed} {actor}")

    def note(self, text: str) -> None:
        print(f"{time.monotonic() - self.started:5.0f} s  {text}", flush=True)

    def rows(self, query: str) -> list[tuple]:
        """No rows while PostgreSQL is down."""
        try:
            if not getattr(self._thread, "database", None):
                self._thread.database = self.hospital.postgres.connect(self.hospital.database)
            return self._thread.database.execute(query, prepare=False).fetchall()
        except psycopg.OperationalError:
            self._thread.database = None
            return []
