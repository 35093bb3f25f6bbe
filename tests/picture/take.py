"""Takes pictures of the demo, in the dark theme: its Overview, and a plan being approved."""

import contextlib
import re
import sys
from pathlib import Path

from picture import svg
from support import services
from support.paths import ROOT
from support.ward import Ward

SIZE = (110, 32)


def main(folder: Path) -> None:
    with (
        services.scratch_directory() as place,
        contextlib.closing(Ward(place, binary=ROOT / "build/san/ward")) as ward,
    ):
        console = ward.terminal("demo", size=SIZE)
        console.wait_for_text("unresolved")
        console.type(":theme dark\r")
        console.wait_until(lambda: console.cell(0, 5).bg != "default")
        console.wait_for_text("lag 0", "Top causes", re.compile(r"ago, lag \d"))
        (folder / "console.svg").write_text(svg.draw(console, *SIZE))

        console.press("4")
        console.wait_for_text("pending")
        console.type("/pending\r")
        console.wait_for_text("Y approve")
        console.press("Y")
        console.wait_for_text("Approve batch 1", "y yes")
        (folder / "approval.svg").write_text(svg.draw(console, *SIZE))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
