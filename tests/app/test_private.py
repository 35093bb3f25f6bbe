"""The private hospital: `ward --brokers` with no database."""

import os
import signal
from pathlib import Path

import pytest

from support.processes import is_running
from support.records import NETWORK
from support.traces import family_of, working_in
from support.waiting import wait_for


def cluster(kafka):
    return ["--brokers", kafka.address, "--topics", kafka.dead_letter_pattern]


def state(ward):
    return Path(ward.env["XDG_STATE_HOME"]) / "ward"


def postmaster(ward):
    return int((state(ward) / "private/postgres/data/postmaster.pid").read_text().split()[0])


def test_nothing_configured_explains_the_ways_to_start(ward):
    for words in ([], ["stats"], ["init"]):
        advice = ward.run(*words, status=2).stderr
        assert all(way in advice for way in ("ward demo", "--brokers", "--database"))
    assert not state(ward).exists()


@pytest.mark.parametrize("runner", ["ward", "ordinary_ward"])
def test_a_second_run_finds_the_first_ones_entries_and_notes(request, runner, kafka):
    ward = request.getfixturevalue(runner)
    ward.home.chmod(0o700)
    kafka.dead_letters(12, NETWORK)
    console = ward.terminal(*cluster(kafka))
    console.wait_for_text(kafka.name("orders-dlt"), "12 records", "[y/N]")
    assert not state(ward).exists()
    console.type("y\r")
    console.wait_for_text("Overview", "12 unresolved")
    header = console.lines[0]
    ward.run("note", "id:1", "--text", "seen at night", "--yes")
    console.press("q")
    assert console.wait_for_exit() == 0
    assert working_in(ward.directory) == []

    assert len(ward.json("list")) == 12
    assert "seen at night" in ward.run("history", "id:1").stdout
    (batch,) = ward.json("replay", "state:open", "--why", "mended", "--canary", 0, "--yes")
    ward.run("worker", "--once", *cluster(kafka))
    assert kafka.replays("orders") == []
    ward.run("batch", "approve", batch["id"], "--yes")
    ward.run("worker", "--once", *cluster(kafka))
    assert len(kafka.replays("orders")) == 12
    assert "self-approv" in ward.run("audit", "list").stdout
    assert "private" in header.lower()


def test_nothing_is_copied_without_consent_and_another_hospital_is_named(hospital, kafka):
    kafka.dead_letters(2, NETWORK)
    hospital.drain()
    result = hospital.runner.run("worker", "--once", *cluster(kafka), status=1)
    assert "ward-" + hospital.value("SELECT id FROM ward.hospital") in result.stderr
    assert "--yes" in result.stderr
    assert not state(hospital.runner).exists()


def test_an_unreachable_database_is_an_error(ward, kafka):
    for env in ({"WARD_DATABASE": f"host={ward.tmp}"}, {"PGHOST": str(ward.tmp)}):
        result = ward.run("worker", "--once", "--yes", *cluster(kafka), env=env, status=1)
        assert "cannot connect" in result.stderr
    assert not state(ward).exists()


def test_a_missing_terminal_is_noticed_before_anything_is_made(ward, kafka):
    assert "terminal" in ward.run("--yes", *cluster(kafka), status=None).stderr
    assert not state(ward).exists()


def test_two_consoles_share_it_and_it_survives_crashes(ward, kafka):
    ward.env["XDG_STATE_HOME"] = str(ward.home / ("it's long, " * 12).strip())
    kafka.dead_letters(3, NETWORK)
    first, second = (ward.terminal("--yes", *cluster(kafka)) for _ in range(2))
    first.wait_for_text("3 unresolved")
    second.wait_for_text("3 unresolved")

    first.signal(signal.SIGKILL)
    os.kill(postmaster(ward), signal.SIGKILL)
    kafka.dead_letters(2, NETWORK)
    second.wait_for_text("5 unresolved")

    # As at a power cut; and afterwards a living process has the server's old id.
    everyone = {*family_of(second.process.pid), *working_in(ward.directory)}
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in filter(is_running, everyone):
            os.kill(pid, number)
    wait_for(lambda: not any(map(is_running, everyone)))
    pid_file = state(ward) / "private/postgres/data/postmaster.pid"
    pid_file.write_text(pid_file.read_text().replace(str(postmaster(ward)), str(os.getpid()), 1))
    assert len(ward.json("list")) == 5

    other = ward.run("worker", "--once", "--yes", "--brokers", "elsewhere.invalid:9092", status=1)
    assert f"belongs to the cluster at {kafka.address}" in other.stderr
    wait_for(lambda: working_in(ward.directory) == [])
