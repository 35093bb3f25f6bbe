"""ElasticMQ on a loopback port, in place of SQS. A run starts it at most once."""

import contextlib
import fcntl
import os
import signal
import socket
from pathlib import Path
from typing import Self

from support import services
from support.paths import TOOLS
from support.servers.server import HOST, Server

REGION = "eu-west-1"
ACCOUNT = "123456789012"

# The queues take turns on one thread. A queue shares a message's receipts with its dead-letter
# queue while it moves it, and if that one delivers it just then, the first counts it for ever.
CONFIG = """
include classpath("application.conf")
node-address {{ host = "{host}", port = {port} }}
rest-sqs {{ bind-hostname = "{host}", bind-port = {port}, sqs-limits = strict }}
rest-stats.enabled = false
aws {{ region = "{region}", accountId = "{account}" }}
queue-thread {{ executor = thread-pool-executor, thread-pool-executor.fixed-pool-size = 1 }}
pekko.actor.deployment."/*/*".dispatcher = queue-thread
"""

LOGGING = """<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder>
<pattern>%d %level %msg%n</pattern></encoder></appender>
<root level="WARN"><appender-ref ref="out"/></root>
</configuration>"""

# It ends with its directory, so the test that happens to start it need not be the one to stop it.
WATCHED = '"$@" & while [ -e ports.json ] && kill -0 $! 2>/dev/null; do sleep 1; done; kill -KILL 0'


class ElasticMQ(Server):
    port_names = ("sqs",)

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.port = self.ports["sqs"]
        self.url = f"http://{HOST}:{self.port}"

    @classmethod
    def shared(cls) -> Self:
        """The run's own, started by whoever asks first."""
        directory = Path(os.environ[services.VARIABLE], "elasticmq")
        with directory.with_suffix(".start").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            server = cls(directory)
            if not server.is_ready():
                server.start()
        return server

    def launch(self) -> None:
        jars = TOOLS / "elasticmq"
        assert jars.exists(), f"{jars} is missing: `make test-tools` fetches it"
        config = CONFIG.format(host=HOST, port=self.port, region=REGION, account=ACCOUNT)
        (self.directory / "server.conf").write_text(config)
        (self.directory / "logging.xml").write_text(LOGGING)
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-Dconfig.file=server.conf", "-Dlogback.configurationFile=logging.xml"]
        java += [f"--class-path={jars}/*", "org.elasticmq.server.Main"]
        self.process = self._spawn("sh", "-c", WATCHED, "sh", *java)

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection((HOST, self.port)):
            return True
        return False

    def kill(self) -> None:
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    stop = kill
