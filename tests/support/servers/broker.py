"""A single-node Apache Kafka broker of the tests' own, with a listener for each way to connect."""

import base64
import json
import time
import uuid
from pathlib import Path

from support.paths import TOOLS
from support.servers.server import HOST, Server

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
SCRAM_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")

# `trusted` and anonymous clients may do anything; `limited` only what Kafka.allow() grants.
PASSWORDS = {"trusted": "trusted-secret", "limited": "limited-secret"}

# Quick to start and cheap to keep, at the cost of peak speed.
LIGHT_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx1g")
FAST_JVM = ("-XX:+UseParallelGC", "-XX:-UsePerfData", "-Xms1g", "-Xmx1g")

SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS;User:trusted;User:CN=trusted",
    # On, so that a test can show that ward never creates a topic.
    "auto.create.topics.enable": "true",
    # Tests write records dated long ago and next year.
    "log.retention.ms": -1,
    "log.message.timestamp.after.max.ms": 2**63 - 1,
    # One node
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    # No waiting
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
    # Little work and memory
    "num.network.threads": 1,
    "num.io.threads": 4,
    "metadata.max.idle.interval.ms": 0,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.segment.delete.delay.ms": 1000,
    "offsets.retention.check.interval.ms": 30000,
}


def unsecured_token(user: str = "trusted", seconds: float = 3600) -> str:
    """An OAuth token that the broker accepts until it expires."""
    now = time.time()
    parts = ({"alg": "none"}, {"sub": user, "iat": int(now), "exp": int(now + seconds)})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    return "".join(part.decode().rstrip("=") + "." for part in encoded)


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def sasl_settings(listener: str) -> dict[str, object]:
    package = "org.apache.kafka.common.security"
    users = " ".join(f'user_{user}="{password}"' for user, password in PASSWORDS.items())
    modules = {
        "PLAIN": f"plain.PlainLoginModule required {users}",
        "OAUTHBEARER": "oauthbearer.OAuthBearerLoginModule required"
        ' unsecuredLoginStringClaim_sub="trusted"',
        **dict.fromkeys(SCRAM_MECHANISMS, "scram.ScramLoginModule required"),
    }
    prefix = f"listener.name.{listener.lower()}"
    return {
        f"{prefix}.sasl.enabled.mechanisms": ",".join(modules),
        # Any positive value makes the broker end a session when its token expires.
        f"{prefix}.oauthbearer.connections.max.reauth.ms": 3600000,
        **{
            f"{prefix}.{mechanism.lower()}.sasl.jaas.config": f"{package}.{module};"
            for mechanism, module in modules.items()
        },
    }


class Broker(Server):
    """`fast` lets the JVM optimise fully, for benchmarks."""

    port_names = (*PROTOCOLS, "CONTROLLER")

    def __init__(
        self, directory: Path, fast: bool = False, settings: dict[str, object] | None = None
    ) -> None:
        super().__init__(directory)
        self.address = self.address_for("PLAINTEXT")
        self.certificate = directory / "broker.crt"
        self._jvm = FAST_JVM if fast else LIGHT_JVM
        self._extra_settings = settings or {}
        self._cluster_id = new_cluster_id()
        self._log_start = 0

    def address_for(self, protocol: str) -> str:
        return f"{HOST}:{self.ports[protocol]}"

    def client_properties(
        self, protocol: str = "PLAINTEXT", mechanism: str = "PLAIN", user: str = "trusted"
    ) -> dict[str, str]:
        """What librdkafka needs for that listener. For OAUTHBEARER, add a source of tokens."""
        properties = {
            "bootstrap.servers": self.address_for(protocol),
            "security.protocol": protocol,
        }
        if protocol.endswith("SSL"):
            properties["ssl.ca.location"] = str(self.certificate)
        if protocol == "SSL":
            properties["ssl.certificate.location"] = str(self.directory / f"{user}.crt")
            properties["ssl.key.location"] = str(self.directory / f"{user}.key")
        if protocol.startswith("SASL"):
            properties["sasl.mechanism"] = mechanism
            if mechanism != "OAUTHBEARER":
                properties |= {"sasl.username": user, "sasl.password": PASSWORDS[user]}
        return properties

    def launch(self) -> None:
        properties = self.directory / "server.properties"
        properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings().items()))
        if not (self.directory / "data").exists():
            self._make_certificates()
            self._format(properties)
        self._log_start = self.log_file.stat().st_size
        self.process = self._spawn(*self._java(self._jvm), "kafka.Kafka", properties)

    def is_ready(self) -> bool:
        return b"Kafka Server started" in self.log_file.read_bytes()[self._log_start :]

    def _java(self, options: tuple[str, ...]) -> list[str]:
        return [
            "java",
            *options,
            "-Djava.net.preferIPv4Stack=true",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            f"--class-path={TOOLS}/kafka/*",
        ]

    def _settings(self) -> dict[str, object]:
        listeners = ",".join(f"{name}://{self.address_for(name)}" for name in self.port_names)
        protocols = ",".join(f"{name}:{name}" for name in PROTOCOLS)
        return {
            **SETTINGS,
            "log.dirs": self.directory / "data",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": f"1@{self.address_for('CONTROLLER')}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.directory / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.directory / "truststore.pem",
            "listener.name.ssl.ssl.client.auth": "requested",
            **sasl_settings("SASL_PLAINTEXT"),
            **sasl_settings("SASL_SSL"),
            **self._extra_settings,
        }

    def _make_certificates(self) -> None:
        request = "openssl req -x509 -nodes -days 30 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        for name in ("broker", *PASSWORDS):
            self._run(
                *request.split(),
                *("-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST},DNS:{HOST}"),
                *("-keyout", f"{name}.key", "-out", f"{name}.crt"),
            )
        stores = {
            "keystore.pem": ["broker.key", "broker.crt"],
            "truststore.pem": [f"{user}.crt" for user in PASSWORDS],
        }
        for store, parts in stores.items():
            text = "".join((self.directory / part).read_text() for part in parts)
            (self.directory / store).write_text(text)

    def _format(self, properties: Path) -> None:
        self._run(
            *self._java(LIGHT_JVM),
            *("kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"),
            f"--config={properties}",
            *(
                f"--add-scram={mechanism}=[name={user},password={password}]"
                for mechanism in SCRAM_MECHANISMS
                for user, password in PASSWORDS.items()
            ),
        )
