"""Every ward process goes through PgBouncer in transaction mode, which is killed now and then.

Orders come one at a time, so that two workers' chunks look alike and only their rows differ.
"""

import time

from chaos import people, shop
from chaos.evidence import Evidence
from chaos.planted import tampered
from chaos.run import Run
from chaos.scene import OPERATORS
from chaos.servers import Servers
from chaos.setting import Setting
from support.servers.pgbouncer import PgBouncer

ORDERS_A_SECOND = 25


def play(run: Run, servers: Servers) -> None:
    scene = run.scene
    with (
        PgBouncer(servers.directory / "pgbouncer", servers.postgres) as run.hospital.pool,
        run.workers(3),
    ):
        busy = [run.begin(people.operate, scene, login) for login in OPERATORS[:2]]
        busy.append(run.begin(people.approve, scene))
        for count in run.rounds():
            for number in range(count):
                shop.place(scene, 1)
                time.sleep(1 / ORDERS_A_SECOND)
                if number == count * 3 // 4:
                    run.hospital.pool.restart()
                    scene.inflicted["pool killed"] += 1
            run.wait("intake to go on", run.has_admitted_all)
        scene.calm.set()
        run.wait("people to stop", lambda: all(actor.done() for actor in busy))
        run.finish()
    run.hospital.pool = None


def a_chunk_admitted_with_anothers_row(evidence: Evidence) -> Evidence:
    return tampered(
        evidence,
        "UPDATE ward.failure SET (source_id, lane, position, key_bytes, value) ="
        " (SELECT source_id, lane, position, key_bytes, value FROM ward.failure"
        "  ORDER BY entry_id DESC LIMIT 1)"
        " WHERE entry_id = (SELECT min(id) FROM ward.entry)",
    )


SETTING = Setting(play, {"lost": [a_chunk_admitted_with_anothers_row]}, records=300, faults=2)
