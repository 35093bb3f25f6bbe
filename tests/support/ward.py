"""Running the binary in a home of its own, where no sanitizer report goes unnoticed."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.accounts import hand_over, ordinary_account
from support.paths import WARD
from support.processes import ask_to_end
from support.terminal import Terminal
from support.waiting import PATIENCE, wait_for

# A value of None removes the variable.
Environment = dict[str, str | None]

CONFIG_FILE = ".config/ward/config.ini"


@dataclass
class Result:
    status: int
    data: bytes  # standard output
    stderr: str

    @property
    def stdout(self) -> str:
        return self.data.decode()

    @property
    def json(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.data.splitlines()]


class Background:
    """A ward process whose standard output and error go to `log`."""

    def __init__(self, command: list[str], log_file: Path, **popen: Any) -> None:
        self.log_file = log_file
        self._end_expected = False
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **popen
            )

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_for_log(self, text: str) -> None:
        __tracebackhide__ = True
        wait_for(lambda: text in self.log, lambda: f"{text!r} in:\n{self.log}")

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def wait_for_exit(self) -> int:
        """The exit status, or minus the signal. It is then the caller's to judge."""
        self._end_expected = True
        return self.process.wait(PATIENCE)

    def kill(self) -> None:
        self.process.kill()
        self.wait_for_exit()

    def stop(self) -> None:
        """Asks it to end, and insists that it ends well."""
        try:
            if not self._end_expected:
                ask_to_end(self.process)
                # One that has only just started dies of the signal before it can handle it.
                status = self.wait_for_exit()
                assert status in (0, -signal.SIGTERM), f"exit status {status}:\n{self.log}"
        finally:
            self.kill()


class Ward:
    """The binary with nothing configured. `ordinary` runs it as `nobody` if the tests are root."""

    def __init__(self, directory: Path, ordinary: bool = False, binary: Path = WARD) -> None:
        self.directory = directory
        self.home = directory / "home"
        self.tmp = directory / "tmp"
        self._reports = directory / "reports"
        self._account = ordinary_account() if ordinary else {}
        self._cleanup = contextlib.ExitStack()
        self._logs: list[Path] = []
        self._started = itertools.count(1)  # threads may start processes at once
        # The checkout may be where the other user cannot go.
        self.binary = Path(shutil.copy(binary, directory)) if self._account else binary
        for folder in (self.home, self.tmp, self._reports, directory / "run"):
            folder.mkdir()
            hand_over(folder, self._account)
        sanitizer = f"log_path={self._reports}/report:exitcode=86:print_stacktrace=1"
        self.env: Environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "XDG_RUNTIME_DIR": str(directory / "run"),
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TERM": "xterm-256color",
            "ASAN_OPTIONS": f"{sanitizer}:handle_abort=1:handle_sigtrap=1",
            "UBSAN_OPTIONS": sanitizer,
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
        }

    def run(
        self,
        *args: object,
        stdin: str | bytes = b"",
        env: Environment | None = None,
        status: int | None = 0,
    ) -> Result:
        """Fails unless ward exits with `status`; None takes any."""
        __tracebackhide__ = True
        done = subprocess.run(
            self._command(args),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=2 * PATIENCE,
            start_new_session=True,
            **self._popen(env),
        )
        result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        self._check_reports()
        assert status in (None, result.status), (
            f"ward {' '.join(map(str, args))}: exit status {result.status}, not {status}\n"
            f"{result.stderr}{result.data[-2000:].decode(errors='replace')}"
        )
        return result

    def json(self, *args: object, **options: Any) -> list[dict[str, Any]]:
        __tracebackhide__ = True
        return self.run("--json", *args, **options).json

    def start(self, *args: object, env: Environment | None = None) -> Background:
        log = self.directory / f"{next(self._started)}.log"
        self._logs.append(log)
        process = Background(self._command(args), log, **self._popen(env))
        self._cleanup.callback(process.stop)
        return process

    def terminal(
        self, *args: object, size: tuple[int, int] = (120, 40), env: Environment | None = None
    ) -> Terminal:
        terminal = Terminal(self._command(args), size, **self._popen(env))
        self._cleanup.callback(terminal.close)
        return terminal

    def file(self, name: str, content: str | bytes, mode: int = 0o600) -> Path:
        """Writes a file under the home directory, which is also where ward runs."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        for part in (Path(name), *Path(name).parents):
            hand_over(self.home / part, self._account)
        return path

    def config(self, text: str | bytes) -> Path:
        return self.file(CONFIG_FILE, text)

    def take_reports(self) -> str:
        """The sanitizers' reports so far. A test that crashes ward on purpose takes them away."""
        text = ""
        for report in self._reports.iterdir():
            text += report.read_text(errors="replace")
            report.unlink()
        return text

    def close(self) -> None:
        try:
            self._cleanup.close()
        finally:
            # pytest shows this if the test failed.
            for log in self._logs:
                print(f"{log.name}:\n{log.read_text(errors='replace')[-4000:]}")
            self._check_reports()

    def _check_reports(self) -> None:
        __tracebackhide__ = True
        if reports := self.take_reports():
            raise AssertionError(f"a sanitizer reported:\n{reports}")

    def _command(self, args: tuple[object, ...]) -> list[str]:
        return [
            str(self.binary),
            *(os.fsdecode(a) if isinstance(a, bytes) else str(a) for a in args),
        ]

    def _popen(self, env: Environment | None) -> dict[str, Any]:
        merged = {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}
        return {"env": merged, "cwd": self.home, **self._account}


def without_microseconds(output: str) -> str:
    """For a test that some digits are absent, since a time can hold any."""
    return re.sub(r"(T\d\d:\d\d:\d\d)\.\d{6}Z", r"\1Z", output)
