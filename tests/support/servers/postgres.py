"""A PostgreSQL server of the tests' own."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg
from psycopg import sql

from support.accounts import hand_over, ordinary_account
from support.processes import children_of, is_running, is_stopped
from support.servers.server import HOST, Server
from support.waiting import wait_for

SUPERUSER = "postgres"

ACCESS = f"""
host all +password_logins {HOST}/32 scram-sha-256
host all all {HOST}/32 trust
"""

UNSAFE_AND_FAST = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


def program(name: str) -> Path:
    """One of the server's programs: beside the initdb on PATH, else Debian's newest."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().with_name(name)
    if found := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(found, key=lambda path: float(path.parts[-3])).with_name(name)
    return Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip(), name)


class Postgres(Server):
    """`durable` keeps fsync on. Under root it runs as `nobody`, who must reach `directory`."""

    port_names = ("postgres",)
    stop_signal = signal.SIGINT

    def __init__(
        self, directory: Path, durable: bool = False, settings: dict[str, object] | None = None
    ) -> None:
        super().__init__(directory)
        self.port = self.ports["postgres"]
        self.data = directory / "data"
        self.settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "timezone": "UTC",
            **({} if durable else UNSAFE_AND_FAST),
            **(settings or {}),
        }

    def conninfo(self, database: str = "postgres", login: str = SUPERUSER) -> str:
        return psycopg.conninfo.make_conninfo(
            host=HOST, port=self.port, dbname=database, user=login
        )

    def connect(self, database: str = "postgres", login: str = SUPERUSER) -> psycopg.Connection:
        return psycopg.connect(self.conninfo(database, login), autocommit=True)

    def create_login(self, login: str, password: str | None = None) -> None:
        """Logins belong to the whole server, so one that already exists is left as it is."""
        statement = sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(login))
        if password:
            statement += sql.SQL(" PASSWORD {} IN ROLE password_logins").format(password)
        with contextlib.suppress(psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
            self._execute(statement)

    def create_database(self, name: str, owner: str) -> None:
        self._execute(
            sql.SQL("CREATE DATABASE {} OWNER {}").format(*map(sql.Identifier, (name, owner)))
        )

    def drop_database(self, name: str) -> None:
        self._execute(sql.SQL("DROP DATABASE IF EXISTS {} (FORCE)").format(sql.Identifier(name)))

    def launch(self) -> None:
        account = ordinary_account()
        if not self.data.exists():
            hand_over(self.directory, account)
            options = ["--encoding=UTF8", "--locale=C.UTF-8", "--auth=trust", "--no-sync"]
            self._run(program("initdb"), "-D", self.data, "-U", SUPERUSER, *options, **account)
            (self.data / "pg_hba.conf").write_text(ACCESS)
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        self.process = self._spawn(program("postgres"), "-D", self.data, *options, **account)

    def is_ready(self) -> bool:
        try:
            with contextlib.suppress(psycopg.errors.DuplicateObject):
                self._execute(sql.SQL("CREATE ROLE password_logins"))
        except psycopg.OperationalError:
            return False
        return True

    def kill(self) -> None:
        """Every backend too: each leads a process group, and one left over blocks a restart."""
        if not self.process or self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)
        # Until it has stopped it may finish a fork, whose child the list would miss.
        wait_for(lambda: is_stopped(self.process.pid), "PostgreSQL to stop")
        backends = children_of(self.process.pid)
        for backend in backends:
            os.kill(backend, signal.SIGKILL)
        super().kill()
        wait_for(lambda: not any(map(is_running, backends)), "PostgreSQL's backends to end")

    def __exit__(self, *_: object) -> None:
        # Unlike a kill, this gives the shared memory back.
        self.stop()

    def _execute(self, statement: sql.Composable) -> None:
        with self.connect() as connection:
            connection.execute(statement)
