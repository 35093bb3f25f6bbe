"""A real BullMQ application, whose Redis is killed too."""

import json

from chaos import faults, queues
from support.bullmq import SUCCEEDS, BullMQ, Job, throws
from support.servers.redis import Redis

# A job that was handed out just as Redis died is soon handed out again.
WORKER = {"lockDuration": 3000, "stalledInterval": 1000, "maxStalledCount": 100}


class Shop(queues.Shop):
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        durable = ("--appendonly", "yes", "--appendfsync", "always")
        self.redis = self.enter_context(Redis(self.directory / "redis", *durable))
        self.config = f"[bullmq shop]\nurl = {self.redis.url}\n"
        self.application = BullMQ(self.redis)
        self.callback(self.application.close)
        for queue in self.scene.topics:
            self.application.work(queue, self._process, **WORKER)

    def _process(self, job: Job) -> dict:
        # Only a run that finished counts as an attempt, so a second retry is another delivery.
        delivery = job.queue, job.id, job.attempts
        message = job.queue, job.data.encode(), job.marker, job.id.encode()
        if not self.journal.fails(*message, delivery=delivery):
            return SUCCEEDS
        failure = self.journal.failure(job.data)
        return throws(f"{failure.exception}: {failure.message}")

    def place(self, queue: str, bodies: list[bytes]) -> None:
        removes = queue == self.scene.topics[0]
        self.application.add(queue, *map(json.loads, bodies), removeOnComplete=removes)

    def is_idle(self) -> bool:
        return all(map(self.application.is_idle, self.scene.topics))

    def disrupt(self) -> None:
        faults.killing(self.scene, "Redis", self.redis)()


SETTING = queues.setting(Shop)
