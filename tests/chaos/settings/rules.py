"""The rules change between a batch's approval and its sending.

The dead letters are envelopes, so what a replay holds depends on a [dialect] in the rules.
"""

import itertools

from chaos.evidence import Evidence
from chaos.planted import as_sent, produced
from chaos.run import Run
from chaos.scene import RULES
from chaos.servers import Servers
from chaos.setting import Setting, Size

APPROVED = f"""{RULES}
[dialect envelope]
source = *-dlt
topic = json:topic
partition = json:partition
offset = json:offset
group = json:group
message = json:error
payload_encoding = base64
payload = json:payload
"""


def play(run: Run, _: Servers) -> None:
    scene, kafka = run.scene, run.hospital.kafka
    scene.envelopes = True
    decoy = kafka.topic("decoy")
    scene.forbidden.append((kafka.address, [decoy]))
    changes = {
        "payload moved": APPROVED.replace("json:payload", "json:draft"),
        "header stripped": f"{APPROVED}strip = tag\n",
        "target changed": f"{APPROVED}[route *]\ntarget = {decoy}\n",
        "payload matches nothing": APPROVED.replace("json:payload", "json:absent"),
        "dialect removed": RULES,
    }
    run.hospital.rules(APPROVED)
    for count, change in zip(run.rounds(), itertools.cycle(changes)):
        with run.workers(1):
            run.admit(count)
            batch = run.request()
        run.approve(batch)
        run.hospital.rules(changes[change])
        scene.inflicted[change] += 1
        # Under the changed rules, a return could not be understood.
        scene.consuming.clear()
        with run.workers(1):
            run.wait_for_state(batch, "done")
        run.hospital.rules(APPROVED)
        scene.consuming.set()
    with run.workers(1):
        run.finish()


def an_envelope_replayed_whole(evidence: Evidence) -> Evidence:
    record = as_sent(evidence, evidence.replays[-1])
    record.value = b'{"payload": "%s"}' % record.value.hex().encode()
    return produced(evidence, record)


SETTING = Setting(
    play,
    {"altered": [an_envelope_replayed_whole]},
    usual=Size(records=150, faults=5),
    long=Size(records=450, faults=15),
)
