"""BullMQ, beside a script on `getFailed` and `retryJobs`."""

import subprocess
from pathlib import Path

from bench.queues import Broker
from support.bullmq import NODE_ENV, BullMQ
from support.paths import ROOT
from support.servers.redis import Redis

QUEUE = "orders"


class Bench(Broker):
    title = "BullMQ"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.redis = self.enter_context(Redis(directory))
        self.config = f"[bullmq bench]\nurl = {self.redis.url}\n"
        self.application = BullMQ(self.redis)
        self.callback(self.application.close)

    def fill(self, count: int) -> None:
        self.application.reset()
        self.application.fail(QUEUE, {"order": 1, "lines": ["x" * 48] * 20})
        self._script("multiply", count)

    def plain_intake(self, conninfo: str) -> float:
        return self._script("intake", conninfo)

    def plain_replay(self, conninfo: str) -> float:
        return self._script("replay")

    def waiting(self) -> int:
        return self.application.count(QUEUE, "wait")

    def _script(self, *args: object) -> float:
        command = ["node", ROOT / "tests/transport/bullmq/plain.js", self.redis.port, QUEUE, *args]
        return float(subprocess.check_output(list(map(str, command)), env=NODE_ENV))
