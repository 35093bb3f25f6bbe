"""A produce quota for one client id. librdkafka has no call for it, so this speaks the protocol."""

import socket
import struct

from support.servers.broker import Broker
from support.servers.server import HOST
from support.waiting import PATIENCE

ALTER_CLIENT_QUOTAS = 49


def _string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


def set_produce_quota(broker: Broker, client_id: str, bytes_a_second: int | None) -> None:
    """None lifts it. ward takes its id from `-X client.id=...`; other clients are not slowed."""
    one = struct.pack(">i", 1)
    header = struct.pack(">hhi", ALTER_CLIENT_QUOTAS, 0, 1) + _string("tests")
    entity = _string("client-id") + _string(client_id)
    change = _string("producer_byte_rate")
    change += struct.pack(">d?", bytes_a_second or 0, bytes_a_second is None)
    validate_only = struct.pack("?", False)
    request = header + one + one + entity + one + change + validate_only
    with socket.create_connection((HOST, broker.ports["PLAINTEXT"]), PATIENCE) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            answer = stream.read(int.from_bytes(stream.read(4)))
    *_, error = struct.unpack_from(">iiih", answer)  # correlation id, throttle, entries, error
    assert error == 0, f"the broker refused the quota: {answer!r}"
