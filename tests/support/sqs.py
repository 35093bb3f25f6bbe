"""One test's SQS queues, and their application. ward reaches them through a `Front`."""

import contextlib
import functools
import json
import os
import secrets
import threading
from collections.abc import Callable
from typing import Any

import botocore.session
from botocore.config import Config

from support.hospital import Hospital
from support.servers.elasticmq import ACCOUNT, REGION, ElasticMQ
from support.servers.sqs_front import KEY, SECRET, Front
from support.waiting import wait_for

Message = dict[str, Any]

# No client under test may look for an instance's credentials.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}
DUMMY_KEYS = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
EVERYTHING = {"MessageSystemAttributeNames": ["All"], "MessageAttributeNames": ["All"]}
COUNTS = [f"ApproximateNumberOfMessages{kind}" for kind in ("", "NotVisible", "Delayed")]


@functools.cache
def client_of(url: str) -> Any:
    """boto3's client, which reads none of this machine's AWS settings."""
    os.environ.update(NO_METADATA)
    session = botocore.session.Session({"profile": (None, None, None, None)})
    for name in ("config_file", "credentials_file"):
        session.set_config_variable(name, "/dev/null")
    config = Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy")
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
    return session.create_client("sqs", REGION, endpoint_url=url, config=config, **keys)


def text(value: str, kind: str = "String") -> dict[str, str]:
    return {"DataType": kind, "StringValue": value}


def marker_of(message: Message) -> str | None:
    return message.get("MessageAttributes", {}).get("ward-replay", {}).get("StringValue")


def attributes_of(message: Message) -> dict[str, dict[str, Any]]:
    """Without the marker, and without the empty lists that ElasticMQ adds."""
    return {
        name: {part: value for part, value in attribute.items() if value}
        for name, attribute in message.get("MessageAttributes", {}).items()
        if name != "ward-replay"
    }


class Sqs(contextlib.ExitStack):
    """Methods take a queue's short name. name() gives the real one, which has the prefix."""

    def __init__(self, server: ElasticMQ, prefix: str | None = None) -> None:
        super().__init__()
        self.server = server
        self.prefix = f"t{secrets.token_hex(3)}-" if prefix is None else prefix
        self.client = client_of(server.url)
        self.front = Front(server, self.prefix)
        self.callback(self.front.close)
        self.env = NO_METADATA | DUMMY_KEYS | {"AWS_ENDPOINT_URL": self.front.url}

    def config(self, more: str = "") -> str:
        return f"[sqs shop]\nregion = {REGION}\nendpoint = {self.front.url}\n{more}"

    def connect(self, hospital: Hospital, more: str = "") -> None:
        """Makes these queues the hospital's only source. What a killed worker held is soon back."""
        hospital.env = dict(self.env)
        hospital.config(self.config(f"visibility = 2s\n{more}"))

    def name(self, queue: str) -> str:
        return self.prefix + queue

    def url(self, queue: str) -> str:
        return f"{self.server.url}/{ACCOUNT}/{self.name(queue)}"

    def queue(self, queue: str, dead_letters: str | None = None, **attributes: object) -> None:
        """With `dead_letters`, which it makes too, a message goes there at its second receive."""
        if dead_letters:
            self.queue(dead_letters)
            arn = f"arn:aws:sqs:{REGION}:{ACCOUNT}:{self.name(dead_letters)}"
            policy = json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 1})
            attributes = {"RedrivePolicy": policy, "VisibilityTimeout": 0, **attributes}
        if queue.endswith(".fifo"):
            attributes |= {"FifoQueue": "true", "ContentBasedDeduplication": "true"}
        given = {name: str(value) for name, value in attributes.items()}
        self.client.create_queue(QueueName=self.name(queue), Attributes=given)
        self.callback(self.delete, queue)

    def delete(self, queue: str) -> None:
        with contextlib.suppress(self.client.exceptions.ClientError):
            self.client.delete_queue(QueueUrl=self.url(queue))

    def send(self, queue: str, *messages: str | Message, **common: object) -> None:
        """Each is a body, or an entry of SendMessageBatch."""
        entries = [common | ({"MessageBody": m} if isinstance(m, str) else m) for m in messages]
        for first in range(0, len(entries), 10):
            batch = [e | {"Id": str(i)} for i, e in enumerate(entries[first : first + 10])]
            answer = self.client.send_message_batch(QueueUrl=self.url(queue), Entries=batch)
            assert not answer.get("Failed"), answer["Failed"]

    def receive(self, queue: str, wait: int = 0) -> list[Message]:
        options = {"MaxNumberOfMessages": 10, "VisibilityTimeout": 60, "WaitTimeSeconds": wait}
        answer = self.client.receive_message(QueueUrl=self.url(queue), **options, **EVERYTHING)
        return answer.get("Messages", [])

    def finish(self, queue: str, done: list[Message], failed: list[Message] = ()) -> None:
        def entries(messages: list[Message], **more: int) -> list[Message]:
            handles = (message["ReceiptHandle"] for message in messages)
            return [{"Id": str(i), "ReceiptHandle": h, **more} for i, h in enumerate(handles)]

        if done:
            self.client.delete_message_batch(QueueUrl=self.url(queue), Entries=entries(done))
        if failed:
            again = entries(failed, VisibilityTimeout=0)
            self.client.change_message_visibility_batch(QueueUrl=self.url(queue), Entries=again)

    def count(self, queue: str) -> int:
        answer = self.client.get_queue_attributes(QueueUrl=self.url(queue), AttributeNames=COUNTS)
        return sum(map(int, answer["Attributes"].values()))

    def work(self, queue: str, succeeds: Callable[[Message], bool], wait: int = 0) -> list[Message]:
        """One receive, as an application makes it."""
        messages = self.receive(queue, wait)
        done = [message for message in messages if succeeds(message)]
        self.finish(queue, done, [message for message in messages if message not in done])
        return messages

    def empty(self, queue: str, succeeds: bool = True) -> list[Message]:
        """Returns what was in the queue, in the order in which it came out."""
        seen: list[Message] = []

        def is_empty() -> bool:
            seen.extend(self.work(queue, lambda _: succeeds))
            return self.count(queue) == 0

        wait_for(is_empty, f"{queue} to be empty", interval=0.01)
        return seen

    def dead_letters(self, queue: str, *messages: str | Message, **common: object) -> list[Message]:
        """Lets them fail in the queue, whose redrive policy then moves them."""
        self.send(queue, *messages, **common)
        return self.empty(queue, succeeds=False)

    def application(self, queue: str, succeeds: Callable[[Message], bool]) -> None:
        """Works on the queue until the test ends."""
        stop = threading.Event()

        def run() -> None:
            while not stop.is_set():
                if not self.work(queue, succeeds):
                    stop.wait(0.1)

        thread = threading.Thread(target=run)
        thread.start()
        self.callback(thread.join)
        self.callback(stop.set)
