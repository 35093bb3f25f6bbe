"""What the tests' servers share: a directory, loopback ports, and a process that can be killed."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from support.waiting import wait_for

HOST = "127.0.0.1"

_claims: list[socket.socket] = []


def free_port() -> int:
    """Below the range of outgoing connections, so that none takes it while a server restarts.

    A socket named after it keeps other tests from choosing it while nothing listens there.
    """
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with (
            socket.socket() as probe,
            socket.socket(socket.AF_UNIX) as claim,
            contextlib.suppress(OSError),
        ):
            probe.bind((HOST, port))
            claim.bind(f"\0ward-test-port-{port}")
            _claims.append(claim.dup())
            return port


class Server(ABC):
    """A server that keeps everything in `directory`.

    The first start() fills the directory and later ones find the data again. Another process that
    builds the same class on the same directory can use the server without starting it.
    """

    port_names: tuple[str, ...]
    stop_signal = signal.SIGTERM

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.log_file = directory / "log"
        self.process: subprocess.Popen | None = None
        ports_file = directory / "ports.json"
        if not ports_file.exists():
            directory.mkdir(parents=True, exist_ok=True)
            ports_file.write_text(json.dumps({name: free_port() for name in self.port_names}))
        self.ports: dict[str, int] = json.loads(ports_file.read_text())

    @abstractmethod
    def launch(self) -> None:
        """Begins to start the server, without waiting."""

    @abstractmethod
    def is_ready(self) -> bool: ...

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            assert self.process.poll() is None, f"{type(self).__name__} ended:\n{self.log_tail()}"
            return self.is_ready()

        wait_for(ready, lambda: f"{type(self).__name__} to start:\n{self.log_tail()}", timeout=180)

    def stop(self) -> None:
        """An orderly shutdown."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(120)

    def kill(self) -> None:
        """A crash: nothing is flushed or closed."""
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def log_tail(self) -> str:
        return self.log_file.read_text(errors="replace")[-4000:]

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _spawn(self, *command: str | os.PathLike, **account: object) -> subprocess.Popen:
        with self.log_file.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **account,
            )

    def _run(self, *command: str | os.PathLike, **account: object) -> None:
        status = self._spawn(*command, **account).wait()
        assert status == 0, f"{command[0]} failed:\n{self.log_tail()}"
