"""What a person who steers a batch is told."""

from support.batches import ask, quick_rules, skip_time, status


def test_only_a_verdict_on_the_plan_shows_each_edit(hospital, kafka):
    kafka.dead_letters(3)
    hospital.drain()
    hospital.ward(
        "edit", "state:open", "--set", "mended=1", "--why", "w", "--yes", login="operator"
    )
    batch = ask(hospital, "--at", "1h")
    hospital.drain()

    def steer(verb):
        return hospital.ward("batch", verb, batch["id"], "--yes", login="approver").stderr

    assert steer("approve").count("Edit of entry") == 3
    steer("pause")
    resumed = steer("resume")
    assert "edit  mended" in resumed
    assert "Edit of entry" not in resumed
    assert "mended:" not in steer("cancel")


def test_a_pause_does_not_count_towards_the_pace(hospital, kafka):
    kafka.dead_letters(3)
    quick_rules(hospital, settle="1h")
    hospital.drain()
    batch = ask(hospital)
    hospital.drain()
    hospital.sql("UPDATE ward.batch SET state = 'running', ended_at = NULL")
    assert status(hospital, batch)["pace"] > 0
    hospital.ward("batch", "pause", batch["id"])
    skip_time(hospital, hours=1)
    hospital.ward("batch", "resume", batch["id"], "--yes")
    hospital.sql("UPDATE ward.batch SET state = 'running'")
    assert status(hospital, batch)["pace"] is None
