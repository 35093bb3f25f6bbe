"""A PgBouncer of the tests' own, in front of a PostgreSQL server."""

import shutil
import signal
from pathlib import Path

import psycopg

from support.accounts import hand_over, ordinary_account
from support.servers.postgres import SUPERUSER, Postgres
from support.servers.server import HOST, Server


class PgBouncer(Server):
    """Pools every database of `postgres`, for the logins that exist when it starts.

    Its few server connections are used in turn, so that a client seldom meets the same one twice.
    """

    port_names = ("pgbouncer",)
    stop_signal = signal.SIGKILL

    def __init__(
        self, directory: Path, postgres: Postgres, settings: dict[str, object] | None = None
    ) -> None:
        super().__init__(directory)
        self.port = self.ports["pgbouncer"]
        self.postgres = postgres
        self.settings = {
            "listen_addr": HOST,
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "trust",
            "auth_file": "logins",
            "pool_mode": "transaction",
            "default_pool_size": 4,
            "max_client_conn": 200,
            "server_round_robin": 1,
            "server_login_retry": 1,
            **(settings or {}),
        }

    def conninfo(self, database: str = "postgres", login: str = SUPERUSER) -> str:
        return psycopg.conninfo.make_conninfo(
            host=HOST, port=self.port, dbname=database, user=login
        )

    def connect(self, database: str = "postgres", login: str = SUPERUSER) -> psycopg.Connection:
        return psycopg.connect(
            self.conninfo(database, login), autocommit=True, prepare_threshold=None
        )

    def launch(self) -> None:
        with self.postgres.connect() as connection:
            logins = connection.execute("SELECT rolname FROM pg_roles WHERE rolcanlogin").fetchall()
        (self.directory / "logins").write_text(
            "".join('"{}" ""\n'.format(login.replace('"', '""')) for (login,) in logins)
        )
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={self.postgres.port}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in self.settings.items())
        )
        account = ordinary_account()
        hand_over(self.directory, account)
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.process = self._spawn(program, "pgbouncer.ini", **account)

    def is_ready(self) -> bool:
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True
