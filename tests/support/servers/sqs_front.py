"""A front for ElasticMQ that does what AWS does and ElasticMQ does not, and fails on request.

It checks each signature against botocore's, lets credentials expire, counts attributes towards a
queue's size limit, keeps retention, pages its lists, and shows only one test's queues.
"""

import contextlib
import http.client
import http.server
import json
import re
import ssl
import threading
import time
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.servers.elasticmq import ACCOUNT, REGION, ElasticMQ
from support.servers.server import HOST

KEY, SECRET = "AKIDDUMMY", "dummy-secret"
MEBIBYTE = 1024 * 1024
PAGE = 3
KEPT = {"MessageRetentionPeriod": "345600", "MaximumMessageSize": str(MEBIBYTE)}

Json = dict[str, Any]
Answer = tuple[int, Json]


def refusal(name: str, status: int = 400) -> Answer:
    return status, {"__type": f"com.amazonaws.sqs#{name}", "message": f"{name}, says the front"}


def size_of(entry: Json) -> int:
    size = len(entry["MessageBody"].encode())
    for name, attribute in entry.get("MessageAttributes", {}).items():
        value = attribute.get("StringValue", "").encode() or b64decode(attribute["BinaryValue"])
        size += len(name) + len(attribute["DataType"]) + len(value)
    return size


@dataclass
class Login:
    secret: str
    token: str | None = None
    expires: float = float("inf")
    account: str = ACCOUNT


@dataclass
class Call:
    action: str
    request: Json
    key: str
    forward: Callable[[], Answer] = field(repr=False)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Front"

    def setup(self) -> None:
        super().setup()
        self.upstream = http.client.HTTPConnection(HOST, self.server.elasticmq.port)

    def finish(self) -> None:
        self.upstream.close()
        super().finish()

    def handle(self) -> None:
        """Tests kill clients halfway."""
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        key, fault = self._authenticate(body)
        if fault:
            self.server.refused.append(fault)
            answer = refusal(fault, 403)
        else:
            action, request = self.headers["X-Amz-Target"].split(".")[1], json.loads(body)
            call = Call(action, request, key, lambda: self._as_aws(action, request))
            self.server.calls.append(call)
            answer = self.server.instead.get(action, lambda call: call.forward())(call)
        if not answer:
            self.close_connection = True
            return
        text = json.dumps(answer[1])
        if not fault and answer[0] == 200:
            text = text.replace(f"/{ACCOUNT}/", f"/{self.server.logins[key].account}/")
        self.send_response(answer[0])
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def _authenticate(self, body: bytes) -> tuple[str, str | None]:
        pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/\S+, SignedHeaders=(\S+), Signature=(\w+)"
        key, names, signature = re.fullmatch(pattern, self.headers["Authorization"]).groups()
        login = self.server.logins.get(key)
        if not login or login.token != self.headers["X-Amz-Security-Token"]:
            return key, "InvalidClientTokenId"
        if login.expires < time.time():
            return key, "ExpiredToken"
        vital = [name for name in self.headers if name.lower().startswith("x-amz-")]
        signed = {name.lower(): self.headers[name] or "?" for name in (*names.split(";"), *vital)}
        request = AWSRequest("POST", self.server.url + self.path, signed, body)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        auth = SigV4Auth(Credentials(key, login.secret, login.token), "sqs", REGION)
        text = auth.string_to_sign(request, auth.canonical_request(request))
        return key, None if auth.signature(text, request) == signature else "SignatureDoesNotMatch"

    def _ask(self, action: str, request: Json) -> Answer:
        headers = {
            "X-Amz-Target": f"AmazonSQS.{action}",
            "Content-Type": "application/x-amz-json-1.0",
        }
        self.upstream.request("POST", "/", json.dumps(request), headers)
        response = self.upstream.getresponse()
        return response.status, json.loads(response.read() or "{}")

    def _as_aws(self, action: str, request: Json) -> Answer:
        kept = KEPT | self.server.attributes.get(request.get("QueueUrl", "").split("/")[-1], {})
        if action == "ListQueues":
            return self._list(int(request.get("NextToken", 0)))
        if action == "SendMessageBatch":
            return self._send(request, int(kept["MaximumMessageSize"]))
        status, answer = self._ask(action, request)
        if action == "GetQueueAttributes" and status == 200:
            answer["Attributes"] |= kept
        return status, answer

    def _list(self, first: int) -> Answer:
        _, found = self._ask("ListQueues", {"QueueNamePrefix": self.server.prefix})
        urls = sorted(found.get("QueueUrls", []))
        more = {"NextToken": str(first + PAGE)} if first + PAGE < len(urls) else {}
        return 200, {"QueueUrls": urls[first : first + PAGE], **more} if urls else {}

    def _send(self, request: Json, limit: int) -> Answer:
        entries = request["Entries"]
        if sum(map(size_of, entries)) > MEBIBYTE:
            return refusal("BatchRequestTooLong")
        fitting = [entry for entry in entries if size_of(entry) <= limit]
        status, answer = 200, {}
        if fitting:
            status, answer = self._ask("SendMessageBatch", request | {"Entries": fitting})
        too_long = {"Code": "InvalidParameterValue", "Message": "too long", "SenderFault": True}
        failed = [too_long | {"Id": entry["Id"]} for entry in entries if entry not in fitting]
        return status, answer | {"Failed": (answer.get("Failed") or []) + failed}


class Front(http.server.ThreadingHTTPServer):
    """A function in `instead` answers an action; None from it closes the connection unanswered."""

    request_queue_size = 64

    def __init__(
        self, elasticmq: ElasticMQ, prefix: str, tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__((HOST, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.elasticmq, self.prefix = elasticmq, prefix
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_address[1]}"
        self.logins = {KEY: Login(SECRET)}
        self.attributes: dict[str, dict[str, str]] = {}  # of KEPT, by queue
        self.instead: dict[str, Callable[[Call], Answer | None]] = {}
        self.calls: list[Call] = []
        self.refused: list[str] = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def calls_of(self, action: str) -> list[Call]:
        return [call for call in self.calls if call.action == action]

    def close(self) -> None:
        self.shutdown()
        self.server_close()
