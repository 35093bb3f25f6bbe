"""A real BullMQ application, in Node, whose workers ask the test how each job ends."""

import itertools
import json
import os
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from support.paths import ROOT, TOOLS
from support.servers.redis import Redis
from support.servers.server import HOST
from support.waiting import PATIENCE, wait_for

NODE_ENV = {"PATH": os.environ["PATH"], "NODE_PATH": str(TOOLS / "bullmq/node_modules")}


class Job(NamedTuple):
    """One run of a job."""

    queue: str
    id: str
    data: str  # as Redis holds it
    marker: str | None
    attempts: int  # that ended before this one


def throws(message: str, kind: str = "Error") -> dict:
    return {"error": {"kind": kind, "message": message}}


REFUSED = throws("connect ECONNREFUSED 10.0.0.7:443")
SUCCEEDS: dict = {}

# How a run ends; with "data", it first saves that. None leaves the job running.
Processor = Callable[[Job], dict | None]


class BullMQ:
    """`connection` has further options of ioredis, or cluster=True."""

    def __init__(
        self, server: Redis, version: int = 6, prefix: str = "bull", **connection: object
    ) -> None:
        self.server = server
        self.prefix = prefix
        self.runs: list[Job] = []
        self._processors: dict[str, Processor] = {}
        self._answers: dict[int, Future] = {}
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        settings = json.dumps({"host": HOST, "port": server.port, **connection})
        self._node = subprocess.Popen(
            [
                "node",
                ROOT / "tests/transport/bullmq/application.js",
                str(version),
                prefix,
                settings,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=NODE_ENV,
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def add(self, queue: str, *data: object, name: str = "charge", **options: object) -> list[str]:
        return self.call("add", queue, [{"name": name, "data": d, "opts": options} for d in data])

    def work(self, queue: str, how: dict | Processor = SUCCEEDS, **options: object) -> None:
        """Starts the queue's one worker, or changes how it ends its runs."""
        is_new = queue not in self._processors
        self._processors[queue] = how if callable(how) else lambda _: how
        if is_new:
            self.call("work", queue, options)

    def stop(self, queue: str, force: bool = False) -> None:
        self.call("stop", queue, force)
        self._processors.pop(queue, None)

    def fail(
        self, queue: str, *data: object, how: dict | Processor = REFUSED, **options: Any
    ) -> list[str]:
        """Adds jobs, and has a worker fail them all. It then stops."""
        ids = self.add(queue, *data, **options)
        self.work(queue, how)
        self.wait_until_idle(queue)
        self.stop(queue)
        return ids

    def count(self, queue: str, *states: str) -> int:
        return self.call("queue", queue, "getJobCountByTypes", *states)

    def is_idle(self, queue: str) -> bool:
        return self.count(queue, "wait", "active", "prioritized", "delayed") == 0

    def wait_until_idle(self, queue: str) -> None:
        wait_for(lambda: self.is_idle(queue), f"{queue} to be idle")

    def state(self, queue: str, job: str) -> str:
        return self.call("queue", queue, "getJobState", job)

    def replays(self) -> list[Job]:
        return [job for job in self.runs if job.marker]

    def redis(self, *words: object) -> Any:
        return self.call("redis", *words)

    def call(self, command: str, *args: object) -> Any:
        """One of application.js's commands."""
        number = next(self._ids)
        answer = self._answers[number] = Future()
        self._write({"id": number, "command": command, "args": args})
        message = answer.result(PATIENCE)
        assert "error" not in message, message["error"]
        return message["result"]

    def reset(self) -> None:
        """As new, with an empty Redis."""
        for queue in list(self._processors):
            self.stop(queue, force=True)
        self.call("reset")
        self.runs.clear()

    def close(self) -> None:
        self._node.kill()
        self._reader.join()
        self._node.communicate()

    def _write(self, message: dict) -> None:
        with self._writing:
            os.write(self._node.stdin.fileno(), json.dumps(message).encode() + b"\n")

    def _read(self) -> None:
        for message in map(json.loads, self._node.stdout):
            if "id" in message:
                self._answers.pop(message["id"]).set_result(message)
                continue
            job = Job(**message["job"])
            self.runs.append(job)
            if (verdict := self._processors.get(job.queue, lambda _: None)(job)) is not None:
                self._write({"run": message["run"], "verdict": verdict})
