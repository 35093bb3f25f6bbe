"""RabbitMQ on loopback ports, with TLS and the management API. A run starts each at most once."""

import base64
import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from support import services
from support.paths import ROOT, TOOLS
from support.servers.authority import Authority
from support.servers.server import HOST, Server, free_port

# Where each major version comes from: see transport/rabbitmq/fetch-server.
BUILDS = {3: "debian", 4: "conda"}
ADMIN = ("admin", "admin-secret")

CONFIG = """
listeners.tcp.1 = {host}:{amqp}
listeners.ssl.1 = {host}:{amqps}
ssl_options.cacertfile = {directory}/ca.crt
ssl_options.certfile = {directory}/server.crt
ssl_options.keyfile = {directory}/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
management.tcp.ip = {host}
management.tcp.port = {management}
distribution.listener.interface = {host}
cluster_name = shop-{major}
default_user = {user}
default_pass = {password}
log.console = true
log.file = false
raft.wal_max_size_bytes = 32000000
"""

# Left alone, Erlang's schedulers spin while they wait.
NO_SPINNING = "+sbwt none +sbwtdcpu none +sbwtdio none"


class RabbitServer(Server):
    port_names = ("amqps", "epmd", "distribution")

    def __init__(self, directory: Path, major: int) -> None:
        if not directory.exists():
            directory.mkdir()
            (directory / "ports.json").write_text(json.dumps(self._free_ports()))
        super().__init__(directory)
        self.major = major
        self.management = f"http://{HOST}:{self.ports['management']}"

    def _free_ports(self) -> dict[str, int]:
        """Unless it is told, ward looks for the API 10,000 above AMQP, as 15672 is to 5672."""
        while True:
            amqp = free_port()
            with socket.socket() as probe, contextlib.suppress(OSError):
                probe.bind((HOST, amqp + 10000))
                if amqp + 10000 < 32000:
                    others = {name: free_port() for name in self.port_names}
                    return {"amqp": amqp, "management": amqp + 10000, **others}

    @classmethod
    def shared(cls, major: int) -> Self:
        """The run's own, started by whoever asks first. It ends with the run's directory."""
        directory = Path(os.environ[services.VARIABLE], f"rabbitmq-{major}")
        with directory.with_suffix(".start").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            server = cls(directory, major)
            if not server.is_ready():
                server.start()
        return server

    @contextlib.contextmanager
    def in_use(self, alone: bool = False) -> Iterator[None]:
        """A test that disturbs the whole server waits to have it alone."""
        with (self.directory / "use").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield

    def _environment(self) -> dict[str, str]:
        build = TOOLS / f"rabbitmq-{BUILDS[self.major]}"
        assert build.exists(), f"{build} is missing: `make test-tools` fetches it"
        return {
            "PATH": f"{(build / 'sbin').resolve()}:{build / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.directory),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self.ports["epmd"]),
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(self.ports["distribution"]),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{NO_SPINNING} -start_epmd false",
            "RABBITMQ_CTL_ERL_ARGS": f"{NO_SPINNING} -kernel inet_dist_use_interface {{127,0,0,1}}",
            **{
                f"RABBITMQ_{name}": str(self.directory / file)
                for name, file in {
                    "CONF_ENV_FILE": "rabbitmq-env.conf",
                    "CONFIG_FILE": "rabbitmq.conf",
                    "ADVANCED_CONFIG_FILE": "advanced.config",
                    "ENABLED_PLUGINS_FILE": "plugins",
                    "MNESIA_BASE": "data",
                    "LOG_BASE": "logs",
                }.items()
            },
        }

    def launch(self) -> None:
        if not (self.directory / "ca.crt").exists():
            Authority(self.directory)
        user, password = ADMIN
        (self.directory / "rabbitmq.conf").write_text(
            CONFIG.format(
                host=HOST,
                directory=self.directory,
                major=self.major,
                user=user,
                password=password,
                **self.ports,
            )
        )
        plugins = "[rabbitmq_management,rabbitmq_auth_mechanism_ssl].\n"
        (self.directory / "plugins").write_text(plugins)
        self.process = self._spawn(
            ROOT / "tests/transport/rabbitmq/run-server", env=self._environment()
        )

    def is_ready(self) -> bool:
        try:
            self.api("GET", f"health/checks/port-listener/{self.ports['amqps']}")
        except OSError:
            return False
        return True

    def kill(self) -> None:
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def api(self, method: str, path: str, **body: object) -> list | dict | None:
        login = base64.b64encode(":".join(ADMIN).encode()).decode()
        request = urllib.request.Request(
            f"{self.management}/api/{path}",
            method=method,
            data=json.dumps(body).encode() if method in ("PUT", "POST") else None,
            headers={"Authorization": f"Basic {login}", "Content-Type": "application/json"},
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as response:
            return json.loads(response.read() or "null")

    def control(self, *arguments: str) -> None:
        command = ["rabbitmqctl", *arguments]
        subprocess.run(command, env=self._environment(), check=True, capture_output=True)
