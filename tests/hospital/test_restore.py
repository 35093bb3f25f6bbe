"""A hospital that is put back to an earlier state, and has forgotten what it sent since."""

import contextlib
import json
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import pytest

from support.batches import ask, quick_rules, skip_time, states, status, steer, why_parked
from support.hospital import Hospital
from support.records import NETWORK, order, spring_dead_letter
from support.servers.postgres import Postgres, program
from support.shop import Shop
from support.waiting import wait_for
from support.ward import Ward

MARKER = "ward-replay"
POLICY = "[policy soon]\nkind = schedule\ndelay = 1m\n"
HOOK_ROUTE = "[route jobs]\ntarget_hook = run\n"


def dump(hospital):
    command = [program("pg_dump"), "--format=custom", "--schema=ward", hospital.conninfo()]
    return subprocess.check_output(command)


def restore(hospital, backup):
    hospital.sql("DROP SCHEMA ward CASCADE")
    command = [program("pg_restore"), "--exit-on-error", "--dbname", hospital.conninfo()]
    subprocess.run(command, input=backup, check=True)


def sent_keys(kafka, topic="orders"):
    return Counter(record.key.decode() for record in kafka.replays(topic))


def once(*numbers):
    return {f"ORD-{number}": 1 for number in numbers}


def by_key(hospital):
    return {entry["key"]: entry["state"] for entry in hospital.json("list", "state:any")}


def audited(hospital, action):
    rows = hospital.sql("SELECT why FROM ward.audits WHERE action = %s ORDER BY id", [action])
    return [row["why"] for row in rows]


def confirm(hospital, record):
    hospital.sql("SELECT ward.confirm(%s)", [record.header(MARKER).decode()], login="reporter")


def approved(hospital, kafka, count, **rules):
    kafka.dead_letters(count)
    quick_rules(hospital, threshold=0, **rules)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    steer(hospital, "approve", batch)
    return batch


@pytest.fixture
def own_hospital(scratch, kafka):
    with (
        Postgres(scratch / "pg") as server,
        contextlib.closing(Hospital(server, kafka, Ward(scratch))) as hospital,
    ):
        hospital.init()
        yield hospital


def test_an_approved_batch_in_a_dump_is_not_sent_again(hospital, kafka):
    kafka.topic("orders", 2)
    batch = approved(hospital, kafka, 100)
    backup = dump(hospital)
    hospital.drain()
    restore(hospital, backup)

    worker = hospital.worker()
    wait_for(lambda: status(hospital, batch)["state"] == "done")
    worker.stop()
    assert sent_keys(kafka) == once(*range(1, 101))
    assert status(hospital, batch)["sent"] == 100
    attempts = hospital.sql("SELECT lane, position FROM ward.attempts ORDER BY 1, 2")
    assert [tuple(a.values()) for a in attempts] == [
        (record.partition, record.offset) for record in kafka.replays("orders")
    ]
    assert "holds replays that the database does not remember" in audited(hospital, "restore")[-1]
    assert "100 replays found and recorded as sent" in audited(hospital, "reconcile")[0]


def test_the_rest_of_a_batch_waits_for_an_approver(hospital, kafka):
    batch = approved(hospital, kafka, 5, canary=2, settle="1h")
    backup = dump(hospital)
    hospital.drain()
    steer(hospital, "cancel", batch)
    restore(hospital, backup)

    hospital.drain()
    assert sent_keys(kafka) == once(1, 2)
    assert "was restored" in status(hospital, batch)["state_why"]
    steer(hospital, "resume", batch)
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3, 4, 5)
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", 5]


def test_a_policy_sends_only_what_it_had_not(hospital, kafka):
    quick_rules(hospital, POLICY, automatic_rate=0)
    kafka.dead_letter_topic("orders")
    hospital.drain()
    kafka.dead_letters(2)
    hospital.drain()
    backup = dump(hospital)
    kafka.dead_letters(2)
    hospital.drain()
    skip_time(hospital, minutes=2)
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3, 4)
    kafka.dead_letters(1)
    restore(hospital, backup)

    for _ in range(2):
        skip_time(hospital, minutes=2)
        hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3, 4, 5)
    assert "ward has read more of" in audited(hospital, "restore")[-1]


def test_a_marker_never_names_other_work(hospital, kafka):
    quick_rules(hospital, settle="1h")
    kafka.dead_letters(1)
    hospital.drain()
    backup = dump(hospital)
    kafka.dead_letters(2)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    _, second, third = kafka.replays("orders")
    restore(hospital, backup)

    # Other work takes the id 2, so ORD-2 and ORD-3 come back as 3 and 4.
    line = json.dumps({"route": "jobs", "key": "other", "payload": "x"})
    quick_rules(hospital, f"[route jobs]\ntarget = {kafka.topic('jobs')}\n", settle="1h")
    hospital.ward("admit", stdin=line, login="reporter")
    hospital.drain(env={"WARD_BROKERS": None}, status=None)
    hospital.drain()
    assert ask(hospital)["entries"] == 1
    hospital.drain()
    (other,) = kafka.replays("jobs")
    assert other.header(MARKER).split(b":")[:2] == second.header(MARKER).split(b":")[:2]
    assert other.header(MARKER) != second.header(MARKER)

    confirm(hospital, second)
    kafka.produce("orders-dlt", [spring_dead_letter(third, NETWORK, kafka.name("billing"))])
    hospital.drain()
    assert by_key(hospital) == {
        "ORD-1": "sent",
        "other": "sent",
        "ORD-2": "resolved",
        "ORD-3": "open",
    }
    assert len(hospital.json("list", "state:any")) == 4
    assert sent_keys(kafka) == once(1, 2, 3)


def test_a_forgotten_return_joins_its_entry(hospital, kafka):
    quick_rules(hospital, settle="1h", max_returns=100)
    kafka.dead_letters(2)
    hospital.drain()
    backup = dump(hospital)
    ask(hospital)
    hospital.drain()
    group = kafka.name("billing")
    returns = [spring_dead_letter(record, NETWORK, group) for record in kafka.replays("orders")]
    kafka.produce("orders-dlt", returns)
    hospital.drain()
    ask(hospital, 1)
    hospital.drain()
    restore(hospital, backup)

    hospital.drain()
    rows = hospital.sql("SELECT state::text, replays, failures FROM ward.entries ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [("sent", 2, 2), ("open", 1, 2)]


@pytest.mark.parametrize("doubt", ["expired", "compacted", "edited"])
def test_what_cannot_be_known_is_parked(hospital, kafka, doubt):
    kafka.topic("orders", config={"cleanup.policy": "compact"} if doubt == "compacted" else {})
    quick_rules(hospital, settle="1h")
    kafka.dead_letters(1)
    hospital.drain()
    backup = dump(hospital)
    kafka.dead_letters(1)
    hospital.drain()
    ask(hospital, 1)
    hospital.drain()
    if doubt == "expired":
        kafka.delete_records("orders", 3)
    elif doubt == "edited":
        marker = kafka.replays("orders")[0].header(MARKER).replace(b":1:1", b":2:1")
        kafka.produce("orders", [replace(order(2), value=b"{}", headers=[(MARKER, marker)])])
    restore(hospital, backup)

    hospital.drain()
    first = "parked" if doubt == "expired" else "sent"
    assert by_key(hospital) == {"ORD-1": first, "ORD-2": "parked"}
    assert all(why.startswith("outcome unknown") for why in why_parked(hospital))
    assert ask(hospital, "state:parked", "--dry-run")["entries"] == 0


def hook_batch(hospital, shop, rules=""):
    hospital.env = {}
    hospital.config(f"[hook run]\nurl = {shop.url}/run\n")
    quick_rules(hospital, HOOK_ROUTE + rules)
    report(hospital, "first")
    return ask(hospital)


def report(hospital, key):
    line = json.dumps({"route": "jobs", "key": key, "payload": key, "exception": "KeyError"})
    hospital.ward("admit", stdin=line, login="reporter")
    hospital.drain()


def test_a_hook_is_not_called_again_and_gets_no_key_twice(hospital):
    with Shop() as shop:
        batch = hook_batch(hospital, shop)
        backup = dump(hospital)
        report(hospital, "forgotten")
        ask(hospital)
        hospital.drain()
        restore(hospital, backup)

        hospital.drain()
        assert states(hospital) == {"parked": 1}
        assert "it cannot be searched" in why_parked(hospital)[0]
        assert [status(hospital, batch)[key] for key in ("state", "parked")] == ["done", 1]
        report(hospital, "new")
        ask(hospital)
        hospital.drain()
    assert [request.body for request in shop.requests] == [b"first", b"forgotten", b"new"]
    assert len({request.headers["Idempotency-Key"] for request in shop.requests}) == 3


@pytest.mark.parametrize("word", ["moved", "restored"])
def test_an_admin_says_what_the_signs_cannot(hospital, word):
    with Shop() as shop:
        hook_batch(hospital, shop)
        words = ["database", word, "--why", "a new server", "--yes"]
        if word == "moved":
            assert "no move" in hospital.ward(*words, status=None).stderr
            restore(hospital, dump(hospital))
        assert "admin" in hospital.ward(*words, login="operator", status=None).stderr
        hospital.ward(*words)
        hospital.drain()
    assert (len(shop.requests), len(why_parked(hospital))) == (
        (1, 0) if word == "moved" else (0, 1)
    )


def test_a_harmless_move_needs_no_one(hospital, kafka):
    approved(hospital, kafka, 3)
    restore(hospital, dump(hospital))
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3)


def test_it_says_why_nothing_is_sent(hospital, kafka):
    batch = approved(hospital, kafka, 1)
    restore(hospital, dump(hospital))
    worker = hospital.worker(env={"WARD_BROKERS": None})
    why = "sending has stopped, because the database was loaded from a dump"
    wait_for(lambda: why in hospital.ward("doctor", status=None).stdout)
    hospital.console(size=(80, 24)).wait_for_text("sending has stopped", "not clearing")
    assert why in worker.log
    (queue,) = hospital.sql("SELECT * FROM ward.batch_targets WHERE batch_id = %s", [batch["id"]])
    assert "loaded from a dump" in queue["waiting_for"]


@pytest.mark.parametrize("way", ["files", "standby"])
def test_a_copy_of_the_servers_files_is_noticed(own_hospital, kafka, scratch, way):
    hospital, server = own_hospital, own_hospital.postgres
    batch = approved(hospital, kafka, 3)
    server.stop()
    subprocess.run(["cp", "-a", server.data, scratch / "copy"], check=True)
    server.start()
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3), "a restart alone holds nothing up"
    assert "restore" not in hospital.ward("audit", "list").stdout

    server.stop()
    shutil.rmtree(server.data)
    (scratch / "copy").rename(server.data)
    if way == "standby":
        (server.data / "standby.signal").touch()
    server.is_ready = lambda: (
        subprocess.run(
            [program("pg_isready"), "-q", "-d", server.conninfo()], check=False
        ).returncode
        == 0
    )
    server.start()
    hospital._connections.clear()
    if way == "standby":
        assert hospital.value("SELECT pg_promote()", login="postgres")
        worker = hospital.worker()
        wait_for(lambda: audited(hospital, "restore"))
        assert "a standby was promoted" in audited(hospital, "restore")[0]
        worker.stop()
        skip_time(hospital, seconds=20)
    hospital.drain()
    assert sent_keys(kafka) == once(1, 2, 3)
    assert [status(hospital, batch)[key] for key in ("state", "sent")] == ["done", 3]


def test_pg_upgrade_is_no_sign_of_a_loss(hospital):
    was = {"tables": [1], "major": 15, "server": ["a"], "timeline": "00000003"}
    upgraded = was | {"major": 17, "server": ["b"], "timeline": "00000001"}

    def sign(now):
        return hospital.value("SELECT ward.sign_of_loss(%s, %s)", [*map(json.dumps, (was, now))])

    assert sign(upgraded) is None
    assert "dump" in sign(upgraded | {"tables": [2]})
    assert "copy" in sign(was | {"server": ["b"]})
