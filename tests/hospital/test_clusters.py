"""A cluster is known by its own id, whatever a config calls it and whatever its address reaches."""

import pytest

from support.batches import ask, checks, quick_rules, skip_time, states, status, steer, why_parked
from support.elsewhere import MovableAddress
from support.records import order
from support.waiting import wait_for

STRANGER = "are another cluster"


def at(cluster):
    return {"WARD_BROKERS": cluster.address}


def section(label, cluster, topics=None):
    topics = topics or cluster.dead_letter_pattern
    return f"[cluster {label}]\nbrokers = {cluster.address}\ntopics = {topics}\n"


def approved_batch(hospital, kafka, entries=3):
    quick_rules(hospital, threshold=0)
    kafka.dead_letters(entries)
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    steer(hospital, "approve", batch)
    return batch


def forget_ids(hospital):
    """As the migration leaves a hospital of schema 6."""
    hospital.sql("UPDATE ward.cluster SET identity = NULL, seen_at = NULL")


def accept(hospital, cluster, **options):
    words = ["default", "--id", cluster.id, "--why", "moved to the new region", "--yes"]
    return hospital.ward("cluster", "accept", *words, **options).stderr


@pytest.mark.parametrize("has_id", [True, False])
def test_another_cluster_with_the_same_topics_is_refused(hospital, kafka, elsewhere, has_id):
    batch = approved_batch(hospital, kafka)
    if not has_id:
        forget_ids(hospital)
    elsewhere.dead_letters(20)

    assert STRANGER in hospital.drain(env=at(elsewhere), status=1).stderr
    assert (states(hospital), elsewhere.replays("orders")) == ({"queued": 3}, [])
    (source,) = hospital.json("sources")
    assert source["status"] == "error" and elsewhere.id in source["problem"]
    assert "\\nhint" not in hospital.ward("sources").stdout
    assert f"not another cluster, id {elsewhere.id}" in status(hospital, batch)["waiting_for"]
    assert STRANGER in hospital.ward("doctor", env=at(elsewhere), status=1).stdout
    hospital.ward("tail", source["name"], env=at(elsewhere), status=1)

    hospital.drain()
    assert len(kafka.replays("orders")) == 3
    (cluster,) = hospital.json("cluster", "list")
    assert cluster["identity"] == kafka.admin.list_topics(timeout=10).cluster_id
    assert cluster["strangers"] == [elsewhere.id]


def test_a_label_alone_does_not_carry_an_approved_batch_through_an_upgrade(hospital, kafka):
    batch = approved_batch(hospital, kafka)
    forget_ids(hospital)
    kafka.delete_records("orders-dlt", 3)
    assert "unknown whether" in hospital.ward("doctor").stdout
    hospital.drain()
    assert "nothing shows that cluster default" in status(hospital, batch)["state_why"]
    assert kafka.replays("orders") == []
    steer(hospital, "resume", batch)
    hospital.drain()
    assert len(kafka.replays("orders")) == 3


def test_the_brokers_behind_an_address_change_under_a_running_worker(hospital, kafka, elsewhere):
    quick_rules(hospital)
    kafka.dead_letters(4)
    elsewhere.dead_letters(40)
    with MovableAddress(kafka.address) as name:
        worker = hospital.worker(env=at(name))
        wait_for(lambda: states(hospital) == {"open": 4})
        ask(hospital, "id:1")
        wait_for(lambda: kafka.replays("orders"))

        name.move(elsewhere.address)
        ask(hospital)
        worker.wait_for_log(STRANGER)
        assert elsewhere.replays("orders") == []

        name.move(kafka.address)
        wait_for(lambda: len(kafka.replays("orders")) == 4)
    assert sum(states(hospital).values()) == 4
    assert hospital.json("sources", "--notices") == elsewhere.replays("orders") == []


def test_an_admin_accepts_a_move_and_every_position_is_forgotten(hospital, kafka, elsewhere):
    quick_rules(hospital)
    kafka.dead_letters(4)
    hospital.drain()
    ask(hospital, "id:1")
    hospital.drain()
    hospital.sql("UPDATE ward.entry SET size = NULL WHERE id = 2")
    batch = ask(hospital)
    hospital.sql("UPDATE ward.batch SET state = 'approved' WHERE id = %s", [batch["id"]])
    elsewhere.produce("orders", [order(n) for n in range(100, 140)])
    elsewhere.dead_letters(2)

    assert "no worker has met" in accept(hospital, elsewhere, status=1)
    hospital.drain(env=at(elsewhere), status=1)
    hospital.sql("UPDATE ward.cluster SET seen_at = ward.clock()")
    assert "still reads" in accept(hospital, elsewhere, status=1)
    skip_time(hospital, seconds=10)
    assert "admin" in accept(hospital, elsewhere, login="approver", status=1)
    accept(hospital, elsewhere)

    assert "moved to the new region" in hospital.ward("audit", "list").stdout
    assert why_parked(hospital) == ["outcome unknown: it was sent before its cluster moved"]
    assert "moved" in status(hospital, batch)["state_why"]
    hospital.drain(env=at(elsewhere))
    assert elsewhere.replays("orders") == []
    assert states(hospital) == {"parked": 1, "queued": 3, "open": 2}
    assert [notice["kind"] for notice in hospital.json("sources", "--notices")] == ["moved"]

    steer(hospital, "resume", batch)
    hospital.drain(env=at(elsewhere))
    assert checks(hospital, batch)["origin-gone"]["ids"] == [2]
    assert (
        "before the cluster moved"
        in hospital.ward(
            "replay", 1, "--include", "outcome-unknown", "--why", "w", "--dry-run"
        ).stdout
    )
    assert STRANGER in hospital.drain(status=1).stderr


@pytest.mark.parametrize("has_id", [True, False])
def test_a_renamed_cluster_keeps_its_entries_and_its_batches_go(hospital, kafka, elsewhere, has_id):
    hospital.env = {}
    hospital.config(section("prod", kafka))
    approved_batch(hospital, kafka)
    if not has_id:
        forget_ids(hospital)

    hospital.config(section("prod-eu", kafka) + section("again", kafka))
    hospital.drain()
    assert len(kafka.replays("orders")) == sum(states(hospital).values()) == 3
    (cluster,) = hospital.json("cluster", "list")
    assert (cluster["name"], cluster["labels"]) == ("prod", ["again", "prod", "prod-eu"])

    hospital.config(section("mine", kafka))
    assert len(hospital.json("tail", kafka.name("orders-dlt"))) == 3
    hospital.config(section("prod-eu", elsewhere))
    assert STRANGER in hospital.drain(status=1).stderr


def test_swapped_labels_send_each_entry_back_where_it_came_from(hospital, kafka, elsewhere):
    hospital.env = {}
    quick_rules(hospital)
    ours, theirs = kafka.dead_letters(2), elsewhere.dead_letters(3)
    hospital.config(section("a", kafka) + section("b", elsewhere))
    hospital.drain()
    hospital.config(section("b", kafka) + section("a", elsewhere))
    ask(hospital)
    hospital.drain()
    for cluster, originals in ((kafka, ours), (elsewhere, theirs)):
        assert {r.key for r in cluster.replays("orders")} == {r.key for r in originals}


def test_a_reported_route_replays_to_any_cluster(hospital, kafka, elsewhere):
    target = elsewhere.topic("sync")
    hospital.config(section("eu", elsewhere))
    quick_rules(hospital, f"[route crm]\ntarget = EU:{target}\n")
    report = '{"route": "crm", "key": "C-1", "payload": "x", "message": "refused"}\n'
    hospital.ward("admit", stdin=report, login="reporter")
    hospital.drain()
    for wrong, words in (("us:sync", "no cluster us"), ("eu:", "not the name")):
        assert (
            words
            in hospital.ward(
                "replay", 1, "--to", wrong, "--why", "w", "--dry-run", status=None
            ).stderr
        )
    assert f"eu:{target}" in hospital.ward("replay", 1, "--why", "w", "--dry-run").stdout
    ask(hospital)
    hospital.drain()
    assert [record.key for record in elsewhere.replays(target)] == [b"C-1"]
    assert kafka.topics() == []


def test_settings_that_lose_letters_are_warned_of(hospital, kafka):
    kafka.topic("keyed-dlt", config={"cleanup.policy": "compact"})
    kafka.topic("capped-dlt", config={"retention.bytes": 1 << 20})
    kafka.topic("plain-dlt")
    hospital.drain()
    capped, keyed, plain = hospital.json("sources")
    assert [source["status"] for source in (capped, keyed)] == ["unread", "unread"]
    assert "retention.bytes" in capped["problem"] and "compacted" in keyed["problem"]
    assert plain["problem"] is None
    warnings = [f["finding"] for f in hospital.json("doctor") if f["verdict"] == "warn"]
    assert {f"{s['name']}: {s['problem']}" for s in (capped, keyed)} <= set(warnings)
    hospital.worker()
    wait_for(lambda: [s["status"] for s in hospital.json("sources")] == ["warn", "warn", "ok"])


def test_mirror_makers_copy_is_left_out_until_it_is_asked_for(hospital, kafka):
    kafka.topic("primary.checkpoints.internal")
    kafka.dead_letters(2, topic="primary.orders")
    kafka.dead_letters(3, topic="payments.orders")
    copy = kafka.name("primary.orders-dlt")
    hospital.drain()
    assert states(hospital) == {"open": 3}
    (notice,) = hospital.json("sources", "--notices")
    assert (notice["source"], notice["kind"]) == (copy, "left-out")
    assert hospital.json("sources")[1]["status"] == "copy"
    assert "MirrorMaker" in hospital.ward("doctor").stdout

    hospital.drain("--topics", f"{copy},{kafka.dead_letter_pattern}")
    assert states(hospital) == {"open": 5}
    assert hospital.json("sources")[1]["problem"] is None


def test_a_private_hospital_asks_before_it_copies_a_further_cluster(ward, kafka, elsewhere):
    kafka.dead_letters(1)
    elsewhere.dead_letters(2)
    ward.config(section("a", kafka))
    ward.run("worker", "--once", "--yes")
    ward.config(section("a", kafka) + section("b", elsewhere))
    asked = ward.run("worker", "--once", status=1).stderr
    assert elsewhere.address in asked and kafka.address not in asked
    ward.run("worker", "--once", "--yes")
    ward.config(section("b", elsewhere))
    ward.run("worker", "--once")
    assert len(ward.json("list")) == 3
