"""Every ward process goes through PgBouncer in transaction mode, which is killed now and then.

Workers are killed too. Few orders come at a time, so that two workers' chunks look alike and only
their rows differ.
"""

from chaos import errands, faults, storm
from chaos.evidence import Evidence
from chaos.planted import tampered
from chaos.run import Run
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.servers.pgbouncer import PgBouncer


def play(run: Run, servers: Servers) -> None:
    run.scene.orders_per_key = 1
    pool = servers.enter_context(PgBouncer(servers.directory / "pgbouncer", servers.postgres))
    run.hospital.pool = pool
    harms = [faults.killing(run.scene, "pool", pool)]
    storm.play(run, faults.steps_without("queue-", "before-expire"), harms, kills_per_round=4)


def a_chunk_admitted_with_anothers_row(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.failure SET (source_id, lane, position, key_bytes, value) ="
        " (SELECT source_id, lane, position, key_bytes, value FROM ward.failure"
        "  ORDER BY entry_id DESC LIMIT 1)"
        " WHERE entry_id = (SELECT min(id) FROM ward.entry)",
    )


SETTING = Setting(
    play,
    {"lost": [a_chunk_admitted_with_anothers_row]},
    usual=Size(records=200, faults=8),
    long=Size(records=1500, faults=100),
    happenings=tuple(errands.HAPPENINGS),
)
