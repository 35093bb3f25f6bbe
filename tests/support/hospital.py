"""A hospital in a database of its own, with a login for each role."""

import contextlib
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psycopg
from psycopg.rows import dict_row

from support.kafka import Kafka
from support.servers.pgbouncer import PgBouncer
from support.servers.postgres import Postgres
from support.terminal import Terminal
from support.ward import Background, Environment, Result, Ward

# Owns the database and runs `ward init`, so it has every role. It is not a superuser.
OWNER = "admin"

LOGINS = {
    "operator": ["operator"],
    "operator2": ["operator"],
    "approver": ["approver"],
    "viewer": ["viewer"],
    "worker": ["worker"],
    "reporter": ["reporter"],
}

Parameters = Sequence[Any] | dict[str, Any] | None


class Hospital:
    """An empty database until init(). ward sees only the dead-letter topics of `kafka`."""

    def __init__(self, postgres: Postgres, kafka: Kafka | None, runner: Ward) -> None:
        self.postgres = postgres
        self.kafka = kafka
        self.runner = runner
        self.pool: PgBouncer | None = None  # if set, ward goes through it, and sql() does not
        self.database = f"hospital_{secrets.token_hex(4)}"
        self.env: Environment = {}
        if kafka:
            self.env = {"WARD_BROKERS": kafka.address, "WARD_TOPICS": kafka.dead_letter_pattern}
        self._cleanup = contextlib.ExitStack()
        self._connections: dict[str, psycopg.Connection] = {}
        for login in (OWNER, *LOGINS):
            postgres.create_login(login)
        postgres.create_database(self.database, OWNER)

    def init(self) -> None:
        self.ward("init", "--yes")
        for login, roles in LOGINS.items():
            self.sql("SELECT ward.add_user(%s::text, %s::text[])", [login, roles])

    def add_login(self, login: str, *roles: str) -> None:
        """With no roles, the login exists in PostgreSQL but is no user of the hospital."""
        self.postgres.create_login(login)
        if roles:
            self.sql("SELECT ward.add_user(%s::text, %s::text[])", [login, list(roles)])

    # The binary

    def ward(
        self,
        *args: object,
        login: str = OWNER,
        stdin: str | bytes = b"",
        env: Environment | None = None,
        status: int | None = 0,
    ) -> Result:
        __tracebackhide__ = True
        return self.runner.run(*args, stdin=stdin, env=self._env(login, env), status=status)

    def json(self, *args: object, **options: Any) -> list[dict[str, Any]]:
        __tracebackhide__ = True
        return self.ward("--json", *args, **options).json

    def rules(self, text: str | bytes, **options: Any) -> Result:
        __tracebackhide__ = True
        return self.ward("rules", "apply", self.file("rules.ini", text), "--yes", **options)

    def config(self, text: str | bytes) -> Path:
        return self.runner.config(text)

    def file(self, name: str, content: str | bytes, mode: int = 0o600) -> Path:
        return self.runner.file(name, content, mode)

    def worker(
        self, *args: object, login: str = "worker", env: Environment | None = None
    ) -> Background:
        return self.runner.start("worker", *args, env=self._env(login, env))

    def drain(self, *args: object, login: str = "worker", **options: Any) -> Result:
        __tracebackhide__ = True
        return self.ward("worker", "--once", *args, login=login, **options)

    def console(
        self,
        login: str = "operator",
        size: tuple[int, int] = (120, 40),
        env: Environment | None = None,
        args: Sequence[object] = (),
    ) -> Terminal:
        return self.runner.terminal(*args, size=size, env=self._env(login, env))

    # The database

    def conninfo(self, login: str = OWNER) -> str:
        return self.postgres.conninfo(self.database, login)

    def connect(self, login: str = OWNER) -> psycopg.Connection:
        """A further connection, in autocommit, which is closed with the hospital."""
        connection = self.postgres.connect(self.database, login)
        self._cleanup.callback(connection.close)
        return connection

    def sql(
        self, query: str, params: Parameters = None, login: str = OWNER
    ) -> list[dict[str, Any]]:
        """Rows by column name. The login "postgres" is the superuser."""
        if login not in self._connections or self._connections[login].closed:
            self._connections[login] = self.connect(login)
        with self._connections[login].cursor(row_factory=dict_row) as cursor:
            cursor.execute(query, params, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def value(self, query: str, params: Parameters = None, login: str = OWNER) -> Any:
        """The one column of the one row."""
        (row,) = self.sql(query, params, login)
        (value,) = row.values()
        return value

    def close(self) -> None:
        """Stops ward's processes first, so that none sees its database go."""
        try:
            self.runner.close()
        finally:
            self._cleanup.close()
            self.postgres.drop_database(self.database)

    def _env(self, login: str, env: Environment | None) -> Environment:
        database = (self.pool or self.postgres).conninfo(self.database, login)
        return {"WARD_DATABASE": database, **self.env, **(env or {})}
