"""A large hospital with teams and fields, beside a small one that has neither."""

import re
import statistics
from datetime import timedelta

from bench import baselines, letters, memory, retention, screens, sizing
from bench.main_path import SMALL, Bench
from bench.report import progress, say, seconds_of, step
from support.hospital import Hospital
from support.paths import ROOT

# The console's login, who has two of the four routes. Those who change entries are in both teams.
MEMBER = "operator2"
RULES = f"""
[team payments]
routes = */billing, */ledger
members = {MEMBER}, operator, approver, viewer

[team shop]
routes = *
members = operator, approver, viewer

[route all]
match = *
fields = id, amount
amount = amount
amount_per = currency
"""
MOST_AT_ONCE = 2_000_000


def _fill(bench: Bench) -> None:
    """By a worker's intake, which reads the fields."""
    bench.hospital.rules(RULES)
    ends = 2 * bench.share
    bench.admit(bench.small)
    empty = bench.admit(ends)
    copies = [bench.baselines()[0]]
    while left := bench.total - bench.admitted - ends:
        rate = bench.admit(min(left, MOST_AT_ONCE))
        progress(f"{bench.admitted:,} admitted, at {rate:,.0f}/s")
    copies.append(bench.baselines()[0])
    full = bench.admit(ends)
    rate, copy = bench.total / bench.intake_seconds, statistics.mean(copies)
    bench.say("intake", f"{rate:,.0f}/s", f"COPY {copy:,.0f}/s", rate / copy)
    baseline = f"when empty {empty:,.0f}/s"
    bench.say("intake when full", f"{full:,.0f}/s", baseline, full / empty, "0.7x or more")
    bench.say("WAL per entry: intake", f"{bench.intake_wal / bench.total:,.0f} B")
    assert bench.hospital.value("SELECT sum(entries) FROM ward.stake WHERE summed") == bench.total


def _overview(hospital: Hospital):
    """The Overview's query as a console sends it: planned each time, and in the login's scope."""
    queries = (ROOT / "tui/store/figures/overview.queries.sql").read_text()
    query = re.search(r"-- name: overview\n(.*?)-- name:", queries, re.S)[1]
    own = "SELECT array_agg(id) FROM ward.routes WHERE team = ANY (ward.my_teams())"
    routes = hospital.value(own, login=MEMBER)
    member = hospital.connect(MEMBER)
    member.execute("SET jit = off; SET random_page_cost = 1.1")
    member.execute("SET plan_cache_mode = force_custom_plan")
    types = "text, interval, bigint, ward.grain, bigint[], bigint[]"
    member.execute(f"PREPARE overview ({types}) AS {query}")
    name, ids = ("'team:me'", f"ARRAY{routes}") if routes else ("NULL", "NULL")
    step, bands = timedelta(minutes=2), "{300,3600,14400,86400,604800}"
    call = f"EXECUTE overview({name}, '{step}', 180, 'minute', '{bands}', {ids})"
    return lambda: member.execute(call, prepare=False)


def _say_against_small(measure: str, large: float, small: float, size: int) -> None:
    baseline = f"at {size:,} without: {small * 1000:.1f} ms"
    say(measure, f"{large * 1000:.1f} ms", baseline, large / small, "1.5x or less")


def _overviews(large: Bench, small: Bench, when: str) -> float:
    calls = _overview(large.hospital), _overview(small.hospital)
    turns = [[seconds_of(call) for call in calls] for _ in range(15)]
    kept, against = map(statistics.median, zip(*turns, strict=True))
    _say_against_small(f"Overview's figures{when}", kept, against, small.admitted)
    return kept


def _screens(large: Bench, small: Bench) -> None:
    """The two take turns, since a machine's speed drifts."""
    consoles = [screens.Console(bench.hospital, MEMBER) for bench in (large, small)]
    for _ in range(screens.ROUNDS if small.admitted == SMALL else 1):
        for console in consoles:
            console.round()
    at_large, at_small = (console.medians() for console in consoles)
    for name, seconds in at_large.items():
        _say_against_small(f"console: {name}", seconds, at_small[name], small.admitted)
    say("console's peak memory", f"{consoles[0].megabytes:.0f} MB", reach="50 MB")


def measure(hospital: Hospital, small_hospital: Hospital, total: int) -> None:
    large = Bench(hospital, total, f", at {total:,} with teams and fields")
    small = Bench(small_hospital, total)
    superuser = large.superuser
    with step("filling"):
        small.admit(small.small)
        _fill(large)
    with step("disk"):
        sizing.say_tables(superuser, ["failure", "entry", "flow"], large.admitted, "entry")
        disk = hospital.value("SELECT pg_database_size(current_database())") / large.admitted
        raw = statistics.mean(map(letters.size, large.letters(total // 2, 1000)))
        large.say(
            "disk per entry", f"{disk:,.0f} B", f"raw {raw:,.0f} B", disk / raw, "0.4x or less"
        )
        sizing.vacuum(superuser, "after intake")
        for bench in (large, small):
            bench.superuser.execute("VACUUM ANALYZE")
        superuser.execute("CHECKPOINT")
    with step("Overview"):
        kept = _overviews(large, small, "")
        direct = seconds_of(lambda: superuser.execute(baselines.AGGREGATES))
        baseline = f"aggregates {direct * 1000:,.0f} ms"
        say("Overview's figures", f"{kept * 1000:.1f} ms", baseline, direct / kept, "40x faster")
    with step("console"):
        _screens(large, small)
    large.changes()
    with step("Overview after the replay"):
        _overviews(large, small, ", after the replay")
        sizing.say_tables(superuser, ["attempt"], large.share, "replay")
    retention.measure(large, RULES)
    with step("audit"):
        named = superuser.execute("SELECT sum(cardinality(ids)) FROM ward.audit_entry").fetchone()[
            0
        ]
        kept = sizing.table_bytes(superuser, "audit", "audit_entry", "audit_link", "audit_route")
        say("disk per change of an entry: audit, kept for good", f"{kept / named:,.0f} B")
    with step("memory"):
        memory.measure(hospital, total, say)
