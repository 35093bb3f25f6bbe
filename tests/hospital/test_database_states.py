"""A database that is a standby, is set up oddly, belongs to another build, or has no room."""

import psycopg
import pytest

from support.batches import ask, quick_rules, wait_for_states, wait_until
from support.servers.postgres import Postgres
from support.servers.server import HOST
from support.waiting import wait_for

NO_ROOM = """
CREATE FUNCTION public.no_room() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
CREATE TRIGGER no_room BEFORE INSERT ON ward.failure EXECUTE FUNCTION public.no_room();
CREATE TRIGGER no_room BEFORE UPDATE ON ward.source_cursor EXECUTE FUNCTION public.no_room();
CREATE TRIGGER no_room BEFORE INSERT ON ward.batch_check EXECUTE FUNCTION public.no_room();
"""


def test_a_standby_gives_way_to_the_writable_host(hospital, kafka, postgres, scratch):
    kafka.dead_letters(2)
    with Postgres(scratch / "standby") as standby:
        standby.create_login("worker")
        standby.create_database(hospital.database, "worker")
        standby.stop()
        (standby.data / "standby.signal").touch()
        standby.launch()

        def is_standby():
            try:
                with standby.connect() as connection:
                    return connection.info.parameter_status("in_hot_standby") == "on"
            except psycopg.OperationalError:
                return False

        wait_for(is_standby)
        hosts = f"host={HOST},{HOST} port={standby.port},{postgres.port}"
        hospital.drain("--database", f"{hospital.conninfo('worker')} {hosts}")
    assert len(hospital.json("list")) == 2


def test_backslashes_keep_their_meaning_under_any_setting(empty_hospital, kafka):
    hospital = empty_hospital
    hospital.sql(f"ALTER DATABASE {hospital.database} SET standard_conforming_strings = off")
    hospital.init()
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    assert len(kafka.replays("orders")) == 1
    # An application's own session.
    assert hospital.value("SHOW standard_conforming_strings", login="reporter") == "off"
    hospital.sql("SELECT ward.admit(route => 'crm', key => 'k')", login="reporter")
    with pytest.raises(psycopg.Error, match="route"):
        hospital.sql("SELECT ward.admit(route => ' ', key => 'k')", login="reporter")


def test_functions_from_another_build_ask_for_init(hospital):
    hospital.sql("UPDATE ward.hospital SET code_hash = 'older'")
    for command in ("list", "worker"):
        assert "`ward init`" in hospital.ward(command, status=1).stderr
    hospital.ward("init")
    hospital.ward("list")


def test_a_full_disk_is_named_and_the_lag_is_stale(hospital, kafka):
    def source():
        (row,) = hospital.json("sources")
        return row

    quick_rules(hospital)
    kafka.dead_letters(1)
    hospital.drain()
    assert (source()["status"], source()["stale"]) == ("unread", True)
    batch = ask(hospital)
    hospital.sql("UPDATE ward.source_cursor SET fresh_until = now()")
    hospital.sql(NO_ROOM)
    kafka.dead_letters(3)
    hospital.worker()

    wait_for(lambda: "No space left" in (source()["problem"] or ""))
    assert (source()["status"], source()["stale"]) == ("stale", True)
    assert " 0? " in hospital.ward("sources").stdout
    assert "its lag is stale" in hospital.ward("doctor", status=1).stdout
    hospital.console(size=(80, 24)).wait_for_text("lag 0?")
    wait_until(hospital, batch, waiting_for=lambda text: "No space left" in (text or ""))

    hospital.sql("DROP FUNCTION public.no_room() CASCADE")
    wait_for(lambda: (source()["status"], source()["admitted"]) == ("ok", 4))
    assert (source()["stale"], source()["problem"]) == (False, None)


def test_reports_that_no_worker_admits_are_not_ok(hospital):
    hospital.env = {}
    report = "SELECT ward.admit(route => 'crm', key => %s)"
    hospital.sql(report, ["a"], login="reporter")
    hospital.drain()
    wait_for_states(hospital, open=1)
    assert [s["status"] for s in hospital.json("sources")] == ["ok"]
    hospital.sql(report, ["b"], login="reporter")
    assert [s["status"] for s in hospital.json("sources")] == ["unread"]
