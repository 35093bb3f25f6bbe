"""A cause's life: shown, muted, fixed, linked, merged, split, and part of an incident."""

import pytest

from support import records

TIMEOUT = ("java.net.SocketTimeoutException", "Read timed out")
REFUSED = ("java.net.ConnectException", "Connection refused")
NO_EMAIL = ("KeyError", "'email'")
TENANTS = ["amber", "amber", "amber", "birch", "birch", "cedar", "dunes", "elmer", "fjord"]


def fail(hospital, error, count=1, route="crm", ago="0"):
    """Reports failures, which the next drain admits."""
    hospital.sql(
        """SELECT ward.admit(%s, key => 'k' || n, payload => '{}', exception => %s, message => %s,
                             failed_at => ward.clock() - %s::interval,
                             work => gen_random_uuid()::text)
           FROM generate_series(1, %s) n""",
        [route, *error, ago, count],
    )


def tenant(name):
    return ("TenantError", f"no schema for tenant '{name}' on shard 7")


def causes(hospital, *terms):
    return hospital.json("causes", *terms, login="viewer")


def backlogs(hospital, *terms):
    return {c["id"]: c["backlog"] for c in causes(hospital, *terms)}


def cause(hospital, *args, **options):
    return hospital.ward("cause", *args, "--yes", **{"login": "operator", **options})


def shown(hospital, number):
    (page,) = hospital.json("cause", "show", number, login="viewer")
    return page


def firing(hospital):
    hospital.drain()
    return {row["name"] for row in hospital.sql("SELECT name FROM ward.alerts WHERE firing")}


def actions(hospital):
    query = "SELECT action FROM ward.audit WHERE detail ? 'causes' ORDER BY id"
    return [row["action"] for row in hospital.sql(query)]


def move_clock(hospital, offset):
    hospital.sql("UPDATE ward.hospital SET clock_offset = %s::interval", [offset])


@pytest.fixture
def two(hospital):
    """Cause 1 has 12 timeouts, and cause 2 has 3 refused connections."""
    fail(hospital, TIMEOUT, 12, ago="10 minutes")
    hospital.drain()
    fail(hospital, REFUSED, 3)
    hospital.drain()
    return hospital


def test_a_muted_cause_leaves_alerts_and_the_top_until_its_time(two):
    two.rules(
        "[alert big]\nwhen = backlog\nabove = 5\n[alert old]\nwhen = oldest\nafter = 5m\n"
        "[alert busy]\nwhen = arrivals\nabove = 5\nwindow = 5h\n"
    )
    assert firing(two) == {"big", "old", "busy"}
    cause(two, "mute", 1, "--until", "2h", "--why", "known")
    assert firing(two) == set()
    assert [(c["id"], c["muted"]) for c in causes(two)] == [(2, False), (1, True)]
    assert backlogs(two, "--limit", 1) == {2: 3}
    assert backlogs(two, "is:muted") == {1: 12}
    assert len(two.json("list", "not:is:muted")) == 3
    assert two.json("stats")[0]["backlog"] == 15

    move_clock(two, "121 minutes")
    assert firing(two) == {"big", "old", "busy"}
    assert [(c["id"], c["muted"]) for c in causes(two)] == [(1, False), (2, False)]
    assert "not muted" in cause(two, "unmute", 1, status=1).stderr
    cause(two, "mute", 1, 2, "--until", "1h", "--why", "again")
    cause(two, "unmute", 1)
    assert backlogs(two, "is:muted") == {2: 3}
    assert actions(two) == ["mute", "mute", "unmute"]


def test_only_a_failure_dated_after_the_fix_is_a_regression(two):
    two.rules("[alert back]\nwhen = regression\n")
    cause(two, "fixed", 1, "--why", "release 41")
    fail(two, TIMEOUT, ago="1 minute")
    assert firing(two) == set() and backlogs(two, "is:regressed") == {}

    fail(two, TIMEOUT, 2)
    two.drain()
    assert firing(two) == {"back"}
    assert [(c["id"], c["regressed"]) for c in causes(two, "is:regressed")] == [(1, True)]
    cause(two, "fixed", 1, "--why", "release 42")
    assert firing(two) == set() and not shown(two, 1)["regressed"]
    assert actions(two) == ["fixed", "regress", "fixed"]


def test_show_tells_what_varies_and_what_was_done(hospital):
    hospital.rules("[mask secret]\npattern = birch\n")
    for name in TENANTS:
        fail(hospital, tenant(name))
    hospital.drain()
    (number,) = backlogs(hospital)
    url = "https://tickets.example/OPS-7"
    cause(hospital, "link", number, url)
    hospital.ward("note", f"cause:{number}", "--text", "ask the \x1b[2Jtenancy team", "--yes")
    hospital.ward("discard", "text:fjord", "--why", "a test tenant", "--yes")

    page = shown(hospital, number)
    values = [(v["value"].strip("'"), v["entries"]) for v in page["values"] if v["part"] == 1]
    assert values[0] == ("amber", 3) and sum(n for _, n in values) == 9
    assert (page["links"], page["muted"], page["regressed"]) == ([url], False, False)
    assert [r["route"] for r in page["routes"]] == ["crm"] and len(page["samples"]) == 5
    assert [(t["action"], t["entries"]) for t in page["treatments"]] == [("discard", 1)]
    text = hospital.ward("cause", "show", number).stdout
    assert all(part in text for part in (url, "tenancy team", "a test tenant", "amber"))
    assert "birch" not in text + str(page) and "\x1b" not in text

    cause(hospital, "link", number, url, "--remove")
    assert causes(hospital)[0]["links"] == []


def test_show_gives_the_result_of_the_last_replay(hospital, kafka):
    kafka.dead_letters(3, records.NETWORK)
    hospital.drain()
    hospital.ward("replay", "cause:1", "--why", "gateway is back", "--canary", 0, "--yes")
    hospital.drain()
    (done,) = shown(hospital, 1)["treatments"]
    assert (done["action"], done["why"], done["entries"]) == ("replay", "gateway is back", 3)
    assert "batch 1 is done: 3 sent" in hospital.ward("cause", "show", 1).stdout


def test_bad_input_is_refused_and_changes_nothing(two):
    fail(two, TIMEOUT, route="erp")
    two.drain()
    for args, words in [
        (("show", 99), "cause 99 does not exist"),
        (("mute", 1, 99, "--until", "1h", "--why", "x"), "cause 99 does not exist"),
        (("mute", 1, "--until", "2020-01-01", "--why", "x"), "--until"),
        (("fixed", "one", "--why", "x"), "not the id of a cause"),
        (("link", 1, "javascript:alert(1)"), "http or https"),
        (("merge", 1, 1), "one cause already"),
        (("merge", 1, 3), "different routes"),
        (("split", 1, "key:nobody"), "no entry of cause 1 matches"),
        (("split", 1, "state:open"), "every entry"),
    ]:
        result = cause(two, *args, status=None)
        assert result.status != 0 and words in result.stderr, args
    assert actions(two) == []


def test_merge_and_split_hold_for_later_failures(two):
    cause(two, "link", 2, "https://tickets.example/2")
    cause(two, "merge", 1, 2)
    fail(two, REFUSED)
    two.drain()
    assert backlogs(two) == {1: 16}
    assert (shown(two, 2)["id"], shown(two, 2)["links"]) == (1, ["https://tickets.example/2"])

    (split,) = two.json("cause", "split", 1, "text:refused", "--yes")
    assert (split["entries"], split["lasting"]) == (4, 4)
    fail(two, REFUSED)
    fail(two, TIMEOUT)
    two.drain()
    after = {c["id"]: (c["backlog"], sum(c["trend"]), c["exception"]) for c in causes(two)}
    assert after == {1: (13, 13, TIMEOUT[0]), split["id"]: (5, 5, REFUSED[0])}
    assert actions(two) == ["link", "merge", "split"]


def test_a_split_that_cannot_hold_says_so(two):
    result = cause(two, "split", 1, "key:k1")
    assert "still go to cause 1" in result.stdout + result.stderr
    fail(two, TIMEOUT)
    two.drain()
    assert backlogs(two) == {1: 12, 2: 3, 3: 1}


def test_a_frozen_batch_keeps_its_entries(hospital, kafka):

    kafka.dead_letters(12, records.NETWORK)
    hospital.drain()
    kafka.dead_letters(2, records.TIMEOUT)
    hospital.drain()
    hospital.ward("replay", "cause:1", "--why", "mended", "--yes", login="operator")
    query = """SELECT e.id, e.state::text, e.version FROM ward.entries e
               JOIN ward.batch_entries b ON b.entry_id = e.id ORDER BY 1"""
    frozen = hospital.sql(query)
    cause(hospital, "merge", 1, 2)
    cause(hospital, "split", 1, "id:1,2,13")
    assert len(frozen) == 12 and hospital.sql(query) == frozen
    assert len(hospital.json("list", "state:open")) == 2


def test_a_merge_gives_a_policy_nothing_without_approval(hospital):
    hospital.rules("[policy net]\nreason = network\nkind = continuous\ndelay = 1h\n")
    fail(hospital, REFUSED)
    hospital.drain()
    fail(hospital, NO_EMAIL, 11)
    hospital.drain()
    assert "needs approval" in cause(hospital, "merge", 1, 2).stderr
    (batch,) = hospital.json("batch", "list")
    assert (batch["kind"], batch["state"], batch["entries"]) == ("retry", "pending", 11)


def test_evidence_spreads_no_mute(hospital):
    fail(hospital, tenant("amber"), 5)
    hospital.drain()
    cause(hospital, "mute", 1, "--until", "1h", "--why", "only amber")
    fail(hospital, tenant("birch"))
    hospital.drain()
    for name in TENANTS[5:]:
        fail(hospital, tenant(name))
    hospital.drain()
    assert [(c["backlog"], c["muted"]) for c in causes(hospital)] == [(10, False)]


@pytest.fixture
def outage(hospital):
    """Three routes fail together, and one of them had that cause before. Another bug is older."""
    fail(hospital, REFUSED, route="crm", ago="3 days")
    fail(hospital, NO_EMAIL, 4, route="mail", ago="50 minutes")
    hospital.drain()
    fail(hospital, REFUSED, 2, route="crm", ago="10 minutes")
    fail(hospital, REFUSED, 3, route="erp", ago="9 minutes")
    fail(hospital, TIMEOUT, 4, route="tax", ago="9 minutes")
    hospital.drain()
    return hospital


def test_causes_that_began_together_are_one_incident(outage):
    incident, alone = causes(outage, "--by", "incident")
    assert (incident["backlog"], incident["routes"], alone["backlog"]) == (10, 3, 4)
    assert incident["term"] == f"incident:{min(incident['cause_ids'])}"
    assert {c["route"] for c in causes(outage) if c["incident"]} == {"crm", "erp", "tax"}
    assert backlogs(outage, f"not:incident:{max(incident['cause_ids'])}") == {
        alone["cause_ids"][0]: 4
    }
    outage.ward("hold", incident["term"], "--why", "one outage", "--yes")
    assert len(outage.json("list", "state:held")) == 10
    cause(outage, "mute", incident["term"], "--until", "1h", "--why", "one outage")
    assert sorted(backlogs(outage, "is:muted")) == incident["cause_ids"]


def test_the_console_acts_on_an_incident(outage):
    screen = outage.console(size=(80, 24))
    screen.wait_for_text("Top causes")
    screen.type("2")
    screen.wait_for_text("14 entries in 4 causes")
    screen.type("bbbb")
    screen.wait_for_text("14 entries, 1 incident", "LARGEST CAUSE")
    screen.type("\r")
    screen.wait_for_text("10 entries in 3 causes", "ROUTE", "erp", "tax")
    screen.press("escape")
    screen.wait_for_text("14 entries, 1 incident")
    screen.type("H")
    screen.wait_for_text("why:")
    screen.type("one outage\r")
    screen.wait_for_text("Hold 10 entries?")


def test_the_console_has_a_key_for_each_step(two):
    screen = two.console(size=(80, 24))
    screen.wait_for_text("Top causes")
    screen.type("2")
    screen.wait_for_text("Cause 1 ")
    screen.type("v")
    screen.wait_for_text("What was done", "Sample entries")
    screen.type("qL")
    screen.wait_for_text("cause link 1")
    screen.type("https://tickets.example/7\r")
    screen.wait_for_text("link https://tickets.example/7")
    screen.type("F")
    screen.wait_for_text("why:")
    screen.type("release 41\r")
    screen.wait_for_text("crm · fixed")
    screen.type("M")
    screen.wait_for_text("until:")
    screen.type("2h\r")
    screen.wait_for_text("why:")
    screen.type("known\r")
    screen.wait_for_text("· muted until")
    assert screen.find("refused")[1] < screen.find("timed out")[1]
    screen.type("U")
    screen.wait_for_no_text("· muted until")
    screen.type("*J")
    screen.wait_for_text("Merge cause 2 into cause 1")
    screen.type("y")
    screen.wait_for_text("15 entries in 1 cause")
    screen.type("X")
    screen.wait_for_text("cause split 1", "Add the FILTER")
    screen.type("text:refused\r")
    screen.wait_for_text("Split 3 entries off cause 1")
    screen.type("y")
    screen.wait_for_text("15 entries in 2 causes")


URL = "https://tickets.example/7"


def effects(page):
    return "; ".join(event["effect"] or "" for event in page["history"])


def history(page):
    return [event["action"] for event in reversed(page["history"])]


@pytest.mark.parametrize("known", [["cedar"], ["cedar", "amber"]])
def test_a_join_invents_no_regression(hospital, known):
    hospital.rules("[alert back]\nwhen = regression\n")
    for number, (name, owner) in enumerate(zip(known, ["operator", "approver"], strict=False), 1):
        fail(hospital, tenant(name), number)
        hospital.drain()
        hospital.ward("assign", f"cause:{number}", "--owner", owner, "--yes")
    cause(hospital, "fixed", 1, "--why", "cedar has a schema")
    for name in ("birch", "dunes", "elmer", "fjord"):
        fail(hospital, tenant(name))
    hospital.drain()
    page = shown(hospital, 1)
    assert (len(causes(hospital)), page["fixed_at"], firing(hospital)) == (1, None, set())
    assert "the fix of cause 1 does not hold" in effects(page)
    assert ("approver became owner in place of operator" in effects(page)) == (len(known) == 2)


def test_a_wrong_merge_is_reversed(two):
    cause(two, "link", 1, URL)
    cause(two, "fixed", 1, "--why", "release 41")
    two.ward("note", "cause:1", "--text", "about timeouts", "--yes")
    fail(two, TIMEOUT)
    two.drain()
    kept = ("id", "reason", "links", "fixed_at", "regressed", "note", "title")
    before = [[c[name] for name in kept] for c in causes(two)]
    cause(two, "merge", 2, 1)
    assert shown(two, 2)["regressed"]
    fail(two, TIMEOUT)
    two.drain()
    assert two.json("cause", "split", 2, "text:timed", "--yes")[0]["id"] == 1
    fail(two, TIMEOUT)
    two.drain()
    assert [[c[name] for name in kept] for c in causes(two)] == before
    assert backlogs(two, "cause:1") == {1: 15}
    assert history(shown(two, 1)) == ["link", "fixed", "regress", "merge", "split"]
    assert history(shown(two, 2)) == ["merge", "split"]

    result = cause(two, "split", 1, "key:k2")
    assert "stay with cause 1" in result.stdout + result.stderr
    assert set(history(shown(two, 3))) == {"split"}

    cause(two, "fixed", 1, 2, "--why", "release 42")
    cause(two, "merge", 2, 1)
    assert causes(two)[0]["flags"].startswith("fixed")


def test_a_reversed_merge_gives_a_policy_nothing_without_approval(hospital):
    fail(hospital, NO_EMAIL)
    hospital.drain()
    fail(hospital, REFUSED, 11)
    hospital.drain()
    cause(hospital, "merge", 1, 2)
    hospital.rules("[policy net]\nreason = network\nkind = continuous\ndelay = 1h\n")
    assert "needs approval" in cause(hospital, "split", 1, "text:refused").stderr
    (batch,) = hospital.json("batch", "list")
    assert (batch["kind"], batch["state"], batch["entries"]) == ("retry", "pending", 11)


def test_regroup_leaves_what_a_person_placed(two):
    cause(two, "split", 1, "key:k1")
    cause(two, "merge", 1, 2)
    two.sql("UPDATE ward.failure SET fingerprint = NULL")
    two.sql("DELETE FROM ward.cause_pattern")
    assert two.json("regroup", "--all", "--yes")[0]["moved"] == 0
    assert backlogs(two) == {1: 14, 3: 1}


def test_an_incident_keeps_its_name_and_takes_links(hospital):
    fail(hospital, REFUSED, route="crm", ago="3 days")
    for route in ("erp", "tax", "crm"):
        hospital.drain()
        fail(hospital, REFUSED, route=route)
    hospital.drain()
    assert {c["incident"] for c in causes(hospital)} == {2}
    fail(hospital, TIMEOUT, route="erp")
    hospital.drain()
    cause(hospital, "merge", 4, 2)
    assert {c["incident"] for c in causes(hospital)} == {2}

    cause(hospital, "link", 3, URL)
    cause(hospital, "link", "incident:2", URL, "--remove")
    cause(hospital, "link", "incident:1", URL)
    pages = hospital.json("cause", "show", "incident:2")
    assert [(p["id"], p["links"]) for p in pages] == [(1, [URL]), (3, [URL]), (4, [URL])]
    assert hospital.ward("cause", "show", "incident:3").stdout.count(URL) == 3


def test_show_advises_and_lists_only_what_varies(hospital):
    for number in (17, 18):
        fail(hospital, ("ValueError", f"order {number} failed 10 checks at step {number + 5}"))
    hospital.drain()
    page = shown(hospital, 1)
    assert {v["value"] for v in page["values"]} == {"17", "18", "22", "23"}
    text = hospital.ward("cause", "show", 1).stdout
    assert page["advice"] in text and 'after "order"' in text and "<>" not in text
