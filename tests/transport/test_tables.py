"""Existing dead-letter tables, as sources and as targets."""

import signal
import uuid

import pytest

from support.batches import (
    ask,
    checks,
    quick_rules,
    skip_time,
    states,
    steer,
    wait_for_states,
    wait_until,
    why_parked,
)
from support.shop import example
from support.waiting import wait_for

FAIL = """INSERT INTO dead_letter_tasks (task_id, kind, args, error)
          SELECT n, 'invoice', jsonb_build_object('total', 19.90), 'KeyError: no rate ' || n
          FROM generate_series(%s::int, %s::int) n"""


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


def set_up(hospital, name="scheduler", more=""):
    hospital.sql(example(f"sql {name}"))
    hospital.sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO worker")
    hospital.config(example(f"ini {name}") + "every = 100ms\n" + more)


def keys(hospital):
    return sorted(int(row["key"]) for row in hospital.sql("SELECT key FROM ward.failures"))


def test_rows_that_commit_late_are_not_missed(hospital):
    set_up(hospital)
    slow = hospital.connect()
    slow.execute("BEGIN")
    slow.execute(FAIL, [1, 1])
    hospital.sql(FAIL, [2, 3])
    hospital.drain()
    assert keys(hospital) == [2, 3]
    slow.execute("COMMIT")
    hospital.drain(env={"PGTZ": "Asia/Tokyo", "PGDATESTYLE": "German"})
    assert keys(hospital) == [1, 2, 3]

    entries = hospital.sql("SELECT historic FROM ward.entries ORDER BY id")
    assert [entry["historic"] for entry in entries] == [True, True, False]
    assert hospital.value("SELECT DISTINCT value FROM ward.payloads") == b'{"total": 19.90}'
    (cause,) = hospital.json("causes")
    assert cause["backlog"] == 3
    assert "KeyError" in cause["title"]


@pytest.mark.parametrize("late", ["", "late = 1m\n"])
def test_a_running_worker_misses_no_row_whatever_its_time(hospital, late):
    # Enough rows that, with `late`, only some reads sum them up.
    old = 5200 if late else 50
    hospital.sql(f"""
        CREATE TABLE jobs AS SELECT n AS id, true AS dead,
                                    timestamp '2020-01-01' + n * interval '1s' AS at
        FROM generate_series(1, {old}) n; GRANT SELECT ON jobs TO worker""")
    query = "SELECT id, at AS failed_at FROM jobs WHERE dead"
    hospital.config(f"[table jobs]\nquery = {query}\nevery = 50ms\n{late}")
    hospital.worker()
    expected = list(range(1, old + 1))
    for change, failed in [
        ("SELECT", []),
        ("INSERT INTO jobs VALUES (-1, true, now()), (-2, false, '2019-01-01')", [-1]),
        # One row goes as an older one comes, so that their count stays the same.
        ("UPDATE jobs SET dead = NOT dead WHERE id IN (-2, 7)", [-2]),
        ("UPDATE jobs SET dead = true, at = at - (id = 8)::int * interval '1us'", [8]),
        ("INSERT INTO jobs VALUES (-3, true, NULL), (-4, true, '2100-01-01')", [-3, -4]),
        ("UPDATE jobs SET at = now() WHERE id = 9", [9]),
    ]:
        hospital.sql(change)
        expected += failed
        wait_for(lambda e=expected: keys(hospital) == sorted(e), change)


def test_a_table_of_several_pages_is_listed_whole(hospital):
    """A page of 50,000 ends among rows of one time, and the next among rows without any."""
    hospital.config("[table jobs]\nquery = TABLE jobs\n")
    hospital.sql("CREATE TABLE jobs (id int, failed_at timestamptz); GRANT ALL ON jobs TO worker")
    hospital.drain()
    lacking = [1, 50_000, 50_001, 50_500, 51_000, 99_999, 101_000, 101_500]
    hospital.sql(f"""
        INSERT INTO jobs SELECT n, CASE WHEN n < 100000 THEN to_timestamp(n / 3000) END
        FROM generate_series(1, 101500) n;
        INSERT INTO ward.receipt
        SELECT (SELECT id FROM ward.source WHERE name = 'jobs'),
               left(encode(sha256(convert_to(jobs::text, 'UTF8')), 'hex'), 32), 0
        FROM jobs WHERE id <> ALL (ARRAY{lacking})""")
    hospital.drain()
    assert keys(hospital) == lacking


def test_a_killed_worker_and_several_others_admit_each_row_once(hospital):
    set_up(hospital)
    hospital.sql(FAIL, [1, 100])
    killed = hospital.worker(env={"WARD_FAULT": "queue-stored:kill"})
    assert killed.wait_for_exit() == -signal.SIGKILL
    hospital.sql(FAIL, [101, 1000])
    hospital.worker()
    once = [hospital.worker("--once") for _ in range(2)]
    assert [worker.wait_for_exit() for worker in once] == [0, 0]
    assert keys(hospital) == list(range(1, 1001))


def test_a_table_in_another_database_keeps_its_bytes(hospital, postgres):
    name = f"{hospital.database}_jobs"
    postgres.create_database(name, "admin")
    try:
        with postgres.connect(name, "admin") as other:
            other.execute(r"CREATE TABLE t AS SELECT 1 id, now() at, '\x00ff'::bytea b, 'h' c")
        hospital.config(
            f"[table t]\ndatabase = {postgres.conninfo(name, 'admin')}\nroute = jobs\n"
            "query = SELECT id, at AS failed_at, b AS payload, c AS context FROM t;\n"
        )
        hospital.drain()
    finally:
        postgres.drop_database(name)
    assert [(e["source"], e["route"]) for e in hospital.json("list")] == [("t", "jobs")]
    assert hospital.value("SELECT value FROM ward.payloads") == b"\0\xff"
    assert hospital.value("SELECT context FROM ward.failures") == {"id": "1", "context": "h"}


def test_a_broken_query_shows_and_holds_up_no_other_table(hospital):
    broken = {
        "missing": ("SELECT * FROM nowhere", 'relation "nowhere" does not exist'),
        "bare": ("SELECT 1 AS id", "needs the columns id and failed_at"),
        "twice": ("SELECT 1 AS id, NULL AS failed_at FROM generate_series(1, 2)", "the same id"),
    }
    set_up(hospital, more="".join(f"[table {n}]\nquery = {q}\n" for n, (q, _) in broken.items()))
    hospital.sql(FAIL, [1, 1])
    hospital.drain(status=1)
    assert keys(hospital) == [1]
    sources = {source["name"]: source for source in hospital.json("sources")}
    for name, (_, complaint) in broken.items():
        assert sources[name]["status"] == "error"
        assert complaint in sources[name]["problem"]


@pytest.mark.parametrize(("step", "requeued"), [("replay-held", 29), ("replay-sent", 30)])
def test_tasks_are_approved_and_requeued_across_a_killed_worker_none_twice(
    hospital, step, requeued
):
    set_up(hospital)
    # A statement that would do the work twice if it were run twice.
    query = example("ini scheduler").split("requeue")[0]
    hospital.config(query + "requeue = INSERT INTO tasks VALUES (nextval('runs'), :key)\n")
    hospital.sql("CREATE SEQUENCE runs; GRANT ALL ON runs TO worker")
    quick_rules(hospital, threshold=10)
    hospital.sql(FAIL, [1, 30])
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    wait_until(hospital, batch, state="pending")
    assert checks(hospital, batch)["input"]["sentence"] == "scheduler requeues the row in its table"
    assert hospital.value("SELECT count(*) FROM tasks") == 0
    steer(hospital, "approve", batch)

    killed = hospital.worker(env={"WARD_FAULT": f"{step}:kill:12"})
    assert killed.wait_for_exit() == -signal.SIGKILL
    skip_time(hospital, seconds=20)
    hospital.drain()
    hospital.drain()

    assert states(hospital) == {"resolved": 29, "parked": 1}
    assert why_parked(hospital)[0].startswith("outcome unknown")
    tasks = [task["kind"] for task in hospital.sql("SELECT kind FROM tasks")]
    assert len(tasks) == len(set(tasks)) == requeued
    assert ask(hospital, "state:parked", "--dry-run")["entries"] == 0


def test_verify_settles_the_requeue_that_a_crash_left_in_doubt(hospital):
    set_up(hospital, more="[hook queued]\nsql = SELECT FROM tasks WHERE id = :key\n")
    quick_rules(hospital, "[route scheduler]\nverify_hook = queued\n", settle="1h", canary=1)
    hospital.sql(FAIL, [1, 3])
    hospital.drain()
    batch = ask(hospital)
    killed = hospital.worker(env={"WARD_FAULT": "replay-sent:kill:2"})
    assert killed.wait_for_exit() == -signal.SIGKILL
    skip_time(hospital, seconds=20)
    hospital.worker()
    wait_until(hospital, batch, state="done", sent=3, resolved=3, parked=0)
    assert hospital.value("SELECT count(*) FROM tasks") == 3


def test_a_requeued_task_that_fails_again_returns(hospital):
    set_up(hospital)
    quick_rules(hospital, settle="1h", max_returns="100%")
    hospital.sql(FAIL, [1, 2])
    hospital.worker()
    wait_for_states(hospital, open=2)
    batch = ask(hospital)
    wait_for_states(hospital, sent=2)
    hospital.sql("DELETE FROM tasks")
    hospital.sql(FAIL, [1, 1])
    wait_until(hospital, batch, returned=1)
    assert [(e["key"], e["failures"]) for e in hospital.json("list", "state:open")] == [("1", 2)]

    # The second requeue names the new row.
    ask(hospital)
    wait_for(lambda: hospital.sql("SELECT id FROM tasks") == [{"id": 1}])
    wait_for_states(hospital, sent=2)
    skip_time(hospital, hours=2)
    wait_for_states(hospital, resolved=2)


def test_a_row_that_is_used_again_returns_and_one_that_moved_on_is_parked(hospital):
    set_up(hospital, "jobs")
    quick_rules(hospital, max_returns="100%")
    again, moved = uuid.uuid4(), uuid.uuid4()
    hospital.sql("INSERT INTO jobs SELECT unnest(%s), 'failed', 'boom', now()", [[again, moved]])
    hospital.drain()
    hospital.sql("UPDATE jobs SET state = 'done' WHERE id = %s", [moved])
    batch = ask(hospital)
    hospital.drain()
    hospital.drain()
    assert states(hospital) == {"resolved": 1, "parked": 1}
    assert why_parked(hospital) == ["send refused: the statement changed no row"]

    hospital.sql("UPDATE jobs SET state = 'failed', finished_at = now() WHERE state = 'ready'")
    hospital.drain()
    wait_until(hospital, batch, returned=1, resolved=0)
    assert [entry["key"] for entry in hospital.json("list", "state:open")] == [str(again)]


def test_two_tables_cannot_share_a_route(ward):
    ward.config("[table a]\nquery = TABLE a\n[table b]\nquery = TABLE b\nroute = a\n")
    assert "[table a] already has the route a" in ward.run("worker", status=1).stderr
