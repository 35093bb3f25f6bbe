"""An application that keeps its tasks in a PostgreSQL of its own, for tables and hooks."""

import contextlib
import json
import threading
from abc import abstractmethod
from typing import NamedTuple

import psycopg

from chaos import faults, queues
from support.servers.postgres import Postgres

TASKS = """
CREATE TABLE task (
    id bigserial PRIMARY KEY, queue text NOT NULL, body text NOT NULL, marker text)
"""


class Task(NamedTuple):
    id: object
    queue: str
    body: str
    marker: str | None

    @property
    def key(self) -> str:
        return str(json.loads(self.body)["number"])


class Scheduler(queues.Shop):
    canaries_pass = False
    # A hook's chunk is recorded before the next begins.
    steps = tuple(s for s in queues.Shop.steps if s not in ("replay-passed", "replay-recording"))

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.server = self.enter_context(Postgres(self.directory / "scheduler", durable=True))
        with self.server.connect() as database:
            database.execute(TASKS)
            self.prepare(database)
        self.closing = threading.Event()
        application = threading.Thread(target=self._work)
        application.start()
        self.callback(application.join)
        self.callback(self.closing.set)

    @abstractmethod
    def prepare(self, database: psycopg.Connection) -> None: ...

    @abstractmethod
    def give_up(self, database: psycopg.Connection, tasks: list[Task]) -> None:
        """In the transaction that removes them. After a crash it gets the same ones again."""

    def fails(self, task: Task) -> bool:
        seen = task.queue, task.body.encode(), task.marker, task.key.encode()
        return self.journal.fails(*seen, delivery=task.id)

    def _work(self) -> None:
        while not self.closing.wait(0.2):
            with contextlib.suppress(psycopg.OperationalError), self.server.connect() as database:
                while not self.closing.wait(0.1):
                    with database.transaction():
                        taken = database.execute(
                            "DELETE FROM task RETURNING id, queue, body, marker"
                        )
                        tasks = sorted(map(Task._make, taken))
                        self.give_up(database, list(filter(self.fails, tasks)))

    def place(self, queue: str, bodies: list[bytes]) -> None:
        with self.server.connect() as database:
            database.execute(
                "INSERT INTO task (queue, body) SELECT %s, unnest(%s::text[])",
                [queue, [body.decode() for body in bodies]],
            )

    def is_idle(self) -> bool:
        with self.server.connect() as database:
            return not database.execute("SELECT 1 FROM task LIMIT 1").fetchall()

    def disrupt(self) -> None:
        faults.killing(self.scene, "application's database", self.server)()
