"""Taking the only copy of a dead letter."""

import signal

import pytest

from support.batches import ask, checks, quick_rules, states, wait_for_states
from support.servers.postgres import Postgres
from support.waiting import wait_for

both_versions = pytest.mark.parametrize("rabbit", [3, 4], indirect=True)


@pytest.fixture
def hospital(hospital, rabbit):
    hospital.env = {}
    hospital.config(rabbit.section())
    return hospital


def die_at(hospital, step):
    assert hospital.worker(env={"WARD_FAULT": f"{step}:kill"}).wait_for_exit() == -signal.SIGKILL


@both_versions
def test_a_rejected_message_names_its_queue_and_kind(hospital, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(3, type="OrderPlaced", message_id="m-1", correlation_id="c-1")
    hospital.drain()

    entry = hospital.json("list")[0]
    assert (entry["route"], entry["key"], entry["correlation_id"]) == ("orders", "m-1", "c-1")
    (cause,) = hospital.json("causes")
    assert cause["title"] == "No error recorded (rejected): OrderPlaced"
    assert states(hospital) == {"open": 3}
    assert rabbit.depth("orders.dlq") == 0


def test_identical_twins_are_two_entries(hospital, rabbit):
    rabbit.queue("orders.dlq")
    for _ in range(2):
        rabbit.publish("orders.dlq", b"twin", message_id="same")
    hospital.drain()
    assert states(hospital) == {"open": 2}


@both_versions
@pytest.mark.parametrize("message_id", ["m-1", None])
def test_a_kill_between_commit_and_acknowledgement(hospital, rabbit, message_id):
    rabbit.work_queue(dead="quorum")
    rabbit.dead_letters(1, message_id=message_id, headers={"z": 1, "a": 2})
    die_at(hospital, "queue-stored")
    rabbit.wait_for_depth("orders.dlq", 1)
    hospital.drain()
    assert rabbit.depth("orders.dlq") == 0
    assert states(hospital) == {"open": 1 if message_id else 2}

    quick_rules(hospital)
    batch = ask(hospital)
    hospital.worker()
    rabbit.wait_for_depth("orders", 1)
    copies = checks(hospital, batch).get("possible-copy")
    assert (copies and (copies["verdict"], copies["entries"])) == (
        None if message_id else ("out", 1)
    )


def test_nothing_is_taken_while_the_database_is_down(ward, rabbit, scratch):
    """A quorum queue would destroy the letters at the 21st return."""
    rabbit.work_queue(dead="quorum")
    rabbit.dead_letters(3)
    ward.config(rabbit.section())
    with Postgres(scratch / "postgres") as postgres:
        env = {"WARD_DATABASE": postgres.conninfo("postgres", "postgres")}
        ward.run("init", "--yes", env=env)
        postgres.stop()
        for _ in range(25):
            assert ward.run("worker", "--once", env=env, status=None).status != 0
        postgres.start()
        ward.run("worker", "--once", env=env)
        assert len(ward.json("list", "header:x-delivery-count", env=env)) == 0
        assert len(ward.json("list", env=env)) == 3


def test_a_worker_that_always_dies_wears_out_only_the_first_letter(hospital, rabbit):
    rabbit.work_queue(dead="quorum")
    rabbit.dead_letters(3)
    for _ in range(3):
        die_at(hospital, "queue-taken")
        rabbit.wait_for_depth("orders.dlq", 3)
    returns = ["x-delivery-count" in letter.headers for letter in rabbit.take("orders.dlq", 3)]
    assert returns == [True, False, False]


def test_letters_wait_in_hand_while_the_database_restarts(ward, rabbit, scratch):
    rabbit.work_queue(dead="quorum")
    ward.config(rabbit.section())
    with Postgres(scratch / "postgres") as postgres:
        env = {"WARD_DATABASE": postgres.conninfo("postgres", "postgres")}
        ward.run("init", "--yes", env=env)
        worker = ward.start("worker", env=env)
        wait_for(lambda: rabbit.consumers("orders.dlq") == 1)
        postgres.stop()
        for number in range(3):
            rabbit.publish("orders.dlq", b"%d" % number)
        postgres.start()
        wait_for(lambda: len(ward.json("list", env=env)) == 3)
        worker.stop()
    assert rabbit.depth("orders.dlq") == 0


@both_versions
def test_headers_that_outgrow_a_frame_do_not_stop_intake(hospital, rabbit):
    rabbit.work_queue()
    rabbit.publish("orders", b"large", headers={"h": "x" * 131_000})
    rabbit.publish("orders", b"next")
    for _ in range(2):
        method, _, _ = rabbit.channel.basic_get("orders")
        rabbit.channel.basic_reject(method.delivery_tag, requeue=False)
    rabbit.wait_for_depth("orders.dlq", 2)
    hospital.drain()
    first, _ = sorted(entry["id"] for entry in hospital.json("list"))
    (exported,) = hospital.json("export", first, "--payloads")
    assert len(exported["headers"][0]["value"]) == 131_000

    quick_rules(hospital)
    batch = ask(hospital)
    hospital.worker()
    assert rabbit.take("orders")[0].body == b"next"
    assert checks(hospital, batch)["large-headers"]["verdict"] == "out"


def test_what_may_not_be_stored_whole_stays_on_the_broker(hospital, rabbit):
    rabbit.work_queue()
    rabbit.queue("cards", dead_letter_exchange="", dead_letter_routing_key="orders.dlq")
    hospital.rules("[route cards]\nstore_payload = no\ninput = reference\n")
    for queue in ("cards", "orders", "cards", "orders"):
        rabbit.publish(queue, queue.encode())
        rabbit.take(queue, fail=True)
    rabbit.wait_for_depth("orders.dlq", 4)

    worker = hospital.worker()
    wait_for_states(hospital, open=2)
    wait_for(lambda: "store_payload" in hospital.ward("sources").stdout)
    worker.stop()
    rabbit.wait_for_depth("orders.dlq", 2)
    assert [letter.body for letter in rabbit.take("orders.dlq", 2)] == [b"cards"] * 2


def test_a_queue_that_is_made_again_is_read_again(hospital, rabbit):
    rabbit.queue("orders.dlq")
    hospital.worker()
    wait_for(lambda: rabbit.consumers("orders.dlq") == 1)
    rabbit.channel.queue_delete("orders.dlq")
    rabbit.queue("orders.dlq")
    rabbit.publish("orders.dlq")
    wait_for_states(hospital, open=1)


@both_versions
def test_the_origin_of_a_retry_loop_is_not_its_waiting_queue(hospital, rabbit):
    rabbit.queue("orders.dlq")
    rabbit.queue(
        "wait", message_ttl=0, dead_letter_exchange="", dead_letter_routing_key="orders.dlq"
    )
    rabbit.queue("orders", dead_letter_exchange="", dead_letter_routing_key="wait")
    rabbit.dead_letters(1)
    hospital.drain()
    assert [entry["route"] for entry in hospital.json("list")] == ["orders"]
