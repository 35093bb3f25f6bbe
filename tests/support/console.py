"""Steps that many tests of the console share."""

import re

import pytest

from support.terminal import Terminal

SCREENS = [
    pytest.param((80, 24), {"LANG": "C.UTF-8"}, id="80x24-utf8"),
    pytest.param((80, 24), {"LC_ALL": "C"}, id="80x24-c"),
    pytest.param((200, 50), {"LANG": "C.UTF-8"}, id="200x50-utf8"),
    pytest.param((200, 50), {"LC_ALL": "C"}, id="200x50-c"),
]


def open_view(hospital, key: str, *texts: str, **options) -> Terminal:
    console = hospital.console(**options)
    console.wait_for_text("db ok")
    console.press(key)
    console.wait_for_text(f"[{key} ", *texts)
    return console


def cursor_on(row_id: int) -> re.Pattern:
    return re.compile(rf"^>[* ] +{row_id} ", re.MULTILINE)


def set_filter(console: Terminal, text: str) -> None:
    console.press("/", "ctrl-u")
    console.type(text + "\r")


def confirm(console: Terminal, *texts: str) -> None:
    console.wait_for_text("y yes", *texts)
    console.press("y")
