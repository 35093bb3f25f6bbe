"""Asking for batches and following them."""

from datetime import timedelta
from typing import Any

from support.hospital import Hospital
from support.waiting import wait_for

Batch = dict[str, Any]

# No approval, no canary, no pace and no settle time, unless a test adds its own lines.
QUICK = {"threshold": 100_000, "rate": 0, "canary": 0, "settle": "0s"}


def quick_rules(hospital: Hospital, more: str = "", **changes: object) -> None:
    settings = QUICK | changes
    approval = {k: settings.pop(k) for k in ("threshold", "emergency") if k in settings}
    text = "".join(
        f"[{section}]\n" + "".join(f"{key} = {value}\n" for key, value in values.items())
        for section, values in (("approval", approval), ("replay", settings))
    )
    hospital.rules(text + more)


def ask(hospital: Hospital, *args: object, login: str = "operator") -> Batch:
    """`ward replay`, of every open entry unless the first argument is a filter."""
    if not args or str(args[0]).startswith("--"):
        args = ("state:open", *args)
    (batch,) = hospital.json("replay", *args, "--why", "mended", "--yes", login=login)
    return batch


def steer(
    hospital: Hospital, verb: str, batch: Batch, *args: object, login: str = "approver", **options
) -> str:
    """`ward batch VERB`. Returns what it said."""
    __tracebackhide__ = True
    return hospital.ward("batch", verb, batch["id"], *args, "--yes", login=login, **options).stderr


def status(hospital: Hospital, batch: Batch) -> Batch:
    (row,) = hospital.sql("SELECT * FROM ward.batches WHERE id = %s", [batch["id"]])
    return row


def wait_until(hospital: Hospital, batch: Batch, **expected: object) -> Batch:
    """A value may be a function, which tests that column."""
    __tracebackhide__ = True

    def reached() -> Batch | None:
        row = status(hospital, batch)
        tests = (v(row[k]) if callable(v) else v == row[k] for k, v in expected.items())
        return row if all(tests) else None

    return wait_for(reached, lambda: f"{expected} in {status(hospital, batch)}", interval=0.05)


def checks(hospital: Hospital, batch: Batch) -> dict[str, dict[str, Any]]:
    rows = hospital.sql("SELECT * FROM ward.batch_checks WHERE batch_id = %s", [batch["id"]])
    return {row["name"]: row for row in rows}


def states(hospital: Hospital) -> dict[str, int]:
    rows = hospital.sql("SELECT state::text, count(*) FROM ward.entries GROUP BY 1")
    return {row["state"]: row["count"] for row in rows}


def wait_for_states(hospital: Hospital, **expected: int) -> None:
    __tracebackhide__ = True
    wait_for(lambda: states(hospital) == expected, lambda: f"{expected}, not {states(hospital)}")


def why_parked(hospital: Hospital) -> list[str]:
    rows = hospital.sql(
        "SELECT a.why FROM ward.entries e JOIN ward.audits a ON a.id = e.why_id"
        " WHERE e.state = 'parked' ORDER BY e.id"
    )
    return [row["why"] for row in rows]


def skip_time(hospital: Hospital, **span: float) -> None:
    hospital.sql("UPDATE ward.hospital SET clock_offset = clock_offset + %s", [timedelta(**span)])


def postpone_landing(hospital: Hospital) -> None:
    """So that only an early search can end a chunk, however slow this machine is."""
    hospital.sql("SET search_path = ward")
    hospital.sql(
        "CREATE OR REPLACE FUNCTION ward.send_timeout() RETURNS interval LANGUAGE sql IMMUTABLE"
        " AS $$ SELECT interval '1 hour' $$"
    )


def fall_silent(hospital: Hospital) -> None:
    hospital.sql("UPDATE ward.batch SET checking_until = checking_until + '1h'")
    hospital.sql("UPDATE ward.worker SET seen_at = seen_at - ward.silence()")
    skip_time(hospital, seconds=3)
