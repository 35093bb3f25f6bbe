"""One incident's story for the postmortem."""

import re
import threading

from support import batches, seed
from support.console import open_view
from support.pages import Page
from support.records import NETWORK
from support.waiting import wait_for
from support.ward import without_microseconds

HOUR = 3600


def story(hospital, *words, login="viewer"):
    events = hospital.json("timeline", *words, login=login)
    assert all(event["at"] and event["text"] for event in events)
    return events


def texts(events, kind):
    return [event["text"] for event in events if event["kind"] == kind]


def minutes(events):
    found = [event["seconds"] for event in events if event["kind"].startswith("time-to-")]
    return [seconds and seconds // 60 for seconds in found]


def note(hospital, ids, text):
    hospital.sql("SELECT ward.note(%s::bigint[], %s)", [ids, text], "operator")


def evaluate_alerts(hospital):
    hospital.sql("SELECT ward.evaluate_alerts()", login="worker")


def test_a_replayed_incident_from_first_failure_to_last_resolution(hospital, kafka):
    hospital.rules("[alert deep]\nwhen = backlog\nabove = 20\n[replay]\nsettle = 0s\n")
    kafka.dead_letters(30, NETWORK)
    hospital.drain()
    evaluate_alerts(hospital)
    hospital.ward("assign", "cause:1", "--owner", "me", "--yes", login="operator")
    hospital.ward("note", "cause:1", "--text", "the gateway is down", "--yes", login="operator")
    hospital.ward("replay", "cause:1", "--why", "it is back", "--yes", login="operator")
    hospital.drain()
    hospital.ward("batch", "approve", 1, "--yes", login="approver")
    kafka.application("orders", "billing")
    hospital.worker()
    wait_for(lambda: hospital.value("SELECT resolved FROM ward.batches") == 30)

    events = story(hospital, "cause:1")
    order = ["first-failure", "peak", "alert", "owner", "note", "plan", "approval", "canary"]
    kinds = [event["kind"] for event in events]
    assert [kind for kind in dict.fromkeys(kinds) if kind in order] == order
    assert kinds[-4:] == ["last-resolution", "time-to-detect", "time-to-own", "time-to-recover"]
    assert texts(events, "plan") == [
        "operator planned a replay of 30 entries as batch 1: it is back"
    ]
    assert texts(events, "canary") == [
        "ward sent 10 entries as canaries in batch 1",
        "ward passed the canary of batch 1: the canary was consumed",
    ]
    assert kinds[-6:-4] == ["send", "resolution"]
    assert texts(events, "send") == ["ward sent 20 entries in batch 1"]
    assert None not in minutes(events)
    assert len(story(hospital, "cause:1", "text:refused")) == len(events)

    console = open_view(hospital, "2", size=(80, 24))
    console.type("/state:any\r")
    console.wait_for_text("30 entries in 1 cause")
    console.press("t")
    console.wait_for_text("Timeline of cause:1", "time to recover", "first failure")
    console.press("escape")
    console.type(":timeline cause:9\r")
    console.wait_for_text("no entry matches")


def test_the_measures_and_the_window(hospital):
    hospital.rules(
        "[alert deep]\nwhen = backlog\nabove = 2\nroute = orders/*\n"
        "[alert elsewhere]\nwhen = backlog\nabove = 0\nroute = invoices/*\n"
    )
    gateway = seed.cause(hospital, "orders/billing", "Gateway is down")
    seed.entries(hospital, seed.cause(hospital, "invoices/ledger", "Bad tax id"), [5])
    ids = seed.entries(hospital, gateway, [600, 300, 300, 60])
    scope = f"cause:{gateway}"
    assert [e["text"][:7] for e in story(hospital, scope)[-3:]] == ["not yet"] * 3

    evaluate_alerts(hospital)
    for action, chosen, text in [
        ("assign", ids, "operator2"),
        ("resolve", ids, "paid by hand"),
        ("reopen", ids[:1], "not this one"),
        ("discard", ids[:1], "a test order"),
    ]:
        seed.advance(hospital, HOUR)
        seed.act(hospital, action, chosen, text)
    events = story(hospital, scope)
    assert minutes(events) == [10, 70, 250]
    assert [text.split()[1] for text in texts(events, "alert")] == ["deep"]
    assert texts(events, "peak") == ["peak: the backlog was 4"]
    assert texts(events, "discard") == ["operator discarded 1 entry: a test order"]
    assert texts(events, "last-resolution") == ["last resolution: 3 resolved, 1 discarded, 0 left"]
    curve = re.search("[▁-█]{60}", hospital.ward("timeline", scope, "--format", "md").stdout)[0]
    assert re.fullmatch("[▃-▇]+█+▁+▃+", curve)

    assert minutes(story(hospital, scope, "--until", "30m")) == [10, 70, None]
    assert minutes(story(hospital, scope, "--until", "90m")) == [10, 70, 130]
    late = story(hospital, scope, "--since", "90m")
    assert [e["kind"] for e in late[:-3]] == ["peak", "hold", "discard", "last-resolution"]
    assert "no entry matches in that time" in hospital.ward("timeline", "--until", "2d").stderr
    backward = hospital.ward("timeline", "--since", "1h", "--until", "2h", status=2)
    assert "--since is not before --until" in backward.stderr

    seed.advance(hospital, 31 * 24 * HOUR)
    assert texts(story(hospital, scope), "time-to-detect")[0].startswith("unknown")


def test_a_large_incident_fits_a_page_and_text_stays_text(hospital):
    hospital.rules("[alert fresh]\nwhen = new-cause\n[mask cards]\npattern = card-\\d+\n")
    ids = []
    for n in range(40):
        cause = seed.cause(hospital, f"orders{n}/billing", f"<img src=x> card-4111 fails {n}")
        ids += seed.entries(hospital, cause, [HOUR - n] * 5)
    evaluate_alerts(hospital)
    note(hospital, ids[:1], "<script>alert(1)</script> a|b [x](y) \x1b[31m card-4111\n# title")
    for n, entry in enumerate(ids):
        note(hospital, [entry], f"looked at number {n} " + "at length " * 40)
        seed.act(hospital, "hold", [entry], "until the deploy")
    for n, entry in enumerate(ids[:10]):
        seed.act(hospital, "resolve", [entry], f"paid by hand, receipt {n}")

    events = story(hospital, "reason:network")
    assert sum(e["count"] for e in events if e["kind"] == "note") == 201
    assert sum(e["entries"] for e in events if e["kind"] == "resolution") == 10
    assert any("more resolutions of" in text for text in texts(events, "resolution"))
    assert "number 199" in texts(events, "note")[-1]
    assert texts(events, "hold") == ["operator held 200 entries, 200 times: until the deploy"]
    assert [text.split(",")[0] for text in texts(events, "alert")] == ["alert fresh fired 40 times"]

    text, markdown, page = (
        hospital.ward("timeline", "reason:network", "--format", name).stdout
        for name in ("text", "md", "html")
    )
    assert len(text.splitlines()) <= 66
    assert max(map(len, text.splitlines())) <= 80
    for output in (text, markdown, page, str(events)):
        assert "4111" not in without_microseconds(output)
    assert "\x1b" not in text + markdown + page
    assert r"\<script\>alert(1)\</script\> a\|b \[x\](y)" in markdown
    assert "\n# title" not in markdown
    parsed = Page(page)
    assert "<script>alert(1)</script>" in parsed.text
    assert "polygon" in parsed.tags
    assert not parsed.tags & {"script", "img", "link"}
    assert not parsed.attributes & {"src", "href"}


def test_a_key_opens_an_incidents_timeline(hospital):
    for route in ("orders/billing", "invoices/ledger"):
        seed.entries(hospital, seed.cause(hospital, route, f"{route} is down"), [600, 60])
    console = open_view(hospital, "2", "2 causes", size=(80, 24))
    for grouping in ("1 reason", "2 routes", "1 owner", "1 incident"):
        console.press("b")
        console.wait_for_text(grouping)
    console.press("t")
    console.wait_for_text("Timeline of incident:1", "4 entries of 2 causes", "first failure")


def test_failed_canaries_are_summed_up(hospital, kafka):
    batches.quick_rules(hospital, canary=2)
    kafka.dead_letters(6, NETWORK)
    hospital.drain()
    batch = batches.ask(hospital, "--retry-canary", "1h")
    mended = threading.Event()
    kafka.application(failure=lambda _: None if mended.is_set() else NETWORK)
    hospital.worker()
    for failed in (1, 2):
        batches.wait_until(hospital, batch, failed_canaries=failed, state="approved")
        wait_for(lambda: "sent" not in batches.states(hospital))
        if failed == 2:
            assert "tries again" in hospital.ward("handoff").stdout
            mended.set()
        seed.advance(hospital, HOUR)
    batches.wait_for_states(hospital, resolved=6)
    events = story(hospital, "cause:1")
    assert [(e["entries"], e["count"]) for e in events if "fail," in e["text"]] == [(None, 2)]
    assert [e["entries"] for e in events if "as canaries" in e["text"]] == [6]
    assert [e["entries"] for e in events if e["kind"] == "send"] == [4]
