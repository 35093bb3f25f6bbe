"""Kafka properties either work, or are said to be overridden."""

from support.batches import ask, quick_rules
from support.records import order
from support.servers.broker import unsecured_token


def flags(properties):
    return [word for name, value in properties.items() for word in ("-X", f"{name}={value}")]


def test_properties_work_and_every_override_is_told(hospital, kafka):
    kept = {"message.max.bytes": 20_000_000, "request.timeout.ms": 30_000, "acks": "all"}
    overridden = {"max.in.flight": 100, "delivery.timeout.ms": 120_000, "fetch.wait.max.ms": 50}
    options = flags(kept | overridden)
    kafka.dead_letters(2)
    quick_rules(hospital)
    hospital.drain(*options)
    ask(hospital)
    log = hospital.drain(*options, "-X", "debug=conf").stderr
    assert len(kafka.replays("orders")) == 2
    assert "request.timeout.ms = 30000" in log
    assert "message.max.bytes = 20000000" in log

    doctor = hospital.ward("doctor", *options).stdout
    for told in (log, doctor):
        assert {n for n in kept | overridden if f"{n} is ignored" in told} == set(overridden)


def test_doctor_names_a_property_that_only_a_producer_refuses(hospital):
    found = hospital.ward("doctor", "-X", "retries=0", status=1).stdout
    assert "no replay can be sent" in found
    assert "`retries`" in found


def test_oauth_extensions_go_with_the_commands_token(hospital, kafka, broker):
    kafka.produce("a-dlt", [order(1)])
    hospital.config(f"[ward]\ntoken_command = cat {hospital.file('token', unsecured_token())}\n")
    options = [*flags(broker.client_properties("SASL_PLAINTEXT", "OAUTHBEARER")), "-X"]
    hospital.drain(*options, "sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=p")
    assert hospital.value("SELECT count(*) FROM ward.entries") == 1
    # RFC 7628 reserves this name, so only a client that was given it can object.
    refused = hospital.drain(*options, "sasl.oauthbearer.extensions=a=1,auth=2", status=1)
    assert "extension" in refused.stderr
    assert "auth" in refused.stderr.partition("is invalid")[2]
