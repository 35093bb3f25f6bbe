"""Takes a picture of the demo's Overview, in the dark theme."""

import contextlib
import sys
from pathlib import Path

from picture import svg
from support import services
from support.paths import ROOT
from support.ward import Ward

SIZE = (110, 32)


def main(file: Path) -> None:
    with (
        services.scratch_directory() as place,
        contextlib.closing(Ward(place, binary=ROOT / "build/ward")) as ward,
    ):
        console = ward.terminal("demo", size=SIZE)
        console.wait_for_text("unresolved")
        console.type(":theme dark\r")
        console.wait_until(lambda: console.cell(0, 5).bg != "default")
        console.wait_for_text("lag 0", "Top causes")
        file.write_text(svg.draw(console, *SIZE))
        console.press("q")
        console.wait_for_exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
