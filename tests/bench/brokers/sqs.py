"""SQS, on ElasticMQ without the tests' front, beside a script on boto3's client."""

import json
import time
from pathlib import Path

import psycopg

from bench.queues import Broker
from support.servers.elasticmq import REGION, ElasticMQ
from support.sqs import DUMMY_KEYS, NO_METADATA, Sqs, text

BODY = json.dumps({"order": 1, "lines": ["x" * 48] * 20})
COMMIT_EVERY = 500


class Bench(Broker):
    title = "SQS"
    messages = 20_000
    env = NO_METADATA | DUMMY_KEYS

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        server = self.enter_context(ElasticMQ(directory))
        self.sqs = self.enter_context(Sqs(server, prefix=""))
        self.config = f"[sqs bench]\nregion = {REGION}\nendpoint = {server.url}\n"

    def fill(self, count: int) -> None:
        """Straight into the dead-letter queue, whose sole source is then the origin."""
        self.sqs.delete("orders")
        self.sqs.queue("orders", "orders-dlq")
        self.sqs.send("orders-dlq", *[BODY] * count, MessageAttributes={"type": text("Order")})

    def plain_intake(self, conninfo: str) -> float:
        began = time.monotonic()
        with psycopg.connect(conninfo) as database:
            while True:
                held = []
                while len(held) < COMMIT_EVERY and (more := self.sqs.receive("orders-dlq")):
                    held += more
                if not held:
                    return time.monotonic() - began
                with database.cursor().copy("COPY plain FROM STDIN") as copy:
                    for m in held:
                        details = json.dumps(m["MessageAttributes"])
                        copy.write_row((m["MessageId"], m["Body"].encode(), details))
                database.commit()
                for first in range(0, len(held), 10):
                    self.sqs.finish("orders-dlq", held[first : first + 10])

    def plain_replay(self, conninfo: str) -> float:
        began = time.monotonic()
        with psycopg.connect(conninfo) as database:
            rows = database.execute("SELECT body, details FROM plain")
            messages = [
                {"MessageBody": body.decode(), "MessageAttributes": json.loads(details)}
                for body, details in rows
            ]
        self.sqs.send("orders", *messages)
        return time.monotonic() - began

    def waiting(self) -> int:
        return self.sqs.count("orders")
