"""Looking at processes that the tests' own processes started."""

import signal
import subprocess
from pathlib import Path


def _status(pid: int | str) -> list[str]:
    """State, parent and so on, as proc(5) lists them after the name; empty once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


def is_running(pid: int) -> bool:
    return _status(pid)[:1] not in ([], ["Z"])


def is_stopped(pid: int) -> bool:
    return _status(pid)[:1] == ["T"]


def children_of(pid: int) -> list[int]:
    pids = (path.name for path in Path("/proc").glob("[0-9]*"))
    return [int(child) for child in pids if _status(child)[1:2] == [str(pid)]]


def ask_to_end(process: subprocess.Popen) -> None:
    """A needless SIGCONT can cancel the stop that LeakSanitizer waits for at exit, for ever."""
    if is_stopped(process.pid):
        process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGTERM)
