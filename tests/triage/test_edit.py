"""Editing what a replay sends."""

from pathlib import Path

import pytest

from support.records import Record
from support.waiting import wait_for

VALUE = b'{"id":73314510714175488,"amount":19.99,"rate":1.10,"tax":"bad"}'
MENDED = VALUE.replace(b"bad", b"DE1")
HEADERS = [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)]


@pytest.fixture
def entry(hospital, kafka):
    kafka.dead_letters([Record(VALUE, "ORD-1", HEADERS)])
    hospital.drain()
    return hospital


def edit(hospital, content, *words, login="operator", status=0):
    file = hospital.file("edit", content)
    words = ("edit", 1, "--file", file, "--why", "mended", "--yes", *words)
    return hospital.ward(*words, login=login, status=status)


def with_editor(hospital, script, *words):
    editor = hospital.file("editor", f"#!/bin/sh\n{script}\n", 0o700)
    env = {"WARD_DATABASE": hospital.conninfo("operator"), "VISUAL": str(editor)}
    return hospital.runner.terminal("edit", 1, "--why", "mended", *words, size=(120, 40), env=env)


def value(hospital):
    return hospital.ward("show", 1, "--raw", "value").data


def test_an_edit_is_sent_with_every_other_byte_unchanged_once_another_login_approves(entry, kafka):
    edit(entry, MENDED, login="approver")
    edit(entry, "ORD-9\n", "--part", "key")
    edit(entry, "h=a\r\nh=%00%FF\r\ne=\r\nn\r\nnew=100%25 sure\r\n", "--part", "headers")
    (batch,) = entry.json("replay", 1, "--why", "x", "--canary", 0, "--yes", login="operator")
    assert "queued" in edit(entry, VALUE, status=1).stderr
    entry.drain()
    entry.ward("batch", "approve", batch["id"], "--yes", login="approver", status=1)
    entry.ward("batch", "approve", batch["id"], "--yes", login="admin")
    entry.worker()
    (sent,) = wait_for(lambda: kafka.replays("orders"))
    assert sent.content == (b"ORD-9", MENDED, (*HEADERS, ("new", b"100% sure")))
    assert entry.value("SELECT value FROM ward.payloads") == VALUE


def test_what_an_editor_adds_unasked_is_dropped_and_broken_json_is_refused(entry):
    assert "nothing was changed" in edit(entry, VALUE + b"\n", status=1).stderr
    assert "no longer JSON" in edit(entry, MENDED[:-1], status=1).stderr
    assert "line 1" in edit(entry, "h: a\n", "--part", "headers", status=1).stderr
    edit(entry, b"\xef\xbb\xbf" + MENDED + b"\r\n")
    assert value(entry) == MENDED
    edit(entry, VALUE, "--from", 0)
    assert value(entry) == VALUE


def test_the_editor_gets_a_private_file_that_is_removed_and_the_diff_is_shown(entry):
    seen = entry.file("seen", "")
    terminal = with_editor(entry, f'stat -c "%a %n" "${{1%/*}}" >{seen}; sed -i s/bad/DE1/ "$1"')
    terminal.wait_for_text('-  "tax": "bad"', '+  "tax": "DE1"', "1.10")
    terminal.type("y\n")
    assert terminal.wait_for_exit() == 0
    mode, path = seen.read_text().split()
    assert mode == "700"
    assert not Path(path).exists()
    assert value(entry) == MENDED


def test_of_two_edits_at_once_the_second_is_told_and_neither_vanishes(entry):
    terminal = with_editor(entry, 'echo editing; read -r _; sed -i s/bad/FR2/ "$1"', "--yes")
    terminal.wait_for_text("editing")
    edit(entry, MENDED, login="operator2")
    terminal.type("\n")
    terminal.wait_for_text("operator2 edited entry 1 first", "kept as edit 2")
    assert terminal.wait_for_exit() == 1
    assert value(entry) == MENDED
    assert with_editor(entry, "true", "--from", 2, "--yes").wait_for_exit() == 0
    assert value(entry) == VALUE.replace(b"bad", b"FR2")


def test_editing_one_header_keeps_every_byte_of_the_others(hospital, kafka):
    others = (("all", bytes(range(256))), ("end", b"\xff\0"), ("text", b"ab\0cd"))
    kafka.dead_letters([Record(VALUE, "ORD-1", [*others, ("retries", b"3")])])
    hospital.drain()
    words = ("edit", 1, "--part", "headers", "--why", "x", "--yes")
    hospital.ward(*words, "--from", 0, env={"EDITOR": "sed -i s/^retries=3/retries=0/"})
    (batch,) = hospital.json("replay", 1, "--why", "x", "--canary", 0, "--yes", login="operator")
    hospital.drain()
    hospital.ward("batch", "approve", batch["id"], "--yes", login="approver")
    hospital.worker()
    (sent,) = wait_for(lambda: kafka.replays("orders"))
    assert sent.content[2] == (*others, ("retries", b"0"))
