"""An application reports its failures with ward.admit(), and gets their replays from hooks.

One queue's go to a URL, several at once, which now and then answers 500 after it did the work. The
other's go to an SQL statement.
"""

import collections
import itertools
import urllib.parse

import psycopg

from chaos import queues
from chaos.scheduler import Scheduler, Task
from support import shop
from support.shop import Reply, Request

REPORT = """
SELECT ward.admit(%s, key => %s, payload_bytes => %s, exception => %s, message => %s,
                  marker => %s, idempotency_key => %s)
"""


class Shop(Scheduler):
    def prepare(self, _: psycopg.Connection) -> None:
        called, queued = self.scene.topics
        self._calls = itertools.count()
        self._unreported: collections.deque[Task] = collections.deque()
        self._falters = False
        self._reporter: psycopg.Connection | None = None
        endpoint = self.enter_context(shop.Shop())
        endpoint.answer = self._answer
        self.config = f"""
[hook {called}]
url = {endpoint.url}/{called}/{{marker}}
concurrency = 4
[hook {queued}]
database = {self.server.conninfo()}
sql = INSERT INTO task (queue, body, marker) VALUES ('{queued}', :payload, :marker)
"""
        for queue in self.scene.topics:
            self.scene.rules += f"[route {queue}]\ntarget_hook = {queue}\n"

    def _answer(self, request: Request) -> Reply:
        _, queue, marker = urllib.parse.unquote(request.path).split("/")
        task = Task(f"call {next(self._calls)}", queue, request.body.decode(), marker)
        if failed := self.fails(task):
            self._unreported.append(task)
        if self._falters:
            self._falters = False
            self.scene.inflicted["call answered 500"] += 1
            return Reply(500)
        return Reply(202 if failed else 200)

    def give_up(self, _: psycopg.Connection, tasks: list[Task]) -> None:
        for task in tasks:
            self._report(task)
        while self._unreported:
            self._report(self._unreported[0])
            self._unreported.popleft()

    def _report(self, task: Task) -> None:
        hospital, failure = self.scene.hospital, self.journal.failure(task.body)
        if not self._reporter or self._reporter.closed:
            self._reporter = hospital.connect("reporter")
        letter = task.queue, task.key, task.body.encode(), failure.exception, failure.message
        self._reporter.execute(REPORT, [*letter, task.marker, str(task.id)])

    def is_idle(self) -> bool:
        return not self._unreported and super().is_idle()

    def disrupt(self) -> None:
        super().disrupt()
        self._falters = True


SETTING = queues.setting(Shop)
