"""Handlers for listening.serve() that stand in for a chat, a mail server and a registry."""

import base64
import email
import email.policy
import http.server
import json
import socketserver
import struct
import uuid

GUID = uuid.UUID("6f1c2d3e-0000-4000-8000-00000000002a")
LOGIN = base64.b64encode(b"ward:sesame").decode()
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
SCHEMA = {
    "type": "record",
    "name": "Order",
    "fields": [{"name": "shop", "type": "string"}, {"name": "amount", "type": DECIMAL}],
}
# "north" and 1999, each after its length as a zigzag number.
AVRO = b"\x0anorth\x04\x07\xcf"


class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.received.append(self.path)
        allowed = self.headers["Authorization"] == f"Basic {LOGIN}"
        known = self.path.split("?")[0] in ("/schemas/ids/7", f"/schemas/guids/{GUID}")
        self.send_response(401 if not allowed else 200 if known else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"schema": json.dumps(SCHEMA)}).encode())


def framed(schema):
    return b"\0" + struct.pack(">i", schema) + AVRO


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(body | {"key": self.headers["Idempotency-Key"]})
        self.send_response(self.server.status)
        self.end_headers()


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.startswith(b"RCPT TO:<gone@"):
                self.wfile.write(b"550 gone@example.com has left\r\n")
                continue
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(
                    email.message_from_bytes(data, policy=email.policy.default)
                )
            self.wfile.write(b"221 bye\r\n" if line.startswith(b"QUIT") else b"250 ok\r\n")
