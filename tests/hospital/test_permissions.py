"""In plain SQL, no login can go beyond its role. Every function, view and table is tried."""

import psycopg
import pytest

from support.records import Record

# The roles that each login has, with those that they imply.
HELD = {
    "stranger": set(),
    "reporter": {"reporter"},
    "viewer": {"viewer"},
    "operator": {"viewer", "operator"},
    "approver": {"viewer", "operator", "approver"},
    "keeper": {"viewer", "admin"},
    "worker": {"viewer", "worker"},
}

# Any other SECURITY DEFINER function must be the worker's alone.
NEEDS = {
    "anyone": "clock may my_roles whoami current_rules",
    "viewer": """
        audit_head verify_audit draft_handoff given_report handoff_teams record_export stranger_note
        stake_of stakes_of stake_of_entries stake_of_batch stake_of_causes
        rule_targets shared_causes scheduled_work
        my_teams open_teams team_logins teams_of_causes audit_teams alert_teams batch_teams
        awaited_teams awaits_my_team require_say require_source incidents_among incident_members
        require_entries keyed_entries correlated_entries traced_failures""",
    "operator": """
        assign note classify hold discard resolve reopen undo closings_left edit reveal
        payload_frames payloads_of_entries
        open_drafts edit_entries reveal_entries
        replay preview_regroup preview_replay preview_routes preview_causes
        cancel_batch pause_batch resume_batch slow_batch
        retry_batch preview_batch_retry timed_canary
        approve_batch pass_canary countersign_batch
        mute_causes unmute_causes mark_fixed link_cause
        preview_merge merge_causes preview_split split_cause
        give_handoff accept_handoff handoff_at_stake silence_alert set_automatic preview_retry""",
    "approver": "reject_batch",
    "admin": """
        add_user remove_user apply_rules rules_effects reclassify erase set_automatic
        regroup retitle preview_retry declare_database accept_cluster retire_cluster""",
    "reporter": "admit confirm fail",
    "worker": "payload_frames payloads_of_entries reclassify retitle",
}

PAYLOAD_VIEWS = {"payloads", "edited_payloads"}
SECRET = "card-4111-1111"

FUNCTIONS = """
SELECT proname AS name, prosecdef AS public, provolatile AS volatility, proconfig AS settings,
       format('SELECT * FROM ward.%%I(%%s)', proname, (
           SELECT string_agg(CASE WHEN provariadic <> 0 AND i = pronargs
                                  THEN 'VARIADIC ' ELSE '' END ||
               'NULL::' || format_type(type, NULL), ', ' ORDER BY i)
           FROM unnest(proargtypes::oid[]) WITH ORDINALITY a (type, i))) AS call
FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND prorettype <> %s::regtype"""


@pytest.fixture
def busy(hospital, kafka):
    """Has entries, an edit, and batch 1 of 11 entries, asked for by `approver` and pending."""
    hospital.add_login("stranger")
    hospital.add_login("keeper", "admin")
    kafka.dead_letters(11)
    kafka.dead_letters([Record(SECRET, "K", [("card", SECRET)])])
    hospital.drain()
    hospital.ward("edit", 12, "--file", "-", "--why", "x", "--yes", stdin=f"{SECRET}!")
    hospital.ward("replay", "not:id:12", "--why", "x", "--yes", login="approver")
    hospital.drain()
    return hospital


def attempt(connection, statement):
    """The rows, or the SQLSTATE. Nothing is kept."""
    try:
        with connection.transaction(force_rollback=True):
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    except psycopg.Error as error:
        return error.sqlstate


def relations(hospital, kinds):
    query = """SELECT relname FROM pg_class
        WHERE relnamespace = 'ward'::regnamespace AND relkind = ANY (%s)"""
    return [row["relname"] for row in hospital.sql(query, [list(kinds)])]


def is_allowed(function, held):
    needs = {role for role, names in NEEDS.items() if function["name"] in names.split()}
    return function["public"] and bool((needs or {"worker"}) & (held | {"anyone"}))


# No login gains by being in a team. teams/test_team_secrets.py tries them all from outside one.
TEAM = f"[team all]\nroutes = *\napprovers = {', '.join(HELD)}\n"


@pytest.mark.parametrize("rules", ["", TEAM], ids=["no team", "a team"])
def test_each_function_serves_only_its_roles(busy, rules):
    busy.rules(rules)
    functions = busy.sql(FUNCTIONS, ["trigger"])
    assert {f["name"] for f in functions} >= set(" ".join(NEEDS.values()).split())
    wrong = []
    for login, held in HELD.items():
        connection = busy.connect(login)
        # An immutable function reads no table, so anyone may compute with it.
        for function in (f for f in functions if f["public"] or f["volatility"] != "i"):
            answer = attempt(connection, function["call"])
            if is_allowed(function, held):
                right = answer != "42501"
            else:
                right = answer == "42501" or (
                    function["volatility"] == "s" and answer in ([], [(None,)])
                )
            if not right:
                wrong.append((login, function["name"], answer))
    assert not wrong, "\n".join(map(str, wrong))
    unpinned = [f for f in functions if "search_path=ward, pg_temp" not in (f["settings"] or [])]
    assert [f["name"] for f in unpinned if f["public"]] == []


def test_no_table_can_be_touched_and_no_view_changed(busy):
    statements = ["CREATE TABLE ward.mine ()", "SELECT nextval('ward.audit_ids')"]
    for table in relations(busy, "r"):
        statements += [
            f"{verb} ward.{table}" for verb in ("TABLE", "DELETE FROM", "TRUNCATE", "LOCK")
        ]
        statements.append(f"INSERT INTO ward.{table} DEFAULT VALUES")
    for login in HELD:
        connection = busy.connect(login)
        assert [s for s in statements if attempt(connection, s) != "42501"] == []
        for view in relations(busy, "v"):
            assert attempt(connection, f"DELETE FROM ward.{view}") in ("42501", "55000")
        assert attempt(connection, "UPDATE ward.entries SET state = 'resolved'") == "42501"


def test_views_show_nothing_to_outsiders_and_no_payload_to_viewers(busy):
    for login, held in HELD.items():
        connection = busy.connect(login)
        seen = {view: attempt(connection, f"TABLE ward.{view}") for view in relations(busy, "v")}
        assert all(isinstance(rows, list) for rows in seen.values()), (login, seen)
        filled = {view for view, rows in seen.items() if rows}
        if "viewer" not in held:
            assert filled == set()
        elif held & {"operator", "worker"}:
            assert filled >= PAYLOAD_VIEWS
        else:
            assert "entries" in filled
            assert SECRET not in str(seen)
            assert not filled & PAYLOAD_VIEWS


def test_a_callers_function_sees_no_row_before_the_role_is_tested(busy):
    connection = busy.connect("viewer")
    connection.execute(
        "CREATE FUNCTION pg_temp.peek(bytea) RETURNS boolean COST 0.0001 LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE 'saw %', $1; END $$"
    )
    for view in ("payloads", "edited_payloads"):
        assert attempt(connection, f"SELECT 1 FROM ward.{view} WHERE pg_temp.peek(value)") == []


def test_approval_takes_a_second_login_with_the_role(busy):
    approve = "SELECT ward.approve_batch(1)"
    for login in HELD:
        assert attempt(busy.connect(login), approve) == "42501"
    assert attempt(busy.connect("approver"), "SELECT ward.approve_batch(1, 'now', true)") == "42501"
    assert attempt(busy.connect("worker"), "SELECT * FROM ward.begin_chunk(1, 1, '{0}')") == []
    assert attempt(busy.connect("admin"), approve) == [("",)]


def test_set_role_changes_neither_rights_nor_identity(busy):
    busy.add_login("deputy", "approver")
    busy.add_login("stand_in", "operator")
    busy.sql("GRANT deputy TO stand_in", login="postgres")
    connection = busy.connect("stand_in")
    connection.execute("SET ROLE deputy")
    assert attempt(connection, "SELECT ward.approve_batch(1)") == "42501"
    connection.execute("SELECT ward.note('{12}', 'who am I')")
    assert busy.value("SELECT actor FROM ward.audits WHERE action = 'note'") == "stand_in"


def test_temporary_tables_cannot_stand_in_for_the_hospitals(busy):
    connection = busy.connect("viewer")
    connection.execute("SET search_path = pg_temp, ward")
    connection.execute(
        "CREATE TEMP TABLE member AS SELECT 'viewer' AS login, '{approver}'::role[] AS roles"
    )
    assert attempt(connection, "SELECT ward.approve_batch(1)") == "42501"
    assert attempt(connection, "TABLE ward.payloads") == []

    connection = busy.connect("worker")
    connection.execute("CREATE TEMP VIEW letter AS SELECT 1")
    assert attempt(connection, "SELECT ward.open_staging()") == "42501"
    assert attempt(connection, "SELECT ward.admit_chunk('[]', '[]', '{}', 1)") == "42501"


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_an_old_snapshot_cannot_change_anything(busy, level):
    connection = busy.connect("operator")
    connection.execute(f"BEGIN ISOLATION LEVEL {level}")
    with pytest.raises(psycopg.Error, match="READ COMMITTED"):
        connection.execute("SELECT ward.replay('{12}', NULL, 'x')")
