"""Teams as people meet them: who may change and read what, thresholds, and each team's approval."""

import psycopg
import pytest

from support import seed, teams
from support.batches import ask, checks, quick_rules, states, status, steer
from support.records import INVALID


@pytest.fixture
def three(hospital, kafka):
    """Entries 1 to 3 are of payments, 4 to 6 of the shop, and 7 to 9 of no team."""
    for topic in ("payments", "orders", "mail"):
        kafka.dead_letters(3, INVALID, topic)
        hospital.drain()
    return hospital


def ids(hospital, *terms, login):
    return sorted(row["id"] for row in hospital.json("list", *terms, login=login))


def refusal(hospital, *args, login):
    result = hospital.ward(*args, login=login, status=None)
    assert result.status != 0, result.stderr
    return result.stderr


def test_members_change_and_read_and_others_see_counts(three):
    three.add_login("shop_bo", "operator")
    early = three.connect("shop_bo")
    read = "SELECT count(value) FROM ward.payloads"
    assert early.execute(read, prepare=True).fetchone() == (9,)
    role = teams.declare(three)
    assert early.execute(read, prepare=True).fetchone() == (6,)

    assert ids(three, "team:me", login="pay_ana") == [1, 2, 3]
    assert ids(three, "team:Shop,none", login="pay_ana") == [4, 5, 6, 7, 8, 9]
    listed = {team["name"]: team for team in three.json("team", "list", login="pay_ana")}
    assert listed["payments"]["members"] == ["both_cy", "pay_ana", "pay_lead"]
    assert [(t["mine"], t["backlog"]) for t in listed.values()] == [(True, 3), (False, 3)]
    assert listed["shop"]["approvers"] == ["shop_lead"]

    (cause,) = three.json("causes", "team:payments", login="shop_bo")
    assert (cause["backlog"], cause["title"]) == (3, "(only for team payments)")
    assert "team payments owns entry 1" in three.ward("show", 1, login="shop_bo").stdout
    assert ids(three, "key:ORD-1,ORD-4", login="both_cy") == [1, 4]
    three.sql("UPDATE ward.failure SET trace_id = lpad(entry_id::text, 32, '0')")
    assert ids(three, f"trace:{1:032x}", login="both_cy") == [1]
    for search in ("key:ORD-1", f"trace:{1:032x}", "text:ORD-1", "payload:ORD-1"):
        found = three.ward("--json", "list", search, login="shop_bo")
        assert found.json == []
        assert "not searched, as you are not in their team: 3 entries of team pay" in found.stderr

    said = refusal(three, "hold", "team:payments", "--why", "x", "--yes", login="shop_bo")
    assert "team payments owns" in said
    assert "ask the team (both_cy, pay_ana, pay_lead)" in said
    held = three.ward("hold", "--all", "--why", "x", "--yes", login="shop_bo").stderr
    assert "left out, as you are not in their team: 3 entries of team payments" in held
    assert states(three) == {"open": 3, "held": 6}
    said = refusal(three, "assign", 1, "--owner", "shop_bo", "--yes", login="pay_ana")
    assert "shop_bo is not in team payments" in said

    three.sql("UPDATE ward.hospital SET code_hash = 'of another build'")
    three.ward("init", "--yes")
    assert early.execute(read, prepare=True).fetchone() == (6,)

    three.ward("discard", 1, "--why", "x", "--yes", login="pay_ana")
    three.sql(f'REVOKE "{role}" FROM pay_ana', login="postgres")
    assert "team payments owns" in refusal(three, "undo", "--yes", login="pay_ana")
    assert "team payments owns" in refusal(three, "show", 2, "--raw", "value", login="pay_ana")

    quick_rules(three)
    assert early.execute(read, prepare=True).fetchone() == (9,)


def test_each_team_has_its_threshold_and_its_word(three, kafka):
    teams.declare(three, "threshold = 1", threshold=4)
    assert ask(three, "id:1,4,7", login="both_cy")["approval_for"] is None
    assert (
        "more than 1 entry of team payments within"
        in ask(three, 2, login="both_cy")["approval_for"]
    )
    three.ward("batch", "cancel", 2, "--yes", login="pay_ana")
    assert three.json("discard", 2, "--why", "x", "--yes", login="pay_ana")[0]["batch"] is None
    three.ward("reopen", 2, "--why", "x", "--yes", login="pay_ana")
    closing = three.json("discard", 2, "--why", "x", "--yes", login="pay_ana")[0]
    assert "no approver of team payments" in refusal(
        three, "batch", "reject", closing["batch"], "--why", "x", "--yes", login="shop_lead"
    )
    assert "team payments owns batch" in refusal(
        three, "batch", "cancel", closing["batch"], "--yes", login="shop_bo"
    )
    three.ward("batch", "cancel", closing["batch"], "--yes", login="pay_ana")

    plan = three.ward("replay", "id:2,3,5", "--dry-run", "--why", "x", login="both_cy").stdout
    assert "by team payments (pay_lead) and team shop (shop_lead)" in plan
    batch = ask(three, "id:2,3,5", login="both_cy")
    three.drain()
    assert "no approver of teams payments, shop" in steer(three, "approve", batch, status=None)
    said = steer(three, "approve", batch, login="shop_lead")
    waits = "approval by team payments (pay_lead); team shop has agreed (shop_lead)"
    assert waits in said
    assert (status(three, batch)["state"], status(three, batch)["waiting_for"]) == (
        "pending",
        waits,
    )

    three.sql("SELECT ward.remove_user('shop_lead')")
    steer(three, "approve", batch, login="pay_lead")
    assert status(three, batch)["waiting_for"].startswith("approval by team shop (it has no appr")
    three.add_login("shop_lead", "approver")
    steer(three, "approve", batch, login="shop_lead")
    three.drain()
    assert len(kafka.replays("payments")) == 3
    assert checks(three, batch)["teams"]["sentence"] == (
        "approved by pay_lead for team payments, shop_lead for team shop"
    )


def test_another_teams_target_needs_a_member_and_its_approval(three, kafka):
    teams.declare(three)
    for target in (kafka.name("payments"), "default:" + kafka.name("payments-new")):
        said = refusal(three, "replay", 4, "--to", target, "--why", "x", "--yes", login="shop_bo")
        assert "team payments owns the target" in said
    batch = ask(three, "id:4", "--to", kafka.name("payments"), login="both_cy")
    three.drain()
    steer(three, "approve", batch, login="shop_lead")
    assert status(three, batch)["waiting_for"].startswith("approval by team payments")


def test_one_team_stops_a_shared_batch_and_another_cannot_send_it_on(three):
    teams.declare(three, threshold=0)
    batch = ask(three, "id:1,4", login="both_cy")
    three.drain()
    for lead in ("pay_lead", "shop_lead"):
        steer(three, "approve", batch, login=lead)
    three.ward("batch", "pause", batch["id"], login="pay_ana")
    said = steer(three, "resume", batch, login="shop_lead", status=None)
    assert "team payments owns entries of batch 1" in said
    steer(three, "resume", batch, login="pay_ana")
    assert status(three, batch)["state"] == "approved"


def test_a_waiting_batch_follows_the_rules_of_the_day(three):
    quick_rules(three, threshold=0)
    batch = ask(three, "id:1")
    three.drain()
    teams.declare(three, threshold=0)
    text = three.ward("rules", "show").stdout
    proposed = text.replace("*payments*", "*mail*").replace("members = shop_bo", "members = no_bo")
    proposed = proposed.replace("routes = *orders*", "routes = *orders*, *pay*, *il/*billing")
    said = three.ward("rules", "apply", three.file("new.ini", proposed), "--dry-run").stderr
    assert "[team shop] names no_bo, which is no PostgreSQL login or role" in said
    assert "goes from team payments to team shop" in said
    assert "matches teams payments, shop, and goes to the first" in said
    assert "batch 1 is pending, and will need the approval of team shop" in said
    assert "no approver of team payments" in steer(three, "approve", batch, status=None)
    steer(three, "approve", batch, login="pay_lead")
    assert status(three, batch)["state"] == "approved"


def test_a_policy_is_no_way_round_a_team(hospital):
    hospital.add_login("keeper", "admin")
    teams.declare(hospital, "threshold = 1", "[policy later]\nkind = schedule\ndelay = 1h\n")
    mine = seed.entries(hospital, seed.cause(hospital, "payments/a", "refused"), [1, 2, 3])
    seed.act(hospital, "hold", mine[1:], "x", login="pay_ana")
    assert seed.act(hospital, "reopen", [mine[1]], "x", login="pay_ana")["batch"] is None
    assert seed.act(hospital, "reopen", [mine[2]], "x", login="pay_ana")["batch"] == 1

    hospital.ward("automatic", "off", "--yes", login="shop_bo")
    assert "team payments owns" in refusal(hospital, "automatic", "on", "--yes", login="shop_bo")
    hospital.ward("automatic", "on", "--yes", login="keeper")
    asked = status(hospital, {"id": 2})
    assert asked["approval_for"] == "more than 0 entries of team payments"
    assert asked["waiting_for"] == "approval by team payments (pay_lead)"


def test_only_its_own_applications_report_for_a_team(three):
    marker = three.value("SELECT id FROM ward.whoami()") + ":1:1"
    reports = [
        "admit('payments-api')",
        f"admit('crm', marker => '{marker}')",
        f"confirm('{marker}')",
    ]
    three.add_login("pay_app", "reporter")
    three.add_login("shop_bo", "reporter")

    def accepted(login):
        taken = 0
        for report in reports:
            try:
                three.sql(f"SELECT ward.{report}", login=login)
                taken += 1
            except psycopg.errors.InsufficientPrivilege as error:
                assert "does not report for it" in str(error)  # noqa: PT017
        return taken

    teams.declare(three)
    assert [accepted(login) for login in ("reporter", "pay_app", "shop_bo")] == [3, 3, 0]
    teams.declare(three, "reporters = pay_app")
    assert [accepted(login) for login in ("reporter", "pay_app", "shop_bo")] == [0, 3, 0]


def test_the_console_opens_on_ones_own_teams(three):
    teams.declare(three)
    console = three.console(login="pay_ana", size=(80, 24))
    console.wait_for_text("team:me", "3 unresolved")
    console.type("3")
    console.wait_for_text("ORD-1", "3 entries")
    console = three.console(login="operator", size=(80, 24))
    console.wait_for_text("9 unresolved")
    console.type("3")
    console.wait_for_text("(only for team payments)", "ORD-7")
    assert "ORD-1" not in console.text


def test_a_worker_renews_the_causes_that_the_admin_may_not_read(three):
    three.add_login("keeper", "admin")
    teams.declare(three)
    rules = three.ward("rules", "show").stdout + "[reason r]\nmessage = billing\nreason = poison\n"
    three.rules(rules, login="keeper")
    reasons = "SELECT array_agg(reason::text ORDER BY id) FROM ward.causes"
    assert three.value(reasons) == ["invalid", "invalid", "poison"]
    three.drain()
    assert three.value(reasons) == ["poison"] * 3


def test_without_teams_no_plan_asks_for_one(hospital):
    seed.entries(hospital, seed.cause(hospital, "orders/billing", "refused"), [1, 2])
    views = "entry_rows cause_rows causes routes failures payloads audits batch_checks attempts"

    def asking():
        plans = {v: hospital.sql(f"EXPLAIN (VERBOSE) TABLE ward.{v}") for v in views.split()}
        return [view for view, plan in plans.items() if "_teams(" in str(plan)]

    assert asking() == []
    teams.declare(hospital)
    assert asking() == views.split()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[team a]\nmembers = x", "needs a value for 'routes'"),
        ("[team a]\nroutes = x", "needs members"),
        ("[team me]\nroutes = x\nmembers = x", "already has a meaning"),
        (
            "[team a]\nroutes = pay*\nmembers = x\n[team b]\nroutes = payments/*\nmembers = y",
            "rules.ini:5: routes: team a already owns 'payments/*'",
        ),
    ],
)
def test_a_bad_team_is_refused(hospital, text, problem):
    result = hospital.rules(text, status=None)
    assert result.status != 0
    assert problem in result.stderr
