"""`ward lookup` beside a bare join, for keys that are spread over the whole hospital."""

import subprocess
from collections.abc import Callable

from bench import baselines
from support.hospital import Hospital

KEYS = 10_000
SPREAD = "SELECT key FROM ward.failure ORDER BY hashint8(entry_id) LIMIT %s"


def measure(hospital: Hospital, seconds_of: Callable[..., float], say: Callable[..., None]) -> None:
    """A tenth of the keys never failed."""
    keys = [row["key"] for row in hospital.sql(SPREAD, [KEYS * 9 // 10])]
    keys += [f"NEVER-{number}" for number in range(KEYS - len(keys))]
    command = [hospital.runner.binary, "--json", "lookup", hospital.file("keys", "\n".join(keys))]
    env = {"WARD_DATABASE": hospital.conninfo("viewer")}

    def look_up() -> None:
        answer = subprocess.run(command, env=env, capture_output=True, check=True).stdout
        assert answer.count(b"\n") == len(set(keys))

    ward = seconds_of(look_up, 5)
    bare = seconds_of(lambda: baselines.bare_join(hospital.conninfo("postgres"), keys), 5)
    say(
        f"lookup of {KEYS:,} keys",
        f"{ward * 1000:,.0f} ms",
        f"join {bare * 1000:,.0f} ms",
        ward / bare,
        "2x or less",
    )
