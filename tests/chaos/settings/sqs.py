"""A standard and a FIFO queue, whose calls are now and then throttled or left unanswered."""

import functools
import hashlib
import itertools

from chaos import queues
from support.servers.elasticmq import ElasticMQ
from support.servers.sqs_front import Answer, Call, refusal
from support.sqs import Message, Sqs, attributes_of, marker_of, text

ATTRIBUTES = {
    "total": text("19.990", "Number.float"),
    "seal": {"DataType": "Binary", "BinaryValue": b"\0\xff"},
}


class Shop(queues.Shop):
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        server = self.enter_context(ElasticMQ(self.directory / "elasticmq"))
        self.sqs = self.enter_context(Sqs(server, prefix=""))
        self.config = self.sqs.config("visibility = 2s\n")
        self.scene.hospital.env |= self.sqs.env
        self.scene.topics[0] += ".fifo"
        for queue in self.scene.topics:
            self.sqs.queue(queue, "dlq.fifo" if queue.endswith(".fifo") else "dlq")
            self.sqs.application(queue, functools.partial(self._works, queue))

    def _works(self, queue: str, message: Message) -> bool:
        group = message["Attributes"]["MessageGroupId"].encode()
        seen = message["Body"].encode(), marker_of(message), group
        rest = sorted(attributes_of(message).items())
        return not self.journal.fails(queue, *seen, rest, message["MessageId"])

    def place(self, queue: str, bodies: list[bytes]) -> None:
        messages = [
            {"MessageBody": body.decode(), "MessageGroupId": hashlib.sha256(body).hexdigest()[:2]}
            for body in bodies
        ]
        self.sqs.send(queue, *messages, MessageAttributes=ATTRIBUTES)

    def is_idle(self) -> bool:
        return not any(map(self.sqs.count, self.scene.topics))

    def disrupt(self) -> None:
        for action in ("ReceiveMessage", "DeleteMessageBatch", "SendMessageBatch"):
            turns = itertools.count()

            def falter(call: Call, turns: itertools.count = turns) -> Answer | None:
                turn = next(turns)
                if turn == 1:
                    self.scene.inflicted["call throttled"] += 1
                    return refusal("ThrottlingException")
                answer = call.forward()
                if turn != 2 or call.action == "SendMessageBatch":
                    return answer
                self.scene.inflicted["call unanswered"] += 1
                return None

            self.sqs.front.instead[action] = falter


SETTING = queues.setting(Shop)
