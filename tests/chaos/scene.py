"""What the actors of a campaign share."""

import random
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import psycopg

from support.hospital import Hospital

TOPICS = [f"orders{n}" for n in range(6)]
PARTITIONS = 3
GROUP = "billing"

# A replay of more entries than this needs a second login.
THRESHOLD = 20


@dataclass
class Scene:
    hospital: Hospital
    records: int
    kills: int
    seed: int
    started: float = field(default_factory=time.monotonic)
    calm: threading.Event = field(default_factory=threading.Event)  # no more faults or new work
    over: threading.Event = field(default_factory=threading.Event)
    outage: threading.Event = field(default_factory=threading.Event)  # a server is down
    killed: Counter[str] = field(default_factory=Counter)  # workers, by step
    outages: Counter[str] = field(default_factory=Counter)  # by server
    freezes: list[tuple[float, float]] = field(default_factory=list)  # from and until, Unix time
    actions: Counter[str] = field(default_factory=Counter)  # those that ward said it had done
    whys: list[str] = field(default_factory=list)  # theirs, each unique
    crashes: list[str] = field(default_factory=list)  # ends of ward that the campaign did not cause

    def dice(self, actor: str) -> random.Random:
        """Each actor has its own, so that its choices do not depend on the others' timing."""
        return random.Random(f"{self.seed} {actor}")

    def say(self, text: str) -> None:
        print(f"{time.monotonic() - self.started:5.0f} s  {text}", flush=True)

    def rows(self, query: str) -> list[tuple]:
        """No rows while PostgreSQL is down."""
        try:
            with self.hospital.postgres.connect(self.hospital.database) as connection:
                return connection.execute(query).fetchall()
        except psycopg.OperationalError:
            return []
