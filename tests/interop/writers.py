"""The programs in shop/: each reads "orders" on a real framework and fails to "orders-dlt"."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from support.kafka import Kafka
from support.paths import ROOT, TOOLS
from support.servers.broker import LIGHT_JVM
from support.servers.server import HOST, free_port
from support.waiting import T, wait_for

CLASS_PATH = f"{ROOT}/build/interop:{ROOT}/tests/interop:{TOOLS}/interop/*"


class Writer:
    """Starts broken: every order fails until mend()."""

    main_class: str

    def __init__(self, kafka: Kafka, directory: Path) -> None:
        self.kafka = kafka
        self.directory = directory
        self.topic = kafka.topic("orders", partitions=2)
        self.dead_letter_topic = kafka.dead_letter_topic("orders")
        self.group = kafka.name("billing")
        self._broken = directory / "broken"
        self._broken.touch()
        self._log = directory / "log"
        properties = {
            "shop.brokers": kafka.address,
            "shop.topic": self.topic,
            "shop.group": self.group,
            "shop.broken": self._broken,
            "java.io.tmpdir": directory,
            "org.slf4j.simpleLogger.defaultLogLevel": "warn",
        }
        options = [*LIGHT_JVM, *(f"-D{name}={value}" for name, value in properties.items())]
        command = ["java", *options, "-cp", CLASS_PATH, self.main_class, *self.prepare()]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)

    def prepare(self) -> list[Path]:
        """Makes what the program needs, and returns its arguments."""
        return []

    def mend(self) -> None:
        self._broken.unlink()

    @property
    def charged(self) -> list[str]:
        """The keys of the orders that succeeded."""
        return re.findall(r"^charged (.*)$", self._log.read_text(), re.MULTILINE)

    def wait_until(self, condition: Callable[[], T], what: str) -> T:
        def check() -> T:
            assert self._process.poll() is None, f"the program ended:\n{self._log.read_text()}"
            return condition()

        return wait_for(check, lambda: f"{what}:\n{self._log.read_text()[-3000:]}", timeout=120)

    def wait_for_dead_letters(self, count: int) -> None:
        self.wait_until(
            lambda: sum(self.kafka.end_offsets(self.dead_letter_topic)) >= count,
            f"{count} dead letters",
        )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class SpringRecoverer(Writer):
    main_class = "shop.SpringRecoverer"


class SpringRetryTopics(Writer):
    main_class = "shop.SpringRetryTopics"

    def prepare(self) -> list[Path]:
        self.kafka.topic("orders-retry", partitions=2)
        return []


class Streams(Writer):
    main_class = "shop.Streams"


class Connect(Writer):
    main_class = "org.apache.kafka.connect.cli.ConnectStandalone"

    def prepare(self) -> list[Path]:
        worker = {
            "bootstrap.servers": self.kafka.address,
            "listeners": f"http://{HOST}:{free_port()}",
            "plugin.discovery": "service_load",
            "key.converter": "org.apache.kafka.connect.storage.StringConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.schemas.enable": "false",
            "offset.storage.file.filename": "offsets",
            "offset.flush.interval.ms": 200,
        }
        connector = {
            "name": self.kafka.name("billing"),
            "connector.class": "shop.BillingSink",
            "topics": self.topic,
            "errors.tolerance": "all",
            "errors.deadletterqueue.topic.name": self.dead_letter_topic,
            "errors.deadletterqueue.context.headers.enable": "true",
        }
        self.group = f"connect-{connector['name']}"
        return [self._properties("worker", worker), self._properties("connector", connector)]

    def _properties(self, name: str, settings: dict[str, object]) -> Path:
        path = self.directory / f"{name}.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return path
