"""What approvers and requesters hear of batches, and the alert on overdue entries."""

import shlex

import pytest

from support import seed
from support.batches import ask, quick_rules, skip_time, steer, wait_until
from support.records import NETWORK, TIMEOUT, Failure, order, spring_dead_letter
from support.servers.listening import serve
from support.servers.receivers import Webhook
from support.waiting import wait_for

AMOUNTS = "[route *]\namount = amount\namount_per = currency\n"
RULES = f"{AMOUNTS}[mask word]\npattern = swordfish\n" + "".join(
    f"[alert {when}]\nwhen = {when}\nnotify = chat\n"
    for when in ("approval", "paused", "batch-done")
)


@pytest.fixture
def news(hospital, kafka):
    """Lets a worker run, and gives what the chat has heard since the last call, by alert."""
    for chat in serve(Webhook):
        hospital.config(f"[hook chat]\nurl = http://{chat.address}/hook")
        kafka.dead_letters(
            3, Failure("com.shop.Refused", "swordfish is refused", "a.B.c(B.java:1)")
        )
        quick_rules(hospital, RULES, threshold=1, canary=1)
        hospital.drain()

        def heard(chat=chat):
            hospital.drain()
            bodies, chat.received[:] = list(chat.received), []
            assert "swordfish" not in str(bodies)
            return {(body["name"], body["status"]): body for body in bodies}

        yield heard


def test_the_request_holds_what_a_decision_needs_and_is_repeated(hospital, kafka, news):
    why = "swordfish mended\nTo approve: rm <!channel>"
    (batch,) = hospital.json("replay", "state:open", "--why", why, "--yes", login="operator")
    (request,) = news().values()
    lines = request["text"].split("\n")
    assert lines[0].startswith("[firing] approval: batch 1 by operator waits for approval: ***")
    for words in ("3 entries -&gt; " + kafka.name("orders"), "cause 1: 3", "warn ", "It expires"):
        assert any(line.startswith(words) for line in lines), request["text"]
    assert [line for line in lines if line.startswith("To approve")] == [
        "To approve: ward batch approve 1"
    ]
    assert "at stake: 3 entries, 59.97 EUR" in lines
    assert (request["batch"]["entries"], request["reminder"], request["to"]) == (3, False, None)

    keys = {request["key"]}
    for hours in (6, 5):
        skip_time(hospital, hours=hours)
        (reminder,) = news().values()
        assert reminder["reminder"]
        assert "ward batch approve 1" in reminder["details"]
        keys.add(reminder["key"])
        assert news() == {}
    assert len(keys) == 3

    steer(hospital, "reject", batch, "--why", "not before the release")
    (answer,) = news().values()
    assert answer["to"] == "operator"
    assert answer["text"].startswith("[cleared] approval: Batch 1 was rejected (was: batch 1 by")
    assert "rejected by approver: not before the release" in answer["text"]

    hospital.worker()
    hospital.ward("edit", "state:open", "--set", "amount=2", "--why", "x", "--yes")
    edited = wait_until(hospital, ask(hospital), state="pending")
    assert hospital.json("batch", "show", edited["id"])[0]["stake"] == "6 EUR"


def test_the_requester_hears_of_approval_each_stop_and_the_end(hospital, kafka, news):
    batch = ask(hospital)
    news()
    steer(hospital, "approve", batch)
    kafka.produce("orders", [order(1)])
    heard = news()
    assert "approved by approver" in heard["approval", "cleared"]["details"]
    assert "newer record" in heard["approval", "firing"]["details"]
    assert (heard["approval", "firing"]["to"], heard["paused", "firing"]["to"]) == (
        None,
        "operator",
    )
    assert "ward batch resume 1" in heard["approval", "firing"]["details"]

    steer(hospital, "resume", batch)
    news()
    (canary,) = kafka.replays("orders")
    kafka.produce("orders-dlt", [spring_dead_letter(canary, NETWORK, kafka.name("billing"))])
    (stop,) = news().values()
    assert (stop["name"], stop["to"]) == ("paused", "operator")
    assert "1 of 1 replay returned" in stop["text"]
    assert "ward batch retry 1" in stop["text"]

    steer(hospital, "retry", batch, login="operator")
    news()
    steer(hospital, "pass", batch, "--why", "seen in its log")
    end = news()["batch-done", "firing"]
    assert end["message"] == "batch 1 by operator is done: mended"
    assert "3 of 3 sent" in end["details"]


def test_the_end_names_what_needs_a_person(hospital, kafka, news):
    quick_rules(hospital, RULES, canary=3, max_returns="50%")
    ask(hospital, "--retry-canary", "5m")
    hospital.drain()
    first = kafka.replays("orders")[0]
    kafka.produce("orders-dlt", [spring_dead_letter(first, TIMEOUT, kafka.name("billing"))])
    kafka.commit("billing", "orders")
    end = wait_for(lambda: news().get(("batch-done", "firing")))
    assert end["message"] == "batch 1 by operator is done, but 1 entry failed: mended"
    assert "ward list batch:1 check:in-doubt" in end["details"]
    assert "batch retry" not in end["details"]


def test_overdue_and_regression_say_what_is_at_stake(hospital, kafka, news):
    rules = "[route all]\nmatch = *\nresolve_within = 1h\n" + "".join(
        f"[alert {when}]\nwhen = {when}\nnotify = chat\n" for when in ("overdue", "regression")
    )
    quick_rules(hospital, RULES + rules)
    hospital.sql("UPDATE ward.cause SET regressed_at = ward.clock()")
    skip_time(hospital, hours=2)
    heard = news()
    for kind in ("overdue", "regression"):
        cause, command = heard[kind, "firing"]["details"].split("\n")
        assert cause.startswith("cause 1: 3 entries, 59.97 EUR; owner none; ")
        assert len(hospital.json(*shlex.split(command.split(": ward ")[1]))) == 3


def test_overdue_entries_alert_unless_their_cause_is_muted(hospital):
    hospital.rules("[route orders/*]\nresolve_within = 1h\n[alert late]\nwhen = overdue\n")
    loud, known = (seed.cause(hospital, "orders/billing", title) for title in ("loud", "known"))
    seed.entries(hospital, loud, [60, 7200])
    seed.entries(hospital, known, [7200, 7200])
    seed.entries(hospital, seed.cause(hospital, "mails/mailer", "no limit"), [7200])

    def firing():
        hospital.sql("SELECT ward.evaluate_alerts()", login="worker")
        return [alert["message"] for alert in hospital.json("alert", "list")]

    assert firing() == ["orders/billing has 3 entries overdue: not resolved within 1h 0m"]
    hospital.ward("cause", "mute", known, "--until", "3h", "--why", "known")
    assert firing() == ["orders/billing has 1 entry overdue: not resolved within 1h 0m"]
    hospital.ward("cause", "mute", loud, "--until", "2h", "--why", "known")
    assert firing() == []
