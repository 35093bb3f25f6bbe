"""A produce quota makes the broker hold a request for longer than a chunk's takeover.

The broker mutes the connection, and appends what waits in it even after its client has given up.
"""

import time

from chaos.evidence import Evidence
from chaos.planted import as_sent, produced
from chaos.run import GaveUpError, Run
from chaos.scene import PARTITIONS, RULES
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.servers.quota import set_produce_quota

CLIENT = "throttled"
REPLAY_BYTES = 230  # on average

# Seconds. A chunk is taken over after 15, and the broker averages a client's rate over about 10.
THROTTLE = 22
QUOTA_WINDOW = 10


def play(run: Run, servers: Servers) -> None:
    scene = run.scene
    # Requests are large only where no key repeats.
    scene.orders_per_key = 1
    # Returns can outrun the record of a held chunk, and a batch that stopped would send no copy.
    run.hospital.rules(RULES.replace("max_returns = 50%", "max_returns = 100%"))
    with run.workers(2, "-X", f"client.id={CLIENT}"):
        for count in run.rounds():
            run.admit(count)
            batch = run.request()
            request_bytes = count // PARTITIONS * REPLAY_BYTES
            set_produce_quota(
                servers.shared_broker, CLIENT, request_bytes // (THROTTLE + QUOTA_WINDOW)
            )
            run.approve(batch)
            time.sleep(THROTTLE)
            if run.state_of(batch) == "done":
                raise GaveUpError("the quota did not slow the batch")
            set_produce_quota(servers.shared_broker, CLIENT, None)
            scene.inflicted["quota"] += 1
            run.settle()
        run.finish()


def a_late_copy_that_ward_reported(evidence: Evidence) -> Evidence:
    """No worker was frozen, so reporting it is no excuse."""
    planted = produced(evidence, as_sent(evidence, evidence.replays[-1]))
    (copy,) = set(planted.replays) - set(evidence.replays)
    evidence.database.execute(
        "INSERT INTO ward.duplicate (entry_id, n, lane, position, found_at)"
        " VALUES (%s, %s, %s, %s, now())",
        [copy.entry, copy.attempt, copy.place.partition, copy.place.offset],
    )
    return planted


SETTING = Setting(
    play,
    {"duplicated": [a_late_copy_that_ward_reported]},
    usual=Size(records=600, faults=1),
    long=Size(records=1800, faults=3),
    topics=1,
)
