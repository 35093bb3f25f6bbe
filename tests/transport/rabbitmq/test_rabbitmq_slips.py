"""Naming the wrong queue, and edits that AMQP cannot carry."""

from support.batches import states, wait_for_states
from support.rabbitmq import Field
from support.waiting import wait_for


def words(text):
    return " ".join(text.split())


def consume(rabbit, queue):
    """A consumer that holds one message, and leaves the rest."""
    channel = rabbit.connection.channel()
    channel.basic_qos(prefetch_count=1)
    channel.basic_consume(queue, lambda *_: None)


def test_doctor_and_a_first_run_say_that_it_looks_like_a_work_queue(ward, rabbit):
    rabbit.work_queue("pay")
    consume(rabbit, "pay")
    flags = ("--rabbitmq", rabbit.url, "--queues")
    said = words(ward.run("doctor", *flags, "pay,pay.dlq").stdout)
    assert "pay: this looks like a work queue, since it has a consumer and a dead-letter" in said
    assert said.count("looks like") == 1
    assert "pay: 0 messages" not in said
    assert "limits are unknown" not in said
    assert "`ward --rabbitmq URL`" in said
    console = ward.terminal(*flags, "pay", size=(80, 24))
    console.wait_for_text("looks like a work queue", "LIVE WORK", "[y/N]")
    assert "Dead-letter queues" not in console.text


def test_a_worker_competes_with_a_consumer_only_if_told_to(hospital, rabbit):
    rabbit.work_queue("pay")
    consume(rabbit, "pay")
    for _ in range(3):
        rabbit.publish("pay")
    hospital.env = {}
    hospital.config(rabbit.section("pay"))
    hospital.drain(status=None)
    assert "something else consumes pay" in str(hospital.json("sources"))
    assert (states(hospital), rabbit.depth("pay")) == ({}, 2)
    hospital.config(rabbit.section("pay", compete="yes"))
    hospital.worker()
    wait_for_states(hospital, open=2)
    plan = hospital.ward("replay", "state:open", "--why", "x", "--dry-run", status=None)
    assert "give --to" in words(plan.stdout)


def test_a_worker_gives_way_to_a_consumer_that_comes_later(hospital, rabbit):
    rabbit.work_queue("pay")
    hospital.env = {}
    hospital.config(rabbit.section("pay"))
    hospital.worker()
    wait_for(lambda: rabbit.consumers("pay") == 1)
    consume(rabbit, "pay")
    wait_for(lambda: "something else consumes pay" in str(hospital.json("sources")))
    wait_for(lambda: rabbit.consumers("pay") == 1)


def test_an_impossible_header_is_refused_by_name(hospital, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(1, headers={"retries": Field.of("I", "i", 3)})
    hospital.env = {}
    hospital.config(rabbit.section())
    hospital.drain()
    command = ("edit", 1, "--part", "headers", "--file", "-", "--why", "x", "--yes")
    for line in ("retries (int32)=abc", "retries (int23)=3", "priority (property)=999"):
        said = hospital.ward(*command, stdin=line, status=1).stderr
        assert f"the header {line.partition('=')[0]}" in words(said)
    hospital.ward(*command, stdin="retries (int32)=0")
