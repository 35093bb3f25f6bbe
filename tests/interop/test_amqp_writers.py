"""The whole cycle on Spring AMQP and on Celery: fail, admit, replay, fail again, succeed."""

import contextlib
import os
import re
import subprocess
import sys

import pytest

from interop.writers import CLASS_PATH
from support.batches import ask, quick_rules, wait_for_states
from support.paths import ROOT
from support.servers.broker import LIGHT_JVM
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


@contextlib.contextmanager
def running(directory, *command, **options):
    """Starts broken."""
    (directory / "broken").touch()
    with (directory / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, **options)
    try:
        yield
    finally:
        process.kill()
        process.wait()
        print((directory / "log").read_text()[-3000:])


def entry_when(hospital, **wanted):
    def matching():
        entries = hospital.json("list", "state:any")
        assert len(entries) <= 1, "a return must reopen its entry, not make another"
        return next((entry for entry in entries if wanted.items() <= entry.items()), None)

    return wait_for(matching, f"an entry with {wanted}", timeout=120)


def fail_again_and_succeed(hospital, directory, entry):
    ask(hospital)
    assert entry_when(hospital, state="open", failures=2)["cause"] == entry["cause"]
    (directory / "broken").unlink()
    ask(hospital)
    wait_for_states(hospital, resolved=1)
    log = directory / "log"
    assert wait_for(lambda: re.findall(r"^charged (.*)$", log.read_text(), re.M)) == ["ORD-1"]


@pytest.mark.parametrize("trace", [False, True])
def test_spring_amqp(hospital, rabbit, scratch, trace):
    rabbit.queue("orders.dlq")
    rabbit.queue("orders")
    rabbit.bind("orders", "shop", "order.placed")
    rabbit.publish("order.placed", b"ORD-1", "shop", expiration="600000")
    hospital.config(rabbit.section())
    quick_rules(hospital, settle="5s")
    properties = {"shop.brokers": rabbit.url, "shop.topic": "orders", "shop.broken": "broken"}
    properties["shop.trace"] = trace
    options = [*LIGHT_JVM, *(f"-D{name}={value}" for name, value in properties.items())]
    with running(scratch, "java", *options, "-cp", CLASS_PATH, "shop.SpringAmqp"):
        hospital.worker()
        entry = entry_when(hospital, state="open")
        told = ("java.net.ConnectException", "Connection refused")
        assert (entry["exception"], entry["message"]) == (
            told if trace else (None, "cannot charge ORD-1")
        )
        assert (entry["route"], entry["topic"]) == ("orders.dlq", None)

        plan = hospital.ward("replay", "state:open", "--why", "w", "--dry-run", status=None)
        assert "no-target" in plan.stdout
        quick_rules(hospital, "[route orders.dlq]\ntarget = orders\n", settle="5s")
        fail_again_and_succeed(hospital, scratch, entry)


def test_celery(hospital, rabbit, scratch):
    rabbit.queue("orders.dlq")
    hospital.config(rabbit.section())
    quick_rules(hospital, settle="5s")
    celery = [sys.executable, "-B", "-m", "celery", "--app", "interop.celery_shop"]
    env = os.environ | {"SHOP_BROKER": rabbit.url, "PYTHONPATH": str(ROOT / "tests")}
    alone = ["--pool", "solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    with running(scratch, *celery, "worker", *alone, env=env):
        subprocess.run([*celery, "call", "shop.charge", "--args", '["ORD-1"]'], env=env, check=True)
        hospital.worker()
        entry = entry_when(hospital, state="open")
        assert (entry["route"], entry["topic"]) == ("orders", "orders")
        (cause,) = hospital.json("causes")
        assert cause["title"] == "No error recorded (rejected): shop.charge"
        fail_again_and_succeed(hospital, scratch, entry)
