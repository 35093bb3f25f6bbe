"""The terminal, keys, prompts, themes and the header."""

import base64
import signal
import time

import pytest

from support.console import confirm, cursor_on, open_view
from support.hospital import Hospital
from support.records import NETWORK
from support.servers.postgres import Postgres


@pytest.fixture
def backlog(hospital, kafka):
    kafka.dead_letters(5, NETWORK)
    hospital.drain()
    return hospital


def test_the_terminal_is_restored_however_the_console_ends(hospital):
    for ending in ("q", "ctrl-c", signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV):
        console = open_view(hospital, "3", "The backlog is empty")
        assert not console.is_restored
        console.press(ending) if isinstance(ending, str) else console.signal(ending)
        assert (console.wait_for_exit() == 0) == (ending != signal.SIGSEGV)
        assert console.is_restored, ending
    hospital.runner.take_reports()


def test_it_survives_suspending_and_any_size(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    console.press("ctrl-z")
    console.wait_until(lambda: b"\x1b[?1049l" in console.output, "the shell's screen")
    console.signal(signal.SIGCONT)
    console.press("j", "N")
    console.type("half a note")
    console.wait_for_text(cursor_on(2), "half a note")
    console.resize(20, 5)
    console.wait_for_text("Too small")
    console.resize(40, 10)
    console.wait_for_text("half a note")
    console.resize(300, 90)
    console.wait_until(lambda: "half a note" in console.lines[89], "the prompt on the last line")


def test_it_names_what_stops_it_from_starting(hospital):
    assert "needs a terminal" in hospital.ward(status=2).stderr
    for config, problem in [
        ("[ward]\ntheme = drak", "did you mean 'dark'"),
        ("[ward]\ncolour = rouge", "'rouge' is not a colour"),
        ("[keys]\ndwon = x", "config.ini:2: 'dwon' is no request"),
        ("[keys]\ndown = hyper-x", "'hyper-x' is not a key"),
    ]:
        hospital.config(config)
        console = hospital.console(size=(200, 24))
        assert console.wait_for_exit() != 0
        assert problem in console.text
        assert console.is_restored


def test_help_and_hints_follow_the_bindings_and_the_role(backlog):
    backlog.config("[keys]\ndown = ctrl-n\nhold = W\nnote --text seen = f5\n")
    console = open_view(backlog, "3", cursor_on(1), "W hold", size=(200, 50))
    console.press("j", "ctrl-n", "f5")
    confirm(console)
    console.wait_for_text(cursor_on(2), "operator: seen")

    for options in ({"login": "viewer"}, {"args": ["--read-only"]}):
        console = open_view(backlog, "3", cursor_on(1), size=(200, 80), **options)
        assert "discard" not in console.lines[-1]
        console.press("?")
        assert "discard" not in console.wait_for_text("In Entries", "Commands at the prompt")
        console.press("escape", "D")
        console.wait_for_text("needs the role operator" if "login" in options else "is read-only")


def test_the_prompt_edits_completes_recalls_and_takes_a_paste_as_text(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    console.paste("Dq")
    console.wait_for_text("a paste goes only into a prompt")
    console.type("/sta\the\t\r")
    console.wait_for_text("/ state:held", "Nothing matches")
    console.press("escape", "/")
    console.type("sate:open\r")
    console.wait_for_text("did you mean", "/ sate:open")
    console.press("ctrl-a", "right", "t", "enter")
    console.wait_for_text("/ state:open", "5 entries")
    console.press("/", "up", "up", "up")
    console.wait_until(lambda: console.lines[-1] == " / state:held", "the first filter")
    console.press("escape", "N")
    console.paste("see #4411\nq 注文\n")
    console.wait_for_text("text: see #4411 q 注文")
    console.press("enter")
    confirm(console)
    console.wait_for_text("operator: see #4411 q 注文")


def test_a_paste_whose_brackets_come_in_pieces_is_still_a_paste(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    for piece in ("\x1b[20", "0~Dq\x1b[2", "01~"):
        console.type(piece)
        time.sleep(0.06)  # the slow line: longer than ncurses waits for the rest of a key
    console.wait_for_text("a paste goes only into a prompt")
    console.type("/state:held\r")
    console.wait_for_text("Nothing matches")


def test_commands_run_from_the_prompt(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    console.type(":hold id:2,3 --why 'see #7'\r")
    confirm(console, "Hold 2 entries?")
    console.wait_for_text("2 entries held")
    console.type(":audit list action:hold\r")
    console.wait_for_text("ACTOR", "see #7", "esc back")
    console.type(":list state:held > held.csv\r")
    console.wait_for_text("wrote")
    assert len((backlog.runner.home / "held.csv").read_text().splitlines()) == 3
    console.type(":4\r")
    console.wait_for_text("Entry 4")
    console.type(":hodl\r")
    console.wait_for_text("did you mean")


def test_the_mouse_and_the_clipboard(backlog):
    console = open_view(backlog, "2", "5 entries in 1 cause")
    console.click(*console.find("3 Entries"))
    console.click(*console.find("ORD-4"))
    console.wait_until(lambda: console.line_with("ORD-4").startswith(">"), "the cursor to move")
    console.press("y")
    console.wait_for_text("clipboard")
    assert b"\tORD-4\t" in base64.b64decode(console.output.split(b"]52;c;")[1].split(b"\a")[0])
    console.wheel("up", 10, 5)
    console.wait_for_text(cursor_on(1))


def test_themes_zones_and_a_contexts_colour(hospital):
    hospital.runner.file(".config/ward/themes/mine.ini", "[styles]\ntext = 231 on #00005f\n")
    hospital.config("[context production]\ncolour = red\n")
    options = {"env": {"TZ": "Asia/Tokyo"}, "args": ["--context", "production"]}
    console = open_view(hospital, "3", "PRODUCTION", "JST", **options)
    assert console.cell(1, 0).bg == "red"
    papers = {"dark": "1c1c1c", "light": "ffffff", "colour-blind": "1c1c1c", "mine": "00005f"}
    for theme, paper in (papers | {"mono": "default"}).items():
        console.type(f":theme {theme}\r")
        console.wait_until(lambda paper=paper: console.cell(0, 10).bg == paper, theme)
    console.press("z")
    console.wait_until(lambda: console.lines[0].endswith("UTC"), "UTC")

    hospital.config("[ward]\ntheme = dark\n")
    open_view(hospital, "3", "needs 256 colours", env={"TERM": "xterm"})
    console = open_view(hospital, "3", "empty", env={"NO_COLOR": "1"})
    cells = [console.cell(x, y) for x in range(120) for y in range(40)]
    assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}


def test_a_blocked_query_delays_neither_keys_nor_the_header(backlog):
    console = open_view(backlog, "3", cursor_on(1))
    with backlog.connect() as blocker, blocker.transaction():
        blocker.execute("LOCK ward.failure")
        console.type("/payload:EUR\r")
        console.wait_for_text("searching")
        clock = console.lines[0]
        console.wait_until(lambda: console.lines[0] != clock, "the clock to move")
        console.press("escape", "j")
        console.wait_for_text("no filter", cursor_on(2), "db ok")
    console.wait_for_text("5 entries", cursor_on(2))


def test_a_lost_database_keeps_marks_and_typing(scratch, kafka, ward):
    with Postgres(scratch / "pg") as server:
        hospital = Hospital(server, kafka, ward)
        hospital.init()
        kafka.dead_letters(3, NETWORK)
        hospital.drain()
        console = open_view(hospital, "3", cursor_on(1))
        console.press("space", "space", "H")
        console.type("half of")
        server.stop()
        console.wait_for_text("database lost", "old", "3 entries", "2 marked", "why: half of")
        console.type(" a why\r")
        console.wait_for_text("try again")
        server.start()
        console.wait_for_text("db ok")
        console.press("r")
        confirm(console, "Hold 2 entries?")
        console.wait_for_text("2 entries held")
        assert hospital.json("audit", "list", "action:hold")[0]["why"] == "half of a why"
