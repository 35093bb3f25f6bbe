"""The pair of servers that one test run shares. Run as a program, it keeps a pair for many runs."""

import contextlib
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.servers.broker import Broker
from support.servers.postgres import Postgres

VARIABLE = "WARD_TEST_SERVERS"


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """Unlike pytest's tmp_path, other users can enter it and a unix socket's path fits in it."""
    directory = Path(tempfile.mkdtemp(prefix="ward-test-"))
    directory.chmod(0o755)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextlib.contextmanager
def running_servers() -> Iterator[Path]:
    """Yields the directory that holds postgres/ and kafka/."""
    # Being terminated must stop the servers too.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with (
        scratch_directory() as directory,
        Postgres(directory / "postgres"),
        Broker(directory / "kafka"),
    ):
        yield directory


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), running_servers() as servers:
        print(f"export {VARIABLE}={servers}", flush=True)
        signal.pause()
