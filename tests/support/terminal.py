"""A program on a pseudo-terminal, and the screen that a person would see."""

import os
import re
import select
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import pyte

from support.processes import ask_to_end
from support.waiting import PATIENCE, T, wait_for

# Private modes of xterm
APPLICATION_KEYS, MOUSE_CLICKS, MOUSE_DRAGS, SGR_MOUSE = 1, 1000, 1002, 1006
ALTERNATE_SCREEN, BRACKETED_PASTE = 1049, 2004

CURSOR_KEYS = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
KEYS = {
    "enter": "\r",
    "tab": "\t",
    "shift-tab": "\x1b[Z",
    "space": " ",
    "escape": "\x1b",
    "backspace": "\x7f",
    "insert": "\x1b[2~",
    "delete": "\x1b[3~",
    "page-up": "\x1b[5~",
    "page-down": "\x1b[6~",
    **{f"f{n}": f"\x1bO{letter}" for n, letter in enumerate("PQRS", 1)},
    **{f"f{n}": f"\x1b[{code}~" for n, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)},
    **{f"ctrl-{chr(96 + n)}": chr(n) for n in range(1, 27)},
}


class Screen(pyte.Screen):
    """pyte, plus what ncurses sends to an xterm and pyte lacks."""

    last_drawn = " "

    def draw(self, data: str) -> None:
        super().draw(data)
        self.last_drawn = data[-1:]

    def repeat(self, count: int = 1) -> None:
        self.draw(self.last_drawn * (count or 1))

    def scroll_up(self, count: int = 1) -> None:
        self._at_row(self.margins.bottom if self.margins else self.lines - 1, self.index, count)

    def scroll_down(self, count: int = 1) -> None:
        self._at_row(self.margins.top if self.margins else 0, self.reverse_index, count)

    def back_tab(self, count: int = 1) -> None:
        for _ in range(count or 1):
            self.cursor.x = max((stop for stop in self.tabstops if stop < self.cursor.x), default=0)

    def set_mode(self, *modes: int, **options: Any) -> None:
        super().set_mode(*modes, **options)
        if ALTERNATE_SCREEN in modes:
            self.erase_in_display(2)

    def reset_mode(self, *modes: int, **options: Any) -> None:
        super().reset_mode(*modes, **options)
        if ALTERNATE_SCREEN in modes:
            self.erase_in_display(2)
            self.cursor_position()

    def _at_row(self, row: int, step: Callable[[], None], count: int) -> None:
        self.cursor.y, row = row, self.cursor.y
        for _ in range(count or 1):
            step()
        self.cursor.y = row


class Stream(pyte.ByteStream):
    csi = pyte.Stream.csi | {"b": "repeat", "S": "scroll_up", "T": "scroll_down", "Z": "back_tab"}
    events = pyte.Stream.events | set(csi.values())


class Terminal:
    """An xterm of `size` (columns, rows). Positions are (column, row), from 0."""

    def __init__(
        self, command: Sequence[str], size: tuple[int, int] = (120, 40), **popen: Any
    ) -> None:
        self.output = b""  # all that the program wrote, escape sequences included
        self.screen = Screen(*size)
        self._stream = Stream(self.screen)
        self._lock = threading.Lock()
        self._listening = True
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, size[::-1])
        self._first_modes = termios.tcgetattr(slave)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, **popen
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    # Input

    def type(self, text: str | bytes) -> None:
        data = text.encode() if isinstance(text, str) else text
        while data:
            data = data[os.write(self._master, data) :]

    def press(self, *keys: str) -> None:
        """Each is one character, or a name from KEYS or CURSOR_KEYS."""
        for key in keys:
            if key in CURSOR_KEYS:
                self.type(("\x1bO" if self.mode(APPLICATION_KEYS) else "\x1b[") + CURSOR_KEYS[key])
            else:
                self.type(key if len(key) == 1 else KEYS[key])
            if key == "escape":
                # Only a pause tells this key from the start of a sequence.
                time.sleep(0.15)

    def paste(self, text: str) -> None:
        self.type(f"\x1b[200~{text}\x1b[201~" if self.mode(BRACKETED_PASTE) else text)

    def click(self, column: int, row: int) -> None:
        self._mouse(0, column, row, "Mm")

    def wheel(self, direction: str, column: int, row: int) -> None:
        self._mouse({"up": 64, "down": 65}[direction], column, row, "M")

    def resize(self, columns: int, rows: int) -> None:
        with self._lock:
            self.screen.resize(rows, columns)
            termios.tcsetwinsize(self._master, (rows, columns))

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def hang_up(self) -> None:
        """Closes the window."""
        if self._listening:
            self._listening = False
            self._reader.join()
            os.close(self._master)

    # Output

    @property
    def lines(self) -> list[str]:
        return ["".join(row).rstrip() for row in self._cells()]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def line_with(self, text: str) -> str:
        return self.lines[self.find(text)[1]]

    def find(self, text: str) -> tuple[int, int]:
        """Where the text first starts, once it shows."""
        __tracebackhide__ = True

        def position() -> tuple[int, int] | None:
            for row, cells in enumerate(self._cells()):
                if (index := "".join(cells).find(text)) >= 0:
                    return [x for x, cell in enumerate(cells) for _ in cell][index], row
            return None

        return self.wait_until(position, repr(text))

    def cell(self, column: int, row: int) -> pyte.screens.Char:
        """Has data, fg, bg, bold, reverse and underscore. A colour is a name or RRGGBB."""
        with self._lock:
            return self.screen.buffer[row][column]

    def mode(self, number: int) -> bool:
        with self._lock:
            return number << 5 in self.screen.mode

    @property
    def is_restored(self) -> bool:
        """Whether a shell would find the terminal as it left it."""
        modes = (APPLICATION_KEYS, MOUSE_CLICKS, MOUSE_DRAGS, ALTERNATE_SCREEN, BRACKETED_PASTE)
        return (
            termios.tcgetattr(self._master) == self._first_modes
            and not any(map(self.mode, modes))
            and not self.screen.cursor.hidden
        )

    # Waiting

    def wait_until(
        self, condition: Callable[[], T], what: str = "the condition", timeout: float = PATIENCE
    ) -> T:
        """Like wait_for(), but gives up when the program ends, and shows the screen."""
        __tracebackhide__ = True

        def check() -> T:
            __tracebackhide__ = True
            ended = not self._reader.is_alive()
            result = condition()
            assert result or not ended, f"the program ended before {what}:\n{self.text}"
            return result

        return wait_for(check, lambda: f"{what}; the screen is:\n{self.text}", timeout, 0.1)

    def wait_for_text(self, *texts: str | re.Pattern, timeout: float = PATIENCE) -> str:
        """Returns the first screen that shows them all."""
        __tracebackhide__ = True
        patterns = [re.escape(text) if isinstance(text, str) else text for text in texts]

        def shown() -> str | None:
            screen = self.text
            return screen if all(re.search(pattern, screen) for pattern in patterns) else None

        return self.wait_until(shown, " and ".join(map(repr, texts)), timeout)

    def wait_for_no_text(self, text: str, timeout: float = PATIENCE) -> None:
        __tracebackhide__ = True
        self.wait_until(lambda: text not in self.text, f"{text!r} to go", timeout)

    def wait_for_exit(self) -> int:
        """The exit status, or minus the signal."""
        __tracebackhide__ = True
        wait_for(lambda: self.process.poll() is not None, lambda: f"an exit:\n{self.text}")
        # Bounded, because a process that was left behind may hold the terminal open.
        self._reader.join(2)
        return self.process.returncode

    def close(self) -> None:
        try:
            ask_to_end(self.process)
            self.wait_for_exit()
        finally:
            self.process.kill()
            self.hang_up()

    def _cells(self) -> list[list[str]]:
        with self._lock:
            columns, buffer = range(self.screen.columns), self.screen.buffer
            return [[buffer[y][x].data for x in columns] for y in range(self.screen.lines)]

    def _mouse(self, button: int, column: int, row: int, endings: str) -> None:
        assert self.mode(SGR_MOUSE), "the program has not asked for the mouse"
        self.type("".join(f"\x1b[<{button};{column + 1};{row + 1}{end}" for end in endings))

    def _read(self) -> None:
        """Shows output a burst at a time, so that a test seldom sees half a frame."""
        is_open = True
        while is_open and self._listening:
            burst = b""
            try:
                while len(burst) < 65536 and self._has_output(0.005 if burst else 0.1):
                    burst += os.read(self._master, 65536)
            except OSError:
                is_open = False
            with self._lock:
                self.output += burst
                self._stream.feed(burst)

    def _has_output(self, seconds: float) -> bool:
        return bool(select.select([self._master], [], [], seconds)[0])
