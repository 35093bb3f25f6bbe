"""Alerts: when they fire and clear, and how they reach a webhook, a mailbox and a command."""

import json

import pytest

from support.clock import advance
from support.records import MARKER, NETWORK, Failure, Record
from support.servers.listening import serve
from support.servers.receivers import Mailbox, Webhook
from support.waiting import wait_for

DEEP = "[alert deep]\nwhen = backlog\nabove = 1\nnotify = chat\n"


@pytest.fixture
def chat():
    yield from serve(Webhook)


@pytest.fixture
def mailbox():
    yield from serve(Mailbox)


@pytest.fixture
def deep(hospital, kafka, chat):
    """A backlog of two, which the next worker will find too deep."""
    kafka.dead_letters(2, NETWORK)
    hospital.drain()
    hospital.env = {}
    hospital.config(f"[hook chat]\nurl = http://{chat.address}/hook")
    hospital.rules(DEEP)


def statuses(chat):
    return [body["status"] for body in chat.received]


def firing(hospital):
    hospital.sql("SELECT ward.evaluate_alerts()", login="worker")
    return {alert["name"]: alert["message"] for alert in hospital.json("alert", "list")}


def test_every_condition_fires_and_clears(hospital, kafka):
    hospital.rules(
        "[alert deep]\nwhen = backlog\nabove = 1\n"
        "[alert elsewhere]\nwhen = backlog\nabove = 0\nroute = crm/*\n"
        "[alert old]\nwhen = oldest\nafter = 90s\n"
        "[alert burst]\nwhen = arrivals\nabove = 11\n"
        "[alert novel]\nwhen = new-cause\n"
        "[alert waiting]\nwhen = approval\nroute = *orders*\n"
        "[alert stuck]\nwhen = paused\n"
        "[alert behind]\nwhen = lag\nabove = 1000\n"
        "[alert lost]\nwhen = gap\n"
        "[alert twin]\nwhen = foreign-marker\n"
    )
    assert firing(hospital) == {}
    kafka.dead_letters(12, NETWORK)
    hospital.drain()
    assert set(firing(hospital)) == {"deep", "burst", "novel"}
    assert firing(hospital)["deep"] == "the backlog of all routes is 12, above 1"
    advance(hospital, "91 seconds")
    assert "old" in firing(hospital)

    kafka.dead_letters(2, NETWORK)
    kafka.delete_records("orders-dlt", 14)
    kafka.dead_letters([Record("{}", "other", [(MARKER, b"0123456789ab:7:1")])], NETWORK)
    hospital.ward("replay", "state:open", "--why", "mended", "--yes", login="operator")
    hospital.drain()
    hospital.sql("UPDATE ward.source_cursor SET end_position = position + 1001")
    alerts = firing(hospital)
    assert alerts["waiting"] == "batch 1 by operator waits for approval: mended"
    assert alerts["lost"] == f"records of {kafka.name('orders-dlt')} expired unread: 2"
    assert alerts["behind"].endswith("is 1,001, above 1,000")
    assert "twin" in alerts

    hospital.ward("batch", "approve", 1, "--why", "agreed", "--yes", login="approver")
    hospital.ward("batch", "pause", 1, "--why", "wait", "--yes", login="operator")
    hospital.sql("UPDATE ward.source_cursor SET end_position = position")
    advance(hospital, "7 minutes")
    assert set(firing(hospital)) == {"deep", "old", "stuck"}
    hospital.rules("")
    assert firing(hospital) == {}
    assert len(hospital.json("alert", "list", "--cleared")) == 9


@pytest.mark.usefixtures("deep")
def test_it_fires_once_and_clears_once_with_many_workers(hospital, chat):
    workers = [hospital.worker() for _ in range(3)]
    for worker in workers:
        worker.wait_for_log("worker started")
    wait_for(lambda: chat.received)
    hospital.ward("discard", 1, "--why", "a test order", "--yes")
    wait_for(lambda: "cleared" in statuses(chat))
    for worker in workers:
        worker.stop()
    assert [body["text"] for body in chat.received] == [
        "[firing] deep: the backlog of all routes is 2, above 1",
        "[cleared] deep (was: the backlog of all routes is 2, above 1)",
    ]
    assert hospital.value("SELECT count(*) FROM ward.notification") == 0


@pytest.mark.usefixtures("deep")
def test_a_silence_holds_it_back_until_it_ends(hospital, chat):
    silence = ("alert", "silence", "deep", "--for", "1h")
    hospital.ward(*silence, login="viewer", status=1)
    assert "one of: deep" in hospital.ward("alert", "silence", "x", "--for", "1h", status=1).stderr
    hospital.ward(*silence, "--why", "known", login="operator")
    hospital.drain()
    assert chat.received == []
    assert hospital.json("alert", "list")[0]["silenced_until"]
    assert hospital.value("SELECT why FROM ward.audits WHERE action = 'silence'") == "known"
    advance(hospital, "1 hour")
    hospital.drain()
    assert statuses(chat) == ["firing"]


@pytest.mark.usefixtures("deep")
def test_retries_are_bounded_and_keep_their_order(hospital, chat):
    chat.status = 503
    hospital.drain()
    assert "503" in hospital.json("alert", "list")[0]["undelivered"]
    hospital.ward("discard", 1, "--why", "a test order", "--yes")
    for _ in range(4):
        advance(hospital, "1 hour")
        hospital.drain()
    assert statuses(chat) == ["firing"] * 5
    assert len({body["key"] for body in chat.received}) == 1
    for status in (503, 200, 200):
        chat.status = status
        advance(hospital, "1 hour")
        hospital.drain()
    assert statuses(chat) == ["firing"] * 6 + ["cleared"]


def test_each_kind_of_hook_gets_masked_and_harmless_text(hospital, kafka, chat, mailbox):
    script = hospital.file("note", '#!/bin/sh\ncat >body\necho "$WARD_MESSAGE" >message', 0o700)
    hospital.config(
        f"[hook chat]\nurl = http://{chat.address}/hook\n[hook script]\ncommand = {script}\n"
        f"[hook mail]\nsmtp = smtp://{mailbox.address}\nfrom = ward@example.com\nto = a@example.com"
    )
    hospital.rules(
        "[mask word]\npattern = swordfish\n"
        "[alert novel]\nwhen = new-cause\nnotify = chat, mail, script, missing"
    )
    frame = "com.shop.Login.check(Login.java:1)"
    kafka.dead_letters(1, Failure("com.shop.Refused", "swordfish & <!channel> $(pwd)", frame))
    hospital.drain()

    (body,) = chat.received
    assert "*** &amp; &lt;!channel&gt;" in body["text"]
    (mail,) = mailbox.received
    assert mail["Subject"].startswith("[firing] novel: new cause 1")
    assert "*** & <!channel>" in mail.get_content()
    assert json.loads((script.parent / "body").read_text())["text"] == body["text"]
    assert "*** & <!channel> $(pwd)" in (script.parent / "message").read_text()
    assert "swordfish" not in f"{body}{mail}{hospital.ward('alert', 'list').stdout}"

    advance(hospital, "31 seconds")
    hospital.drain()
    (alert,) = hospital.json("alert", "list")
    assert alert["undelivered"] == "missing: the worker's config has no such hook"


def test_a_lag_that_is_not_known_fires(hospital, kafka):
    hospital.rules("[alert slow]\nwhen = lag\nabove = 5\n")
    kafka.dead_letters(1)
    hospital.drain()
    assert firing(hospital) == {}
    hospital.sql("UPDATE ward.source_cursor SET fresh_until = now() - interval '2 minutes'")
    assert "is unknown; it was 0 when last measured" in firing(hospital)["slow"]
