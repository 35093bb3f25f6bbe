"""The man page, commands.md and completion, which all come from the command table."""

import contextlib
import subprocess

import pytest

from support.paths import ROOT
from support.terminal import Terminal

SHELLS = {
    "bash": (["bash", "--norc"], "source ./_ward"),
    "zsh": (["zsh", "-f"], "fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
}


def test_the_manual_of_commands_is_current(ward):
    written = (ROOT / "docs/reference/commands.md").read_text()
    assert ward.run("reference", "markdown").stdout == written, "run: make docs"


def test_the_man_page_renders_without_a_warning(ward):
    page = ward.run("reference", "man").data
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"], input=page, capture_output=True
    )
    assert shown.stderr == b""
    assert b"ward hold FILTER --why TEXT" in shown.stdout


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_values_and_filters(ward, shell):
    command, setup = SHELLS[shell]
    ward.file("_ward", ward.run("reference", shell).data)
    ward.file("mended.json", "")
    with contextlib.closing(Terminal(command, (120, 40), env=ward.env, cwd=ward.home)) as terminal:
        terminal.type(f"{setup}; echo $((6 * 7))\n")
        terminal.wait_for_text("42")
        terminal.type("ward --js\tbat\tappr\t--wh\t")
        terminal.wait_for_text("ward --json batch approve --why")
        terminal.type("\x15ward list state:pa\tcau\t1")
        terminal.wait_for_text("ward list state:parked cause:1")
        terminal.type("\x15ward edit 1 --part h\t--file men\t")
        terminal.wait_for_text("ward edit 1 --part headers --file mended.json")
        terminal.type("\x15exit\n")
