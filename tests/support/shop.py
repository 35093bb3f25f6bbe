"""A small HTTP service for hooks to call, and the worked examples of the manual."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS / "transports/databases.md", DOCS / "guide/verify.md"]


def example(label: str) -> str:
    """The block whose fence has this label, such as "ini scheduler"."""
    manual = "".join(page.read_text() for page in PAGES)
    (text,) = re.findall(rf"^```{label}\n(.*?)^```", manual, re.M | re.S)
    return text


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    retry_after: int | None = None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # for as many calls as a hook may have under way


class Shop:
    """`answer` may give None: the connection then stays silent until the shop closes."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.answer: Callable[[Request], Reply | None] = lambda _: Reply()
        self._closing = threading.Event()
        shop = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, body)
                shop.requests.append(request)
                reply = shop.answer(request)
                if reply is None:
                    shop._closing.wait()
                    return
                self.send_response(reply.status)
                if reply.retry_after is not None:
                    self.send_header("Retry-After", str(reply.retry_after))
                self.send_header("Content-Length", str(len(reply.body)))
                self.end_headers()
                self.wfile.write(reply.body)

            do_GET = do_POST = do_PUT = serve  # noqa: N815

            def log_message(self, *_: object) -> None:
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def config(self, label: str) -> str:
        """An example's config, with every URL pointing here."""
        return re.sub(r"https://[\w.]+", self.url, example(f"ini {label}"))

    def sent(self, method: str) -> list[Request]:
        return [request for request in self.requests if request.method == method]

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
