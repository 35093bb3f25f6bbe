"""`ward doctor` names what is wrong, and how to mend it."""

from confluent_kafka import Consumer, TopicPartition

from support.records import order
from support.servers.server import HOST, free_port
from support.waiting import wait_for


def troubles(hospital, *args, **options):
    """Every finding that is not ok, as text."""
    return "\n".join(
        f"{f['verdict']} {f['check']}: {f['finding']}; {f['hint']}"
        for f in hospital.json("doctor", *args, **options)
        if f["verdict"] != "ok"
    )


def test_a_healthy_hospital_has_no_troubles(hospital, kafka):
    kafka.produce("a-dlt", [order(1), order(2)])
    hospital.worker()
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.entries") == 2)
    lines = hospital.ward("doctor").stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"ok"}
    assert f"ok    topics    {kafka.name('a-dlt')}: 2 records in 1 partition" in lines


def test_one_failure_does_not_hide_the_next(empty_hospital):
    found = troubles(empty_hospital, "--brokers", f"{HOST}:{free_port()}", status=1)
    assert "fail database: this database holds no hospital; run `ward init`" in found
    assert "fail brokers" in found
    assert "Connection refused" in found


def test_a_login_without_a_role_and_a_newer_schema_are_named(hospital):
    hospital.add_login("stranger")
    alone = {"env": {"WARD_BROKERS": None}, "status": 1}
    assert "ward user add stranger" in troubles(hospital, login="stranger", **alone)
    hospital.sql("INSERT INTO ward.migration VALUES (999, 'future')")
    assert "999" in troubles(hospital, **alone)


def test_without_the_database_its_own_group_is_not_called_another_hospital(hospital, kafka):
    topic = kafka.topic("a-dlt")
    group = "ward-" + hospital.value("SELECT id FROM ward.hospital")
    with Consumer({"bootstrap.servers": kafka.address, "group.id": group}) as own:
        own.commit(offsets=[TopicPartition(topic, 0, 0)], asynchronous=False)
    found = troubles(hospital, "--database", f"host={HOST} port={free_port()}", status=1)
    assert f"which may be yours, as group {group}" in found
    assert "another hospital" not in found


def test_risks_are_warnings(hospital, kafka):
    topic = kafka.topic("a-dlt", config={"retention.ms": 3_600_000})
    with Consumer({"bootstrap.servers": kafka.address, "group.id": "ward-0123456789ab"}) as other:
        other.commit(offsets=[TopicPartition(topic, 0, 0)], asynchronous=False)
    hospital.config(
        "[ward]\nkafka.auto.offset.reset = latest\nregistry_password = hunter22\n"
    ).chmod(0o644)
    found = troubles(hospital, login="operator")
    for text in [
        f"{topic} keeps records for only 1h",
        "another hospital, as group ward-0123456789ab",
        "auto.offset.reset is ignored",
        "chmod 600",
        "operator cannot run a worker",
        "none is alive",
    ]:
        assert text in found
    assert "hunter22" not in found


def test_missing_topics_and_acls_are_told_apart(hospital, kafka, broker):
    names = [kafka.topic("seen-dlt"), kafka.topic("hidden-dlt"), kafka.name("seen-typo")]
    kafka.allow("topic", kafka.name("seen"), "describe")
    properties = broker.client_properties("SASL_PLAINTEXT", user="limited")
    path = hospital.file("kcat.conf", "".join(f"{k}={v}\n" for k, v in properties.items()))
    found = troubles(hospital, "-F", path, "--topics", ",".join(names), status=1)
    assert f"cannot read topic {names[0]}: an ACL denies it" in found
    assert f"{names[1]}: an ACL hides it" in found
    assert f"{names[2]}: it does not exist" in found
    assert "cannot read a group's offsets: an ACL denies it" in found


def test_a_small_terminal_is_a_warning(hospital):
    terminal = hospital.console(size=(70, 20), env={"WARD_BROKERS": None}, args=["doctor"])
    terminal.wait_for_text("70x20 is small")


def test_settings_that_only_a_console_or_a_worker_reads_are_checked(hospital):
    hospital.config("[ward]\nlisten = 99999\ntheme = nope\n")
    found = troubles(hospital, login="worker", env={"WARD_BROKERS": None}, status=1)
    assert "fail config: cannot listen on '99999'" in found
    assert any("fail config" in line and "nope" in line for line in found.splitlines())
    assert "warn brokers: none are configured, nor a table" in found


def test_what_the_rules_name_must_exist(hospital, kafka):
    hospital.drain()
    hospital.rules(
        "[route a]\ntarget = nocluster:x\nowner = ghost\n"
        f"[route b]\ntarget = {kafka.name('typo')}\n"
        f"[route c]\ntarget = {kafka.topic('there')}\nowner = operator\n"
    )
    found = troubles(hospital, status=1)
    assert "fail rules: [route a] has the target nocluster:x, and there is no cluster" in found
    assert "fail rules: [route a] has the owner ghost" in found
    assert f"fail rules: [route b] has the target {kafka.name('typo')}" in found
    assert "[route c]" not in found
    assert kafka.name("typo") not in kafka.topics()
