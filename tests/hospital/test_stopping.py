"""SIGTERM ends a worker within ten seconds, whatever it waits for."""

import signal
import time

from support.batches import ask, quick_rules, states, why_parked
from support.processes import is_running
from support.servers.pgbouncer import PgBouncer
from support.servers.server import HOST, free_port
from support.waiting import wait_for

BLOCKED = """SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event_type = 'Lock'"""


def terminate(*workers):
    started = time.monotonic()
    for worker in workers:
        worker.signal(signal.SIGTERM)
    assert [worker.wait_for_exit() for worker in workers] == [0] * len(workers)
    assert time.monotonic() - started < 10


def test_a_lock_a_hook_a_frozen_database_and_a_dead_broker(hospital, kafka, postgres, scratch):
    """One worker for each, and all at once, since each takes seconds."""
    pid_file = scratch / "pid"
    script = hospital.file("slow", f"#!/bin/sh\necho $$ >{pid_file}\nexec sleep 300\n", 0o700)
    hospital.config(f"[hook slow]\ncommand = {script}\ntimeout = 5m\n")
    quick_rules(hospital, "[route crm]\ntarget_hook = slow\n")
    hospital.sql("SELECT ward.admit(route => 'crm', key => 'k', payload => 'x')", login="reporter")
    kafka.dead_letters(1)
    hospital.drain()
    ask(hospital, "route:crm")
    in_hook = hospital.worker(env={"WARD_BROKERS": None})
    hook = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))

    with PgBouncer(scratch / "pool", postgres) as pool:
        through = {"WARD_DATABASE": pool.conninfo(hospital.database, "worker")}
        frozen = hospital.worker(env={**through, "WARD_BROKERS": None})
        no_broker = hospital.worker(env={"WARD_BROKERS": f"{HOST}:{free_port()}"})
        frozen.wait_for_log("worker started")
        no_broker.wait_for_log("worker started")
        pool.process.send_signal(signal.SIGSTOP)

        holder = hospital.connect()
        holder.execute("BEGIN; SELECT FROM ward.source_cursor FOR UPDATE")
        kafka.dead_letters(3)
        locked = hospital.worker()
        wait_for(lambda: hospital.value(BLOCKED, login="postgres"))
        terminate(in_hook, frozen, no_broker, locked)

    assert not is_running(hook)
    assert hospital.value(BLOCKED, login="postgres") == 0
    assert why_parked(hospital)[0].startswith("outcome unknown")
    holder.execute("ROLLBACK")
    hospital.drain()
    assert states(hospital) == {"open": 4, "parked": 1}
