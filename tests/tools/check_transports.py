"""Checks that only a transport's own folder, the registry, the demo and the migrations name it."""

import re
import sys
from pathlib import Path

ANYWHERE = ("tui/transport/registry.c", "tui/demo/", "tui/store/migrations/")

# These are ordinary words too, so C may use them where it does not speak of transports.
WORDS = {"hook", "table", "direct"}
OF_TRANSPORTS = re.compile(r"transport|TargetName|SourceHome", re.IGNORECASE)

# Dialects are named after the brokers that write them, and hooks are called outside replays too.
DIALECTS = "tui/core/letter/"
SHARED_HEADER = "ward/transport/hook/hook_target.h"


def names_it(name: str, path: str, line: str) -> bool:
    if re.search(rf"ward/transport/{name}/|\b{name}_transport\b", line):
        return SHARED_HEADER not in line
    if path.endswith(".sql"):
        return f"'{name}'" in line and (name not in WORDS or bool(OF_TRANSPORTS.search(line)))
    if f'"{name}"' not in line or path.startswith(DIALECTS):
        return False
    return name not in WORDS or bool(OF_TRANSPORTS.search(line))


def objections(root: Path) -> list[str]:
    names = [path.name for path in root.glob("tui/transport/*") if path.is_dir()]
    found = []
    for file in sorted([*root.glob("tui/**/*"), *root.glob("include/**/*")]):
        path = str(file.relative_to(root))
        if file.suffix not in (".c", ".h", ".sql") or path.startswith(ANYWHERE):
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            found += [
                f"{path}:{number}: names the transport {name}; ask for a trait instead"
                for name in names
                if f"/transport/{name}/" not in path and names_it(name, path, line)
            ]
    return found


if __name__ == "__main__":
    sys.exit("\n".join(objections(Path.cwd())) or None)
