"""Each figure of docs/reference/figures.md against a plain query over the entries and the audit."""

import math
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from support import seed

BANDS = [timedelta(minutes=m) for m in (5, 60, 240, 1440, 7 * 1440)]
CLOSED = ("resolved", "discarded")
RULES = "[approval]\nthreshold = 100000\n[route orders/*]\nresolve_within = 4h\n"


def minute(at):
    return at.replace(second=0, microsecond=0)


def replay(hospital, ids, succeeds):
    """The moves of a replay and its outcome, without a broker."""
    chosen = hospital.value(
        "SELECT ARRAY(SELECT id FROM entry WHERE id = ANY (%s) AND state = 'open')", [ids]
    )
    hospital.sql("SELECT move(%s, 'sent', 'send')", [chosen])
    if succeeds:
        hospital.sql("SELECT move(%s, 'resolved', 'resolve', evidence => 'consumed')", [chosen])
        return
    hospital.sql("UPDATE entry SET failures = failures + 1 WHERE id = ANY (%s)", [chosen])
    hospital.sql("SELECT move(%s, 'open', 'return')", [chosen])
    hospital.sql(
        """SELECT add_flows(array_agg((cause_id, clock(), 'returned', 1, 0)::flow_step))
           FROM entry WHERE id = ANY (%s)""",
        [chosen],
    )


def random_run(hospital, rng):
    causes = [
        seed.cause(hospital, "orders/billing", "Gateway is down", "outage"),
        seed.cause(hospital, "orders/billing", "Read timed out", "timeout"),
        seed.cause(hospital, "invoices/ledger", "Tax id is not valid", "invalid"),
    ]
    ids = []
    for step in range(120):
        action = rng.choice(["hold", "discard", "resolve", "reopen", "assign", "replay", "replay"])
        if step % 4 == 0:
            ages = [10 ** rng.uniform(0, 6) for _ in range(rng.randint(10, 30))]
            ids += seed.entries(hospital, rng.choice(causes), ages)
        elif action == "replay":
            replay(hospital, rng.sample(ids, 8), rng.random() < 0.6)
        else:
            text = (
                rng.choice(["operator", "operator2", None]) if action == "assign" else "by chance"
            )
            seed.act(hospital, action, rng.sample(ids, 8), text)
        seed.advance(hospital, rng.uniform(0, 600 if step < 90 else 30))


def truth(hospital, route):
    scope = """entry e JOIN cause c ON c.id = e.cause_id
               JOIN route r ON r.id = c.route_id AND r.name = coalesce(%s, r.name)"""
    entries = hospital.sql(f"SELECT e.*, c.reason, r.name AS route FROM {scope}", [route])
    moves = hospital.sql(
        f"""SELECT a.at, a.action, m.was::text, x.became::text, e.failed_at
            FROM {scope}, audit a JOIN audit_entry x ON x.audit_id = a.id,
                 unnest(x.ids, x.was) m (id, was)
            WHERE m.id = e.id AND m.was IS NOT NULL""",
        [route],
    )
    flows = {
        "arrived": [{"at": e["failed_at"]} for e in entries],
        "resolved": [m for m in moves if m["became"] == "resolved"],
        "discarded": [m for m in moves if m["became"] == "discarded"],
        "reopened": [m for m in moves if m["was"] in CLOSED],
        "sent": [m for m in moves if m["became"] == "sent"],
        "succeeded": [m for m in moves if (m["was"], m["became"]) == ("sent", "resolved")],
        "returned": [m for m in moves if m["action"] == "return"],
    }
    return entries, flows


def check_backlog(stats, entries):
    now = datetime.fromisoformat(stats["at"])
    backlog = [e for e in entries if e["state"] not in CLOSED]
    assert stats["backlog"] == len(backlog) > 0
    assert +Counter(stats["by_state"]) == Counter(e["state"] for e in entries)
    assert +Counter(stats["by_reason"]) == Counter(e["reason"] for e in backlog)
    assert stats["unowned"] == sum(e["owner"] is None for e in backlog)
    assert stats["repeats"] == sum(e["failures"] > 1 for e in backlog)
    assert stats["awaiting_fix"] == sum(e["state"] == "held" for e in backlog)
    assert stats["causes"] == len({e["cause_id"] for e in backlog})
    deadline = minute(now - timedelta(hours=4))
    assert stats["overdue"] == sum(
        e["route"] == "orders/billing" and e["failed_at"] < deadline for e in backlog
    )

    ages = sorted((now - e["failed_at"]).total_seconds() for e in backlog)
    assert stats["oldest_age_seconds"] == int(ages[-1])
    for share in (50, 95):
        exact = int(ages[math.ceil(len(ages) * share / 100) - 1])
        assert exact <= stats[f"age_p{share}_seconds"] <= exact + 60
    bands = Counter(sum(now - minute(e["failed_at"]) >= end for end in BANDS) for e in backlog)
    assert stats["age_bands"] == [bands[n] for n in range(6)]


def check_flows(stats, flows):
    now, since = (datetime.fromisoformat(stats[name]) for name in ("at", "since"))
    within = {name: [m for m in moves if m["at"] >= since] for name, moves in flows.items()}
    assert {name: stats[name] for name in within} == {n: len(m) for n, m in within.items()}
    step = timedelta(seconds=stats["step_seconds"])
    lately = minute(now) - timedelta(minutes=15)
    for series, pace, kinds in [
        ("arrivals", "in_per_minute", ("arrived", "reopened")),
        ("closures", "out_per_minute", CLOSED),
    ]:
        steps = Counter((m["at"] - since) // step for kind in kinds for m in within[kind])
        assert stats[series] == [steps[n] for n in range(len(stats[series]))]
        recent = sum(m["at"] >= lately for kind in kinds for m in flows[kind])
        assert stats[pace] == pytest.approx(recent * 60 / (now - lately).total_seconds())

    outcomes = len(within["succeeded"]) + len(within["returned"])
    assert stats["replay_success"] == pytest.approx(100 * len(within["succeeded"]) / outcomes)
    waits = [(m["at"] - m["failed_at"]).total_seconds() for m in within["resolved"]]
    assert stats["time_to_resolution_seconds"] == pytest.approx(sum(waits) / len(waits), abs=1)
    assert stats["growing"] == (stats["in_per_minute"] > stats["out_per_minute"])


@pytest.mark.parametrize("number", [1, 2])
def test_figures_after_a_random_run(hospital, number):
    hospital.rules(RULES)
    random_run(hospital, random.Random(number))
    for route, window in [(None, "6h"), (None, "7d"), ("orders/billing", "24h")]:
        narrowed = ["--route", route] if route else []
        (stats,) = hospital.json("stats", "--window", window, *narrowed, login="viewer")
        entries, flows = truth(hospital, route)
        check_backlog(stats, entries)
        check_flows(stats, flows)

    backlog = [e for e in truth(hospital, None)[0] if e["state"] not in CLOSED]
    for by, column in [("cause", "cause_id"), ("reason",) * 2, ("route",) * 2, ("owner",) * 2]:
        rows = hospital.json("causes", "--by", by)
        assert {row.get("id") or row["name"]: row["backlog"] for row in rows} == Counter(
            e[column] or "none" for e in backlog
        )


def test_time_to_clear_and_an_empty_hospital(hospital):
    (empty,) = hospital.json("stats")
    assert (empty["backlog"], empty["oldest_age_seconds"], empty["replay_success"]) == (
        0,
        None,
        None,
    )
    ids = seed.entries(hospital, seed.cause(hospital, "orders/billing", "Down"), [7200] * 40)
    assert "not clearing" in hospital.ward("stats").stdout
    seed.act(hospital, "resolve", ids[:10], "paid by hand")
    (stats,) = hospital.json("stats")
    assert stats["out_per_minute"] > 0
    assert stats["clears_in_seconds"] is None
    assert "orders/billing" in hospital.ward("stats", "--route", "order/billing", status=1).stderr


def test_new_spiking_and_overdue_causes(hospital):
    hospital.rules(RULES)
    for route, title, ages in [
        ("stock/search", "new", [60] * 20),
        ("stock/search", "spiking", [7200] + [60] * 10),
        ("stock/search", "steady", range(0, 36000, 60)),
        ("orders/billing", "late", [5 * 3600]),
    ]:
        seed.entries(hospital, seed.cause(hospital, route, title), list(ages))
    causes = {cause["title"]: cause for cause in hospital.json("causes")}
    assert {title: cause["flags"] for title, cause in causes.items()} == {
        "new": "NEW",
        "spiking": "SPIKE",
        "steady": None,
        "late": "overdue",
    }
    assert sum(causes["steady"]["trend"]) == 600
    assert causes["late"]["oldest_age_seconds"] == pytest.approx(5 * 3600, abs=60)
