"""Input past a stated limit, and a database with no room left."""

import contextlib
import subprocess

import psycopg
import pytest

from support.batches import ask, quick_rules, wait_for_states
from support.hospital import Hospital
from support.servers.postgres import Postgres
from support.waiting import wait_for


def test_endless_files_are_refused_and_change_nothing(hospital, kafka):
    kafka.dead_letters(1)
    hospital.drain()
    for words, limit in [
        (["edit", 1, "--file"], "16.0 MiB"),
        (["resolve", "--keys-from"], "64.0 MiB"),
    ]:
        refused = hospital.ward(*words, "/dev/zero", "--why", "x", "--yes", status=1)
        assert limit in refused.stderr
    assert hospital.sql("SELECT state, version FROM ward.entries") == [
        {"state": "open", "version": 0}
    ]


@pytest.mark.parametrize("function", ["hold", "discard", "resolve", "reopen", "replay", "erase"])
def test_a_change_takes_a_million_entries_at_most(hospital, function):
    ids = "ARRAY(SELECT generate_series(1::bigint, 1000001))"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="the limit is 1000000"):
        hospital.sql(f"SELECT ward.{function}({ids}, NULL, 'too many')")


@pytest.fixture
def small_disk(scratch):
    disk = scratch / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=160m,mode=755", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("only root can mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with contextlib.suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))


def test_a_full_disk_loses_nothing_and_sends_nothing_twice(small_disk, scratch, kafka, ward):
    server = Postgres(small_disk / "pg", durable=True)
    server.log_file = scratch / "log"
    with server:
        hospital = Hospital(server, kafka, ward)
        hospital.init()
        quick_rules(hospital)
        replayed = kafka.dead_letters(500)
        hospital.drain()
        # A fresh log segment, since a server that cannot add one stops, which `make chaos` covers.
        hospital.sql("SELECT pg_switch_wal()", login="postgres")
        ask(hospital, "--rate", 100)
        application = kafka.application()
        worker = hospital.worker()
        wait_for(lambda: application.received, "the batch to start")

        fill(small_disk)
        kafka.dead_letters(2000, topic="invoices")
        worker.wait_for_log("No space left on device")
        (small_disk / "ballast").unlink()

        wait_for_states(hospital, resolved=500, open=2000)
        assert [r.content for r in kafka.replays("orders")] == [r.content for r in replayed]
        assert hospital.value("SELECT count(DISTINCT key) FROM ward.failures") == 2500
        assert hospital.value("SELECT sum(entries) FROM ward.tallies") == 2500
        assert hospital.json("audit", "verify")[0]["intact"]
        worker.stop()
