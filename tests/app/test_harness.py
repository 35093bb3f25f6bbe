"""The other tests are only as good as what they stand on."""

import contextlib
import os
import subprocess
import sys
import time

import psycopg
import pytest
from confluent_kafka import KafkaError, Producer

from support.paths import ROOT
from support.records import INVALID, Record, order
from support.servers.broker import unsecured_token
from support.servers.postgres import Postgres
from support.terminal import Terminal
from support.waiting import wait_for
from support.ward import Ward
from tools.check_includes import objection


def test_records_come_back_as_they_were_sent(kafka):
    headers = [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)]
    sent = kafka.produce("orders", [Record(None, b"", headers), Record(b"", None, timestamp=1234)])
    assert kafka.read("orders") == sent
    assert [(r.value, r.key, r.offset) for r in sent] == [(None, b"", 0), (b"", None, 1)]
    assert (sent[0].headers, sent[1].timestamp) == (headers, 1234)


def test_transactions_retention_and_recreation(kafka):
    kafka.transaction("orders", [order(1)], commit=False)
    kafka.transaction("orders", [order(2)], commit=True)
    assert [r.key for r in kafka.read("orders", "read_committed")] == [b"ORD-2"]
    assert [r.key for r in kafka.read("orders")] == [b"ORD-1", b"ORD-2"]
    kafka.delete_records("orders", before=2)
    assert [r.offset for r in kafka.read("orders")] == [2]
    kafka.delete_topic("orders")
    assert kafka.produce("orders", [order(3)])[0].offset == 0


def test_the_application_fails_and_recovers(kafka):
    kafka.dead_letters(2)
    assert kafka.committed("billing", "orders") == {0: 2}
    application = kafka.application(failure=INVALID)
    kafka.produce("orders", [order(3)])
    wait_for(lambda: application.received)
    application.failure = None
    kafka.produce("orders", [order(4)])
    wait_for(lambda: application.succeeded)
    assert [r.key for r in kafka.read("orders-dlt")] == [b"ORD-1", b"ORD-2", b"ORD-3"]
    assert kafka.committed("billing", "orders") == {0: 4}


def delivery_error(properties: dict, topic: str) -> KafkaError | None:
    errors = []
    producer = Producer(properties)
    producer.produce(topic, b"x", on_delivery=lambda error, _: errors.append(error))
    producer.flush(60)
    return errors[0]


@pytest.mark.parametrize(
    "protocol, mechanism",
    [
        ("SSL", ""),
        ("SASL_PLAINTEXT", "PLAIN"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_SSL", "OAUTHBEARER"),
    ],
)
def test_each_listener_knows_its_users(kafka, protocol, mechanism):
    def error_for(user: str) -> KafkaError | None:
        properties = kafka.broker.client_properties(protocol, mechanism, user)
        if mechanism == "OAUTHBEARER":
            properties["oauth_cb"] = lambda _: (unsecured_token(user), time.time() + 3600)
        return delivery_error(properties, kafka.topic("orders"))

    assert error_for("trusted") is None
    assert error_for("limited").code() == KafkaError.TOPIC_AUTHORIZATION_FAILED


def test_an_acl_lets_the_limited_user_in(kafka):
    topic = kafka.topic("orders")
    kafka.allow("topic", topic, "write")
    properties = kafka.broker.client_properties("SASL_PLAINTEXT", user="limited")
    wait_for(lambda: delivery_error(properties, topic) is None)


def test_the_owner_is_no_superuser(empty_hospital):
    rows = empty_hospital.sql("SELECT rolname, rolsuper FROM pg_roles WHERE rolname = session_user")
    assert rows == [{"rolname": "admin", "rolsuper": False}]


def test_a_login_can_need_a_password(postgres):
    postgres.create_login("guarded", "secret")
    psycopg.connect(postgres.conninfo(login="guarded"), password="secret").close()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(postgres.conninfo(login="guarded"), password="wrong")


def test_postgres_keeps_its_data_through_a_kill(scratch):
    with Postgres(scratch / "postgres", durable=True) as server:
        with contextlib.closing(server.connect()) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7")
            server.kill()
        server.start()
        with server.connect() as connection:
            assert connection.execute("TABLE kept").fetchall() == [(7,)]


CURSES_PROGRAM = """
import curses
def main(window):
    curses.mousemask(curses.BUTTON1_PRESSED)
    curses.mouseinterval(0)
    curses.init_pair(1, curses.COLOR_RED, curses.COLOR_BLUE)
    window.addstr(0, 0, "=" * 30 + "日本 ready", curses.color_pair(1))
    while (key := window.getkey()) != "q":
        if key == "KEY_MOUSE":
            key = "click %d,%d" % curses.getmouse()[1:3]
        if key == "KEY_RESIZE":
            key = "size %d,%d" % window.getmaxyx()[::-1]
        window.addstr(2, 0, key.ljust(20))
curses.wrapper(main)
"""


def test_the_terminal_behaves_as_ncurses_expects():
    env = {"TERM": "xterm-256color", "LANG": "C.UTF-8", "PATH": os.environ["PATH"]}
    command = [sys.executable, "-c", CURSES_PROGRAM]
    with contextlib.closing(Terminal(command, (80, 24), env=env)) as terminal:
        assert terminal.find("ready") == (35, 0)
        assert terminal.lines[0] == "=" * 30 + "日本 ready"
        assert (terminal.cell(35, 0).fg, terminal.cell(35, 0).bg) == ("red", "blue")
        assert not terminal.is_restored
        for key, name in {"down": "KEY_DOWN", "page-up": "KEY_PPAGE", "f5": "KEY_F(5)"}.items():
            terminal.press(key)
            terminal.wait_for_text(name)
        terminal.resize(100, 30)
        terminal.wait_for_text("size 100,30")
        terminal.click(7, 3)
        terminal.wait_for_text("click 7,3")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored


@pytest.mark.parametrize(
    "fault, report",
    [
        ("volatile int n = 2147483647; n++;", "signed integer overflow"),
        ("for (int n = 0; n < 9; n++) { char *volatile p = malloc(9); (void)p; }", "memory leaks"),
    ],
)
def test_a_sanitizer_report_fails_the_test_whatever_the_status(scratch, fault, report):
    source, binary = scratch / "faulty.c", scratch / "faulty"
    source.write_text(f"#include <stdlib.h>\nint main(void) {{ {fault} }}\n")
    rule = f"faulty:; $(CC) $(SANITIZED_CFLAGS) $(SANITIZED_LDFLAGS) {source} -o {binary}"
    subprocess.run(["make", "-s", "-C", ROOT, f"--eval={rule}", "faulty"], check=True)
    with pytest.raises(AssertionError, match=report):
        Ward(scratch, binary=binary).run(status=None)


@pytest.mark.parametrize(
    "folder, header, allowed",
    [
        ("store", "ward/io/log.h", True),
        ("io", "ward/store/entries.h", False),
        ("io", "../store/entries.h", False),
        ("console", "ncursesw/curses.h", True),
        ("app", "curses.h", False),
        ("store", "libpq-fe.h", False),
        ("demo", "librdkafka/rdkafka_mock.h", True),
        ("worker", "librdkafka/rdkafka.h", False),
    ],
)
def test_the_order_of_includes(folder, header, allowed):
    assert (objection(folder, header) is None) == allowed
