"""`clears_in_seconds` rests on what is scheduled, and on nothing else."""

from support import batches
from support.records import NETWORK

# A worker that is alive and does nothing, so that every figure stands still.
IDLE_WORKER = """
INSERT INTO ward.worker (host, pid, login, version, clusters, started_at, seen_at)
VALUES ('idle', 1, 'worker', '1', '{}', now(), now() + interval '1 hour')"""


def outlook(hospital, *args: str) -> tuple[int, int | None]:
    (stats,) = hospital.json("stats", *args)
    return stats["scheduled"], stats["clears_in_seconds"]


def test_batches_clear_at_their_rate_from_their_window(hospital, kafka):
    batches.quick_rules(hospital, settle="30s")
    kafka.dead_letters(20, NETWORK)
    kafka.dead_letters(5, NETWORK, topic="quotes", group="pricer")
    hospital.drain()
    batch = batches.ask(hospital, "topic:*orders", "--rate", 1, "--at", "in 1h")
    hospital.drain()
    hospital.sql("DELETE FROM ward.worker")
    assert outlook(hospital) == (0, None)

    hospital.sql(IDLE_WORKER)
    assert outlook(hospital) == (20, None)
    hospital.console(size=(80, 24)).wait_for_text("20 to go in about ", ", 5 not clearing")
    route = ("--route", f"{kafka.name('orders')}/{kafka.name('billing')}")
    scheduled, seconds = outlook(hospital, *route)
    (wait,) = hospital.sql("SELECT not_before - ward.clock() AS span FROM ward.batch")
    assert scheduled == 20
    assert 49 <= seconds - wait["span"].total_seconds() <= 70

    hospital.sql("UPDATE ward.batch SET not_after = not_before + interval '10 seconds'")
    assert outlook(hospital, *route) == (0, None)
    hospital.sql("UPDATE ward.batch SET not_after = NULL")
    batches.steer(hospital, "pause", batch)
    assert outlook(hospital, *route) == (0, None)


def test_a_policy_clears_while_it_is_switched_on(hospital, kafka):
    batches.quick_rules(
        hospital, "[policy patient]\nreason = network\nkind = schedule\ndelay = 10m\n"
    )
    kafka.dead_letter_topic("orders")  # or its letters would be historic
    hospital.drain()
    kafka.dead_letters(4, NETWORK)
    hospital.drain()
    hospital.sql(IDLE_WORKER)
    scheduled, seconds = outlook(hospital)
    assert scheduled == 4
    assert 400 < seconds < 800
    hospital.ward("automatic", "off", "--why", "a deploy", "--yes")
    assert outlook(hospital) == (0, None)
