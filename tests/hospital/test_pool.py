"""ward behind PgBouncer in transaction mode."""

import contextlib
import signal

import pytest

from support.batches import ask, quick_rules
from support.processes import is_stopped
from support.servers.pgbouncer import PgBouncer
from support.waiting import wait_for

# What a client finds in its session, but for its own name and a loaded language's defaults.
SESSION = """SELECT (SELECT array_agg(name || '=' || setting ORDER BY name) FROM pg_settings
                     WHERE name !~ '^(application_name|plpgsql)'),
                    (SELECT count(*) FROM pg_cursors WHERE name <> ''),
                    (SELECT count(*) FROM pg_prepared_statements), pg_backend_pid()"""


@pytest.fixture
def pool(hospital, postgres, scratch):
    """Starts one with the given settings, and sends ward through it."""
    with contextlib.ExitStack() as stack:

        def start(**settings):
            hospital.pool = stack.enter_context(PgBouncer(scratch / "pool", postgres, settings))
            stack.callback(hospital.runner.close)
            return hospital.pool

        yield start


def keys(hospital):
    return sorted(row["key"] for row in hospital.sql("SELECT key FROM ward.failures"))


def test_two_workers_admit_and_replay_each_letter_once(hospital, kafka, pool):
    quick_rules(hospital)
    pool(default_pool_size=2)
    kafka.topic("orders-dlt", partitions=4)
    hospital.worker(), hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(DISTINCT worker) FROM ward.source_reader") == 2)
    letters = [letter for _ in range(20) for letter in kafka.dead_letters(2)]
    wait_for(lambda: len(keys(hospital)) == 40)
    assert len(set(keys(hospital))) == 40
    ask(hospital)
    wait_for(lambda: len(kafka.replays("orders")) == 40)
    assert {r.content[:2] for r in kafka.replays("orders")} == {r.content[:2] for r in letters}
    console = hospital.console(size=(80, 24))
    console.wait_for_text("worker ok", "Top causes")
    assert not hospital.json("init")[0]["changed"]


def test_a_frozen_worker_keeps_its_letters_to_itself_and_its_session_briefly(hospital, kafka, pool):
    """With one session for all, the second worker stages where the first did."""
    pool(default_pool_size=1)
    kafka.dead_letters(3)
    frozen = hospital.worker(env={"WARD_FAULT": "intake-staged:stop"})
    wait_for(lambda: is_stopped(frozen.process.pid))
    kafka.dead_letters(3)
    hospital.drain()
    frozen.signal(signal.SIGCONT)
    kafka.dead_letters(1)
    wait_for(lambda: len(keys(hospital)) == 7)
    assert len(set(keys(hospital))) == 7


def test_staged_letters_end_with_their_transaction_and_the_table_with_its_build(hospital):
    assert (
        hospital.value("SELECT current_setting('temp_buffers') FROM ward.open_staging()") == "32MB"
    )
    hospital.sql(
        "INSERT INTO pg_temp.letter (i, cause, source_id, historic, null_value, dialect,"
        " effect_unknown) VALUES (1, 1, 1, false, false, 'x', false)"
    )
    assert hospital.value("SELECT count(*) FROM pg_temp.letter") == 0
    table = "SELECT to_regclass('pg_temp.letter')::oid FROM ward.open_staging()"
    first = hospital.value(table)
    assert hospital.value(table) == first
    hospital.sql("UPDATE ward.hospital SET code_hash = 'newer'")
    assert hospital.value(table) != first


def test_a_table_and_its_statement_leave_the_session_as_it_was(hospital, pool):
    hospital.env = {}
    hospital.sql("CREATE TABLE jobs AS SELECT n AS id, now() AS at FROM generate_series(1, 120) n")
    hospital.sql("GRANT ALL ON jobs TO worker")
    hospital.config(
        "[table jobs]\nroute = jobs\nquery = SELECT id, at AS failed_at, 'x' AS payload FROM jobs\n"
        "requeue = DELETE FROM jobs WHERE id = CAST(:key AS integer)\n"
    )
    quick_rules(hospital)
    with pool(default_pool_size=1).connect(hospital.database, "worker") as application:
        before = application.execute(SESSION).fetchone()
        hospital.drain()
        ask(hospital, "key:7")
        hospital.drain()
        assert len(keys(hospital)) == 120
        assert hospital.value("SELECT count(*) FROM jobs") == 119
        assert application.execute(SESSION).fetchone() == before
        application.execute("INSERT INTO jobs VALUES (0, now())")


def test_a_table_of_several_chunks_needs_only_one_session(hospital, pool):
    hospital.env = {}
    hospital.config(
        "[table jobs]\nroute = jobs\nquery = SELECT nullif(n, 9) AS id, n::text AS work,"
        " to_timestamp(1e9 - n) AS failed_at, repeat('x', 400000) AS payload"
        " FROM generate_series(1, 70) n\n"
    )
    pool(default_pool_size=1)
    hospital.drain()
    rows = hospital.sql("SELECT key, admitted_at FROM ward.failures ORDER BY entry_id")
    assert [int(row["key"]) for row in rows] == list(range(70, 0, -1))
    assert len({row["admitted_at"] for row in rows}) > 1


def finding(hospital, **options):
    rows = hospital.json("doctor", env={"WARD_BROKERS": None}, **options)
    return " / ".join(f"{r['verdict']} {r['finding']}" for r in rows if r["check"] == "pool")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ok a pool in transaction mode"),
        ({"server_round_robin": 0}, "ok a pool in transaction mode"),
        ({"pool_mode": "session"}, "ok a pool or proxy"),
    ],
)
def test_doctor_names_the_pool(hospital, pool, settings, expected):
    assert finding(hospital).startswith("ok none")
    pool(**settings)
    assert finding(hospital).startswith(expected)


def test_a_pool_in_statement_mode_is_refused(hospital, pool):
    pool(pool_mode="statement")
    assert "transaction or session mode" in hospital.ward("worker", status=1).stderr
    assert finding(hospital, status=1).startswith("fail cannot keep a transaction open")
