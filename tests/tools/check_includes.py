"""Checks that a folder includes only itself, the folders below it, and the libraries it may use."""

import re
import sys
from pathlib import Path

FOLDERS_FROM_TOP = [
    "app",
    "console",
    "demo",
    "commands",
    "worker",
    "report",
    "transport",
    "store",
    "io",
    "core",
]

LIBRARY_USERS = {
    r"(.*/)?(n?curses|term|panel|menu|form)\.h": ["console"],
    r"(.*/)?libpq[-/].*": ["io"],
    r"(.*/)?rdkafka.*": ["transport", "demo"],
    r"amqp.*": ["transport"],
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def objection(folder: str, header: str) -> str | None:
    """Why a file in that folder may not include that header."""
    if folder not in FOLDERS_FROM_TOP:
        return f"{folder}/ has no place in the order of folders"
    if ".." in header.split("/"):
        return 'name a header of another folder as "ward/FOLDER/MODULE.h"'
    for pattern, users in LIBRARY_USERS.items():
        if re.fullmatch(pattern, header) and not header.startswith("ward/") and folder not in users:
            return f"only {'/ and '.join(users)}/ may use this library"
    if header.startswith("ward/"):
        other = header.split("/")[1]
        if other not in FOLDERS_FROM_TOP[FOLDERS_FROM_TOP.index(folder) :]:
            return f"{other}/ is not below {folder}/"
    return None


def objections(root: Path) -> list[str]:
    found = []
    for top in (root / "tui", root / "include/ward"):
        for path in sorted(top.glob("*/**/*.[ch]")):
            folder = path.relative_to(top).parts[0]
            for number, line in enumerate(path.read_text().splitlines(), 1):
                include = INCLUDE.match(line)
                if include and (why := objection(folder, include[1])):
                    found.append(f"{path.relative_to(root)}:{number}: {include[1]}: {why}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(objections(Path.cwd())) or None)
