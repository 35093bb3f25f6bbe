"""Redis: one server, or a cluster of three."""

import contextlib
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Self

from support.servers.server import HOST, Server
from support.waiting import wait_for


class Redis(Server):
    """`options` are the server's own. They may name the port `tls`, as "{tls}"."""

    port_names = ("plain", "tls", "bus")

    def __init__(self, directory: Path, *options: object) -> None:
        super().__init__(directory)
        self.options = [str(option).format(**self.ports) for option in options]
        self.port = self.ports["plain"]
        self.url = f"redis://{HOST}:{self.port}"

    def launch(self) -> None:
        # Debian's redis-server package starts a service. Its program is only a link to this one.
        program = self.directory / "redis-server"
        if not program.exists():
            program.symlink_to(shutil.which("redis-server") or shutil.which("redis-check-rdb"))
        usual = ("--bind", HOST, "--port", str(self.port), "--save", "")
        self.process = self._spawn(program, *usual, *self.options)

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection((HOST, self.port)) as client:
            client.sendall(b"PING\r\n")
            return client.recv(100).startswith((b"+PONG", b"-NOAUTH"))
        return False

    def cli(self, *words: object) -> str:
        command = ["redis-cli", "-e", "-h", HOST, "-p", self.port, *words]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()


class RedisCluster(contextlib.ExitStack):
    """Three primaries, which share the slots evenly and in order."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        options = ("--cluster-enabled", "yes", "--cluster-port", "{bus}")
        self.nodes = [Redis(directory / f"node{n}", *options) for n in range(3)]

    def __enter__(self) -> Self:
        first = self.nodes[0]
        for n, node in enumerate(self.nodes):
            self.enter_context(node)
            node.cli("CLUSTER", "ADDSLOTSRANGE", 16384 * n // 3, 16384 * (n + 1) // 3 - 1)
            node.cli("CLUSTER", "MEET", HOST, first.port, first.ports["bus"])
        wait_for(lambda: all("cluster_state:ok" in n.cli("CLUSTER", "INFO") for n in self.nodes))
        return self
