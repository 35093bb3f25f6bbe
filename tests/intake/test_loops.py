"""One record that is dead-lettered again and again."""

from support import seed
from support.records import NETWORK, order, spring_dead_letter

STATUS = "SELECT name, status, problem FROM ward.source_statuses ORDER BY name"


def test_a_loop_is_one_entry_and_is_named_until_it_ends(hospital, kafka):
    (original,) = kafka.dead_letters(1)
    letter = spring_dead_letter(original, NETWORK, kafka.name("billing"))
    kafka.produce("orders-dlt", [letter] * 48)
    kafka.dead_letters(2, topic="stock")
    hospital.drain()
    assert hospital.json("sources", "--notices") == []

    for count in (1, 250):
        kafka.produce("orders-dlt", [letter] * count)
        hospital.drain()
    entry = hospital.value("SELECT id FROM ward.entries WHERE failures = 300")
    said = f"a loop: entry {entry} has failed 300 times"
    (notice,) = hospital.json("sources", "--notices")
    assert (notice["kind"], notice["records"], notice["detail"]) == ("loop", 300, said)
    (shown,) = hospital.json("show", entry)
    assert shown["looped"]
    assert sum(moment["kind"] == "failure" for moment in shown["timeline"]) == 300

    hospital.worker()
    terminal = hospital.console(size=(80, 24))
    terminal.wait_for_text(said)
    terminal.wait_until(lambda: [s["status"] for s in hospital.sql(STATUS)] == ["warn", "ok"])
    terminal.type(f"3/id:{entry}\r")
    terminal.wait_for_text("1 entry")
    terminal.type("\r")
    terminal.wait_for_text("it was dead-lettered 300 times")
    print(terminal.text)
    terminal.type("\t")
    terminal.wait_for_text("100 earlier failures are left out")
    print(terminal.text)

    seed.advance(hospital, 16 * 60)
    assert [source["problem"] for source in hospital.sql(STATUS)] == [None, None]


def test_readers_without_a_group_each_keep_their_own_loop(hospital, kafka):
    (original,) = kafka.produce("orders", [order(1)])
    letter = spring_dead_letter(original, NETWORK, None)
    for counts in ((3, 0), (0, 2), (4, 5), (1, 1)):
        for name, count in zip(("a-dlt", "b-dlt"), counts, strict=True):
            kafka.produce(name, [letter] * count)
        hospital.drain()
    entries = [(entry["source"][-5:], entry["failures"]) for entry in hospital.json("list")]
    assert sorted(entries) == [("a-dlt", 8), ("b-dlt", 8)]


def test_further_failures_that_are_read_again_are_passed_over(hospital, kafka):
    (original,) = kafka.dead_letters(1)
    kafka.produce("orders-dlt", [spring_dead_letter(original, NETWORK, kafka.name("billing"))] * 4)
    hospital.drain()
    hospital.sql(
        "UPDATE ward.source_cursor SET position = 0, last_position = NULL, last_hash = NULL"
    )
    hospital.drain()
    assert hospital.value("SELECT position FROM ward.source_cursor") == 5
    assert hospital.value("SELECT failures FROM ward.entries") == 5
