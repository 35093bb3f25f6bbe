"""What a change says of itself when it is cut short."""

import signal

import pytest

from support import seed
from support.waiting import wait_for

WAITING = """SELECT pid FROM pg_stat_activity
WHERE datname = current_database() AND wait_event_type = 'Lock'"""

# Waits for a lock that the test holds, and lets so many cancels pass unheeded. Then it waits on,
# or goes on to commit.
DEAF = """
CREATE FUNCTION public.deaf() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..{cancels} LOOP
        BEGIN
            PERFORM pg_advisory_xact_lock(7);
        EXCEPTION WHEN query_canceled THEN NULL;
        END;
    END LOOP;
    PERFORM pg_advisory_xact_lock(7) WHERE {waits_on};
    RETURN NULL;
END $$;
CREATE TRIGGER deaf AFTER UPDATE ON ward.entry EXECUTE FUNCTION public.deaf()"""


def waiting(hospital):
    return hospital.sql(WAITING, login="postgres")


def start(hospital, command, cancels, waits_on=True):
    seed.entries(hospital, seed.cause(hospital, "orders/billing", "no answer"), [60])
    hospital.sql("UPDATE ward.entry SET size = 10")
    hospital.sql(DEAF.format(cancels=cancels, waits_on=waits_on))
    hospital.sql("SELECT pg_advisory_lock(7)")
    words = (command, "state:open", "--why", "a test", "--yes")
    process = hospital.runner.start(*words, "--database", hospital.conninfo("operator"))
    wait_for(lambda: waiting(hospital), "the change to reach the lock")
    return process


def state(hospital):
    return hospital.value("SELECT state FROM ward.entries")


def test_a_cancel_that_the_server_missed_is_sent_again(hospital):
    process = start(hospital, "hold", cancels=1)
    process.signal(signal.SIGINT)
    assert process.wait_for_exit() == 1
    wait_for(lambda: not waiting(hospital), "the statement to end")
    assert state(hospital) == "open"


def test_a_change_that_can_still_commit_is_not_called_cancelled(hospital):
    process = start(hospital, "hold", cancels=100)
    process.signal(signal.SIGINT)
    assert process.wait_for_exit() == 1
    hospital.sql("SELECT pg_advisory_unlock(7)")
    wait_for(lambda: state(hospital) == "held", "the commit")
    assert "cancelled" not in process.log
    assert "the outcome is unknown" in process.log
    assert "`ward audit list actor:me`" in process.log
    assert "hold" in hospital.ward("audit", "list", "actor:me", login="operator").stdout


def test_a_connection_lost_during_a_change_leaves_its_outcome_unknown(hospital):
    process = start(hospital, "hold", cancels=0)
    hospital.sql(f"SELECT pg_terminate_backend(pid) FROM ({WAITING}) w", login="postgres")
    assert process.wait_for_exit() == 1
    assert "the outcome is unknown" in process.log


@pytest.mark.parametrize("command", ["hold", "replay"])
def test_a_change_that_outran_its_cancel_says_that_it_was_made(hospital, command):
    process = start(hospital, command, cancels=1, waits_on=False)
    process.signal(signal.SIGINT)
    status = process.wait_for_exit()
    # A server signals its process twice for one cancel, and now and then the second stops it.
    if "cancelled" in process.log:
        assert (state(hospital), waiting(hospital)) == ("open", [])
    elif "unknown" not in process.log:
        assert state(hospital) != "open"
        assert status == 0 or "the change was made" in process.log
