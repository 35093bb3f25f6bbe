"""A scheduler moves failed tasks to a table, which ward reads and requeues from.

One queue's rows are found by checksums, and the other's by their time.
"""

import psycopg

from chaos import queues
from chaos.scheduler import Scheduler, Task

DEAD = """
CREATE TABLE dead (
    id bigserial PRIMARY KEY, queue text, task text, body text, exception text, message text,
    at timestamptz NOT NULL DEFAULT clock_timestamp());
CREATE INDEX ON dead (at)
"""

QUERY = (
    "SELECT id, at AS failed_at, task AS work, body AS payload, exception, message"
    " FROM dead WHERE queue = '{}'"
)
REQUEUE = (
    "WITH gone AS (DELETE FROM dead WHERE id = :id RETURNING queue)"
    " INSERT INTO task (queue, body, marker) SELECT queue, :payload, :marker FROM gone"
)


class Shop(Scheduler):
    def prepare(self, database: psycopg.Connection) -> None:
        database.execute(DEAD)
        self.config = "".join(
            f"[table {queue}]\ndatabase = {self.server.conninfo()}\nevery = 500ms\n"
            f"query = {QUERY.format(queue)}\nrequeue = {REQUEUE}\n" + "late = 1m\n" * number
            for number, queue in enumerate(self.scene.topics)
        )

    def give_up(self, database: psycopg.Connection, tasks: list[Task]) -> None:
        for task in tasks:
            failure = self.journal.failure(task.body)
            database.execute(
                "INSERT INTO dead (queue, task, body, exception, message)"
                " VALUES (%s, %s, %s, %s, %s)",
                [task.queue, task.key, task.body, failure.exception, failure.message],
            )


SETTING = queues.setting(Shop)
