"""The worker as a service: /metrics, /healthz, its log, and how it stops."""

import http.client
import shlex
import socket
import subprocess

import pytest

from support import seed, teams
from support.records import INVALID, NETWORK
from support.servers.server import HOST, free_port
from support.waiting import wait_for


def request(port, path, method="GET"):
    connection = http.client.HTTPConnection(HOST, port, timeout=30)
    connection.request(method, path)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


def listening(hospital):
    port = free_port()
    worker = hospital.worker("--listen", port)
    worker.wait_for_log("serving metrics")
    return worker, port


def samples(port):
    status, text = request(port, "/metrics")
    assert status == 200
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def test_metrics_are_right_and_pass_promtool(hospital, kafka):
    hospital.rules(
        "[policy never]\nreason=invalid\nkind=abort\n[alert deep]\nwhen=backlog\nabove=1"
    )
    kafka.dead_letters(3, NETWORK)
    hospital.drain()
    kafka.dead_letters(2, INVALID)
    hospital.drain()
    hospital.ward("discard", 1, "--why", "a test order", "--yes")
    hospital.env = {}
    _, port = listening(hospital)
    seen = samples(port)
    expected = {
        'ward_backlog_entries{state="open"}': 2,
        'ward_backlog_entries{state="parked"}': 2,
        'ward_reason_backlog_entries{reason="network"}': 2,
        "ward_arrivals_total": 5,
        'ward_closed_total{state="discarded"}': 1,
        'ward_policy_exhaustions_total{policy="never"}': 2,
        f'ward_intake_lag_records{{source="{kafka.name("orders-dlt")}"}}': 0,
        'ward_alerts_firing{name="deep"}': 1,
        "ward_automatic_enabled": 1,
        "ward_workers": 1,
        "ward_restore_stopped": 0,
    }
    assert {name: seen[name] for name in expected} == expected
    assert 0 < seen["ward_oldest_age_seconds"] < 600

    hospital.sql(
        "INSERT INTO ward.route (transport, cluster, name, settings)"
        " SELECT 'direct', '', %s || n, '{}' FROM generate_series(1, 300) n",
        ['a "quoted"\\\nroute '],
    )
    routes = [name for name in samples(port) if name.startswith("ward_route_")]
    assert len(routes) == 101
    assert 'ward_route_backlog_entries{route="(other)"}' in routes


def test_metrics_are_split_by_team(hospital):
    teams.declare(hospital, more="[route payments/*]\nresolve_within = 1h\n", threshold=0)
    for route, ages in (("payments/ledger", [7200, 60]), ("crm/sync", [60])):
        seed.entries(hospital, seed.cause(hospital, route, "refused"), ages)
    seed.act(hospital, "discard", [2], "a test", login="pay_ana")
    hospital.env = {}
    seen = samples(listening(hospital)[1])
    expected = {
        'ward_team_backlog_entries{team="payments"}': 2,
        'ward_team_backlog_entries{team="shop"}': 0,
        'ward_team_backlog_entries{team="(none)"}': 1,
        'ward_team_overdue_entries{team="payments"}': 1,
        'ward_route_overdue_entries{route="payments/ledger"}': 1,
        'ward_team_pending_batches{team="payments"}': 1,
        'ward_team_pending_batches{team="shop"}': 0,
    }
    assert {name: seen[name] for name in expected} == expected
    assert 7200 <= seen['ward_team_oldest_age_seconds{team="payments"}'] < 7800


def test_health_follows_the_database_and_the_log_is_structured(hospital):
    hospital.env = {}
    worker, port = listening(hospital)
    assert request(port, "/healthz") == (200, "ok\n")
    assert request(port, "/")[0] == 404
    assert request(port, "/metrics", "DELETE")[0] == 405
    with socket.socket() as beside:
        beside.bind(("127.0.0.2", port))  # would be in use if the worker had every interface

    hospital.sql(f"REVOKE CONNECT ON DATABASE {hospital.database} FROM PUBLIC")
    hospital.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND usename = 'worker'",
        login="postgres",
    )
    wait_for(lambda: request(port, "/healthz")[0] == 503)
    assert request(port, "/metrics") == (503, "the hospital cannot be read\n")
    hospital.sql(f"GRANT CONNECT ON DATABASE {hospital.database} TO PUBLIC")
    wait_for(lambda: request(port, "/healthz")[0] == 200)

    worker.stop()
    lines = worker.log.splitlines()
    events = [dict(field.split("=", 1) for field in shlex.split(line)) for line in lines]
    assert all(list(event)[:3] == ["time", "level", "msg"] for event in events)
    assert {"worker started", "metrics unavailable"} <= {event["msg"] for event in events}


def test_a_port_in_use_is_a_clear_error(hospital):
    with socket.create_server((HOST, 0)) as taken:
        result = hospital.ward("worker", "--listen", taken.getsockname()[1], status=1)
    assert "the port is in use" in result.stderr


@pytest.mark.parametrize("address", ["metrics", "70000"])
def test_an_address_needs_a_port(hospital, address):
    assert "a port from 1" in hospital.ward("worker", "--listen", address, status=2).stderr


def test_sigterm_finishes_the_chunk_in_hand(hospital, kafka):
    hospital.rules("[approval]\nthreshold = 1000")
    kafka.dead_letters(200, NETWORK)
    hospital.drain()
    hospital.ward("replay", "state:open", "--why", "mended", "--canary", 0, "--rate", 20, "--yes")
    worker = hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.attempt"), interval=0.01)
    worker.stop()
    attempts = [row["state"] for row in hospital.sql("SELECT state FROM ward.attempt")]
    assert set(attempts) == {"sent"}
    assert len(kafka.replays("orders")) == len(attempts) < 200


def test_verbose_logs_each_chunk(hospital, kafka):
    kafka.dead_letters(2)
    assert "level=debug" not in hospital.drain().stderr
    kafka.dead_letters(3)
    assert "msg=admitted cluster=default entries=3" in hospital.drain("--verbose").stderr


def test_counters_never_fall_and_shares_round_down(hospital):
    hospital.rules("[retention]\nkeep_payload = 1h\nkeep_entry = 1h")
    cause = seed.cause(hospital, "orders/billing", "refused")
    seed.act(hospital, "discard", seed.entries(hospital, cause, [60] * 3), "test orders")
    flow = "SELECT add_flows(ARRAY[(%s, clock(), %s, %s, 0)::flow_step])"
    hospital.sql(flow, [cause, "returned", 1])
    hospital.sql(flow, [cause, "succeeded", 1])
    assert "50.0% ok" in hospital.ward("stats").stdout
    hospital.sql(flow, [cause, "succeeded", 2998])
    assert "99.9% ok" in hospital.ward("stats").stdout

    _, port = listening(hospital)
    before = {name: value for name, value in samples(port).items() if "_total" in name}
    assert before["ward_arrivals_total"] == 3
    # As adopt_strays() takes an arrival back.
    hospital.sql(flow, [cause, "arrived", -1])
    seed.advance(hospital, 30 * 86400)
    hospital.drain()
    wait_for(lambda: hospital.value("SELECT count(*) FROM entry") == 0, "retention")
    hospital.sql("SELECT ward.sweep()", login="worker")
    assert before.items() <= samples(port).items()
