"""A small local server for one test."""

import socketserver
import threading

from support.servers.server import HOST


def serve(handler, tls=None):
    """The body of a fixture. The handler may use the server's `received` and `status`."""
    with socketserver.TCPServer((HOST, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.received = []
        server.status = 200
        server.address = f"{HOST}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
