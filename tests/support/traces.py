"""What a run of ward has left running."""

import contextlib
from pathlib import Path

from support.processes import children_of, is_running


def family_of(pid: int) -> list[int]:
    """The process and all its descendants."""
    return [pid, *(member for child in children_of(pid) for member in family_of(child))]


def working_in(directory: Path) -> list[int]:
    """The processes whose working directory is, or was, under this one."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if str(link.readlink()).startswith(f"{directory}/"):
                found.append(int(link.parent.name))
    return list(filter(is_running, found))
