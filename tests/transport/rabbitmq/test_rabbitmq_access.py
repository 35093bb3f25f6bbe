"""Finding a broker's dead-letter queues, logging in, and looking without taking."""

import pytest

from support.batches import ask, quick_rules, wait_for_states
from support.rabbitmq import PASSWORD, Field
from support.servers.authority import Authority
from support.waiting import wait_for


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


def doctor(hospital):
    return " ".join(hospital.ward("doctor", status=None).stdout.split())


@pytest.mark.parametrize("rabbit", [3, 4], indirect=True)
def test_discovery_takes_no_live_work(hospital, rabbit):
    rabbit.work_queue("orders")
    # By policy, through two exchanges.
    for name in ("refunds", "parking-lot", "dead.other"):
        rabbit.queue(name)
    policy = {"dead-letter-exchange": "first", "dead-letter-routing-key": "refunds.eu"}
    rabbit.server.api("PUT", f"policies/{rabbit.vhost}/p", pattern="^refunds$", definition=policy)
    rabbit.bind("parking-lot", "second", "#.refunds.*", "topic")
    rabbit.bind("dead.other", "second", "other.#", "topic")
    rabbit.channel.exchange_declare("first", "fanout")
    rabbit.channel.exchange_bind("second", "first")
    # As MassTransit names them.
    for name in ("submit", "submit_error", "log_error"):
        rabbit.queue(name)
    # A delay, and a retry loop.
    rabbit.queue("mail")
    rabbit.queue(
        "delay", message_ttl=600_000, dead_letter_exchange="", dead_letter_routing_key="mail"
    )
    rabbit.queue("sms", dead_letter_exchange="", dead_letter_routing_key="sms.dlq")
    rabbit.queue("sms.dlq", dead_letter_exchange="", dead_letter_routing_key="sms")
    taken = {"orders.dlq", "parking-lot", "submit_error"}
    spared = {"dead.other", "log_error", "mail", "sms", "sms.dlq", "orders"}
    for name in taken | spared:
        rabbit.publish(name)

    hospital.config(rabbit.section(queues=None))
    said = doctor(hospital)
    assert "may hold live work" in said
    assert "passes messages on" in said
    assert all(rabbit.depth(name) == 1 for name in taken)
    hospital.drain()
    assert {entry["route"] for entry in hospital.json("list")} == taken
    assert all(rabbit.depth(name) == 1 for name in spared)


@pytest.mark.parametrize("rabbit", [3, 4], indirect=True)
def test_doctor_asks_for_no_delivery_limit_only_where_that_is_safe(hospital, rabbit):
    rabbit.work_queue(dead="quorum")
    rabbit.dead_letters(1)
    hospital.config(rabbit.section("^.*dlq"))
    assert ("delivery-limit: -1" in doctor(hospital)) == (rabbit.server.major == 4)
    if rabbit.server.major == 4:
        policy = {"pattern": "dlq", "definition": {"delivery-limit": -1}}
        rabbit.server.api("PUT", f"policies/{rabbit.vhost}/keep", **policy)
        wait_for(lambda: "delivery-limit" not in doctor(hospital))
    hospital.ward("tail", "orders.dlq", status=None)
    assert rabbit.take("orders.dlq")[0].headers.get("x-delivery-count") in (
        None,
        Field.of("l", "q", 0),
    )


def test_a_first_run_asks_before_it_takes_and_then_replays(ordinary_ward, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(2)
    terminal = ordinary_ward.terminal("--rabbitmq", rabbit.url, size=(80, 24))
    terminal.wait_for_text("[y/N]")
    assert "orders.dlq" in terminal.text
    assert PASSWORD not in terminal.text
    assert rabbit.depth("orders.dlq") == 2
    terminal.press("y", "enter")
    terminal.wait_for_text("No error recorded")
    wait_for(lambda: len(ordinary_ward.json("list")) == 2)
    ordinary_ward.run("replay", "route:orders", "--why", "fixed", "--yes")
    assert len(rabbit.take("orders", 2)) == 2
    assert rabbit.depth("orders.dlq") == 0


def secure_section(rabbit, login, **more):
    url = f"amqps://{login}localhost:{rabbit.server.ports['amqps']}/{rabbit.vhost}"
    return rabbit.section(url=url, **{"ca_file": rabbit.server.directory / "ca.crt"} | more)


def test_tls_with_a_secret_from_the_environment_and_few_rights(hospital, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(1)
    rabbit.permit(rabbit.vhost, configure="^$", write=r"^amq\.default$", read=r"\.dlq$")
    hospital.env = {"SECRET": PASSWORD}
    hospital.config(secure_section(rabbit, f"{rabbit.vhost}@", password="env:SECRET"))
    quick_rules(hospital)
    hospital.worker()
    wait_for_states(hospital, open=1)
    ask(hospital)
    rabbit.take("orders")
    wait_for_states(hospital, resolved=1)


def test_a_certificate_logs_in(hospital, rabbit):
    rabbit.work_queue()
    rabbit.dead_letters(1)
    rabbit.server.api("PUT", "users/client", password_hash="", tags="")
    rabbit.permit("client")
    files = {"cert_file": "client.crt", "key_file": "client.key"}
    paths = {key: rabbit.server.directory / name for key, name in files.items()}
    hospital.config(secure_section(rabbit, "", **paths))
    hospital.drain()
    wait_for_states(hospital, open=1)


def test_each_mistake_is_named_and_no_password_shown(hospital, rabbit, scratch):
    rabbit.work_queue()
    Authority(scratch)
    login = f"{rabbit.vhost}:{PASSWORD}@"
    mistakes = {
        rabbit.section(url=rabbit.url.replace(PASSWORD, PASSWORD + "x")): "Login was refused",
        rabbit.section(url=rabbit.url + "-other"): "not found",
        rabbit.section(url=rabbit.url + "?heartbeat=5"): "is not amqp[s]://",
        rabbit.section("order.dlq"): "no such queue",
        rabbit.section(None, management=rabbit.server.management + "/x"): "name each queue",
        rabbit.section("^.*dlq", exchange="replays"): "no headers exchange",
        secure_section(rabbit, login, ca_file=scratch / "ca.crt"): "ca_file",
        secure_section(rabbit, login, ca_file=None): "ca_file",
        secure_section(rabbit, login).replace("localhost", "127.0.0.1"): "host name",
    }
    for config, words in mistakes.items():
        hospital.config(config)
        said = doctor(hospital)
        assert words in said
        assert PASSWORD not in said
