"""Running a program as an ordinary user, whoever runs the tests."""

import os
import pwd
from pathlib import Path
from typing import Any


def ordinary_account() -> dict[str, Any]:
    """Arguments for subprocess.Popen: none for an ordinary user, `nobody` for root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(path: Path, account: dict[str, Any]) -> None:
    if account:
        os.chown(path, account["user"], account["group"])
