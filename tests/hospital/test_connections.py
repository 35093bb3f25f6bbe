"""Reaching secured clusters, and saying so clearly when that fails."""

import json
import sys
import time
from pathlib import Path

import confluent_kafka
import pytest

from support.batches import ask, quick_rules, wait_until
from support.paths import ROOT
from support.records import order
from support.servers.broker import PASSWORDS, unsecured_token
from support.servers.server import HOST, free_port
from support.waiting import wait_for


def flags(properties):
    return [word for name, value in properties.items() for word in ("-X", f"{name}={value}")]


def backlog(hospital):
    return hospital.value("SELECT count(*) FROM ward.entries")


def newer_librdkafka():
    """Has ward load the one that came with the tests' own client."""
    folder = Path(confluent_kafka.__file__).parent.with_suffix(".libs")
    (library,) = folder.glob("librdkafka-*")
    return {"LD_PRELOAD": str(library)}


@pytest.mark.parametrize(
    "protocol, mechanism",
    [
        ("SSL", ""),
        ("SASL_PLAINTEXT", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-256"),
        ("SASL_SSL", "SCRAM-SHA-512"),
    ],
)
def test_intake_over_tls_and_sasl(hospital, kafka, broker, protocol, mechanism):
    kafka.produce("a-dlt", [order(1)])
    properties = broker.client_properties(protocol, mechanism) | {"debug": "conf"}
    if "sasl.password" in properties:
        properties["sasl.password"] = "env:KAFKA_PASSWORD"
    env = {"KAFKA_PASSWORD": PASSWORDS["trusted"]}
    if "SCRAM" in mechanism:
        env |= newer_librdkafka()
    result = hospital.drain(*flags(properties), env=env)
    assert backlog(hospital) == 1
    assert PASSWORDS["trusted"] not in result.stderr


def test_scram_works_on_the_systems_librdkafka_or_the_error_says_why(hospital, broker):
    properties = broker.client_properties("SASL_PLAINTEXT", "SCRAM-SHA-256")
    result = hospital.drain(*flags(properties), status=None)
    assert result.status == 0 or "librdkafka 2.6.1 or later" in result.stderr


@pytest.mark.parametrize(
    "protocol, change, hint",
    [
        ("SASL_SSL", {"sasl.password": "wrong-secret"}, "credentials"),
        ("SSL", {"ssl.ca.location": ""}, "ssl.ca.location"),
        ("SSL", {"security.protocol": "PLAINTEXT"}, "security.protocol"),
        ("PLAINTEXT", {"bootstrap.servers": None}, "address"),
    ],
)
def test_a_failed_connection_is_an_error_with_a_hint(hospital, broker, protocol, change, hint):
    change = {name: f"{HOST}:{free_port()}" if v is None else v for name, v in change.items()}
    stderr = hospital.drain(*flags(broker.client_properties(protocol) | change), status=1).stderr
    assert "cannot list topics" in stderr
    assert hint in stderr.partition("hint: ")[2]
    assert "wrong-secret" not in stderr


def test_an_unknown_property_is_named(hospital):
    assert "sasl.pasword" in hospital.drain("-X", "sasl.pasword=hunter22", status=1).stderr


def test_no_property_can_make_intake_skip_or_create(hospital, kafka):
    kafka.transaction("a-dlt", [order(1)], commit=False)
    kafka.produce("a-dlt", [order(2)])
    unsafe = {
        "isolation.level": "read_uncommitted",
        "topic.auto.offset.reset": "latest",
        "enable.partition.eof": "false",
        "allow.auto.create.topics": "true",
    }
    hospital.drain(*flags(unsafe), "--topics", f"{kafka.name('a-dlt')},{kafka.name('typo')}")
    assert hospital.sql("SELECT key FROM ward.failures") == [{"key": "ORD-2"}]
    assert kafka.topics() == [kafka.name("a-dlt")]


def test_a_missing_acl_is_an_error_and_reading_needs_no_group(hospital, kafka, broker):
    (record,) = kafka.produce("a-dlt", [order(1)])
    limited = [
        *flags(broker.client_properties("SASL_PLAINTEXT", user="limited")),
        "--topics",
        record.topic,
    ]
    assert "cannot describe topic" in hospital.drain(*limited, status=1).stderr

    kafka.allow("topic", kafka.prefix, "describe")
    wait_for(lambda: "cannot read topic" in hospital.drain(*limited, status=1).stderr)
    (source,) = hospital.json("sources")
    assert (source["status"], source["lag"], source["drained_at"]) == ("error", 1, None)
    assert "ACL" in source["problem"]

    kafka.allow("topic", kafka.prefix, "read")
    wait_for(lambda: hospital.drain(*limited, status=None).status == 0)
    assert backlog(hospital) == 1
    assert hospital.json("sources")[0]["problem"] is None


def test_a_token_may_come_as_an_endpoints_answer(hospital, kafka, broker):
    kafka.produce("a-dlt", [order(1)])
    answer = hospital.file(
        "token", json.dumps({"access_token": unsecured_token(), "expires_in": 60})
    )
    hospital.config(f"[ward]\ntoken_command = cat {answer}\n")
    hospital.drain(*flags(broker.client_properties("SASL_SSL", "OAUTHBEARER")))
    assert backlog(hospital) == 1
    assert "does not use OAuth" in hospital.drain(status=1).stderr


TOKEN_COMMAND = f"""
import pathlib, sys
sys.path.insert(0, "{ROOT}/tests")
from support.servers.broker import unsecured_token
if pathlib.Path("broken").exists():
    sys.exit("the identity provider is down")
with open("tokens", "a") as log:
    print(token := unsecured_token(seconds=3), file=log)
print(token)
"""


def test_tokens_are_renewed_and_a_failing_command_shows(hospital, kafka, broker):
    tokens = hospital.file("tokens", "")
    hospital.config(
        f"[ward]\ntoken_command = {sys.executable} {hospital.file('t.py', TOKEN_COMMAND)}\n"
    )
    kafka.produce("a-dlt", [order(1)])
    worker = hospital.worker(*flags(broker.client_properties("SASL_PLAINTEXT", "OAUTHBEARER")))
    wait_for(lambda: backlog(hospital) == 1)

    first = tokens.read_text().split()
    expired = time.time() + 3
    wait_for(lambda: time.time() > expired and len(tokens.read_text().split()) > len(first))
    kafka.produce("a-dlt", [order(2)])
    wait_for(lambda: backlog(hospital) == 2)

    hospital.file("broken", "")
    problem = "SELECT coalesce(problem, '') FROM ward.source_statuses"
    wait_for(lambda: "the identity provider is down" in hospital.value(problem))
    assert first[0] not in worker.log


# With no right to write anywhere, it is the producer that the broker refuses, and not the record.
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_replay_waits_for_the_right_to_write(hospital, kafka, broker, elsewhere):
    if elsewhere:
        kafka.allow("topic", kafka.name("other"), "write")
    originals = kafka.dead_letters(3)
    quick_rules(hospital)
    hospital.drain()
    kafka.allow("topic", kafka.prefix, "read")
    kafka.allow("group", kafka.prefix, "describe")
    batch = ask(hospital)
    hospital.worker(*flags(broker.client_properties("SASL_PLAINTEXT", user="limited")))
    wait_until(hospital, batch, sent=0, waiting_for=lambda why: why and "ACL" in why)

    kafka.allow("topic", kafka.prefix, "write")
    wait_until(hospital, batch, state="done", sent=3)
    assert [r.content for r in kafka.replays("orders")] == [r.content for r in originals]
