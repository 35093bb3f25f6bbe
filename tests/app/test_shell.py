"""The command line: help, options, exit statuses, confirmation and interrupts."""

import signal
from pathlib import Path

import pytest

from support.waiting import wait_for

RULES = "[approval]\nthreshold = 25\n"


def test_help_and_version_need_no_hospital(ward):
    assert ward.run("--version").stdout.startswith("ward 0.")
    overview = ward.run("--help").stdout
    assert "user add LOGIN ROLE..." in overview
    assert "--database CONNINFO" in overview
    assert ward.run("help").stdout == overview
    one = ward.run("help", "rules", "apply").stdout
    assert one.startswith("Usage: ward rules apply FILE")
    assert ward.run("rules", "apply", "--help").stdout == one
    assert "user remove" in ward.run("help", "user").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wroker"], "did you mean 'worker'?"),
        (["user", "lsit"], "did you mean 'list'?"),
        (["user"], "add, remove, list"),
        (["worker", "--onse"], "did you mean --once?"),
        (["worker", "--once=1"], "takes no value"),
        (["--once", "worker"], "go after its name"),
        (["user", "add", "night"], "user add LOGIN ROLE..."),
        (["init", "extra"], "takes no operands"),
        (["init", "--database"], "needs a value"),
        (["hold", "--why", "later"], "needs a filter, or --all"),
        (["hold", "7"], "needs --why"),
        (["hold", "7", "--why", " "], "--why needs a value"),
        (["hold", "7", "--why", "a", "--why", "b"], "given twice"),
        (["hold", "7", "--why", b"\xff"], "not UTF-8"),
        (["hold", "7", "--why", "--read-only"], "--why needs a value"),
        (["replay", "7", "--why", "--dry-run"], "--why needs a value"),
        (["replay", "7", "--why", "x", "--rate", "-1"], "whole number"),
        (["show", "seven"], "needs one id"),
        (["\x1b[2Jx"], r"\x1b[2Jx"),
    ],
)
def test_wrong_usage_is_refused_before_any_connection(ward, words, message):
    result = ward.run(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_global_options_go_before_or_after_the_command(hospital):
    database = hospital.conninfo("viewer")
    before = hospital.runner.run("--json", "--database", database, "user", "list")
    after = hospital.runner.run("user", "list", f"--database={database}", "--json")
    assert before.json == after.json
    assert {"login": "approver", "roles": ["approver"]}.items() <= before.json[1].items()


def test_a_change_needs_yes_without_a_terminal(hospital):
    rules = hospital.file("rules.ini", RULES)
    refused = hospital.ward("rules", "apply", rules, stdin="y\n", status=1)
    assert "+threshold = 25" in refused.stderr
    assert "--yes" in refused.stderr
    assert (
        "read-only"
        in hospital.ward("rules", "apply", rules, "--yes", "--read-only", status=1).stderr
    )
    hospital.ward("rules", "apply", rules, "--dry-run", "--yes", "--read-only")
    assert hospital.ward("rules", "show").stdout == ""


@pytest.mark.parametrize(
    ("answer", "status", "rules"), [("y\r", 0, RULES), ("\r", 1, ""), ("\x03", 1, "")]
)
def test_a_change_asks_on_a_terminal(hospital, answer, status, rules):
    terminal = hospital.console("admin", args=["rules", "apply", hospital.file("rules.ini", RULES)])
    terminal.wait_for_text("+threshold = 25", "Apply these rules? [y/N]")
    terminal.type(answer)
    assert terminal.wait_for_exit() == status
    assert hospital.ward("rules", "show").stdout == rules


def waiting_statements(hospital):
    return hospital.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name = 'ward' AND wait_event_type = 'Lock'"
    )


def test_an_interrupt_stops_the_statement_and_secrets_leave_the_process_list(hospital):
    blocker = hospital.connect()
    with blocker.transaction():
        blocker.execute("LOCK ward.member")
        process = hospital.runner.start(
            *("user", "list", "--database", hospital.conninfo() + " password=hunter22"),
            *("-X", "sasl.password=hunter33"),
        )
        wait_for(lambda: waiting_statements(hospital) == 1)
        assert b"hunter" not in Path(f"/proc/{process.process.pid}/cmdline").read_bytes()
        process.signal(signal.SIGINT)
        assert process.wait_for_exit() == 1
        assert "cancelled" in process.log
        wait_for(lambda: waiting_statements(hospital) == 0)


@pytest.mark.parametrize(
    "database",
    [
        "host=/nowhere password=hunter22",
        "host=/nowhere password=my hunter22",
        "postgresql://me:hunter22%zz@%2Fnowhere/ward",
        "postgresql://me:a@hunter22@%2Fnowhere/ward?host=/nowhere&nonsense=1",
        "mysql://me:hunter22@nowhere/ward",
    ],
)
def test_no_error_quotes_the_password(ward, database):
    result = ward.run("user", "list", "--database", database, status=None)
    assert result.status in (1, 2)
    assert "database" in result.stderr
    assert "hunter22" not in result.stderr


def test_a_connection_that_died_while_idle_is_made_again(hospital):
    terminal = hospital.console("admin", args=["rules", "apply", hospital.file("rules.ini", RULES)])
    terminal.wait_for_text("[y/N]")
    assert hospital.value(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'ward'"
    )
    terminal.type("y\r")
    assert terminal.wait_for_exit() == 0
    assert hospital.ward("rules", "show").stdout == RULES


def test_outside_text_stays_text_and_a_table_fits_only_a_terminal(hospital):
    login = "night\x1b[2J\u202e" + "x" * 45
    hospital.add_login(login, "viewer")
    assert r"night\x1b[2J\u202e" + "x" * 45 in hospital.ward("user", "list").stdout
    encoded = hospital.ward("user", "list", "--json")
    assert encoded.stdout.isascii()
    assert login in [user["login"] for user in encoded.json]
    terminal = hospital.console(size=(50, 24), args=["user", "list"])
    assert terminal.wait_for_exit() == 0
    assert "…" in terminal.line_with("night")
    assert terminal.line_with("night").endswith("viewer")
