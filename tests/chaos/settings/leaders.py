"""Of three brokers, the one that a chunk is about to go to is killed, while orders come in.

One more source has no replicas, so each kill also leaves a partition with no leader at all. The
rest of the work must end before the broker comes back. The last one comes back under an address
that refuses connections, and so leads that partition out of everyone's reach.
"""

import signal
import socket
from dataclasses import replace

from confluent_kafka.admin import NewTopic

from chaos import shop
from chaos.evidence import Evidence
from chaos.run import Run
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.kafka import Kafka
from support.processes import is_stopped
from support.servers.cluster import Cluster, Node
from support.servers.server import HOST

ABOUT_TO_BE_SENT = """
SELECT t.name, e.origin_lane FROM ward.attempt a
JOIN ward.target t ON t.id = a.target_id JOIN ward.entry e ON e.id = a.entry_id
WHERE a.state = 'intended' LIMIT 1
"""


def partitions(kafka: Kafka) -> dict:
    topics = kafka.admin.list_topics(timeout=60).topics
    return {(name, p.id): p for name, topic in topics.items() for p in topic.partitions.values()}


def kill_a_leader(run: Run, cluster: Cluster, count: int) -> Node:
    scene, kafka = run.scene, run.hospital.kafka
    with run.workers(1, env={"WARD_FAULT": "replay-held:stop:2"}) as (worker,):
        run.admit(count // 2)
        run.approve(run.request("--rate", max(10, count // 6)))
        run.wait("the worker to hold a chunk", lambda: is_stopped(worker.process.pid))
        leader = cluster.nodes[partitions(kafka)[scene.rows(ABOUT_TO_BE_SENT)[0]].leader]
        orders = run.begin(shop.place, scene, count - count // 2)
        leader.kill()
        worker.signal(signal.SIGCONT)
        scene.inflicted["leader killed"] += 1
        run.wait("the orders to be taken", orders.done)
        run.settle()
    return leader


def bring_back(run: Run, node: Node) -> None:
    kafka = run.hospital.kafka
    node.start()
    run.wait(
        "the replicas to catch up",
        lambda: all(len(p.isrs) == len(p.replicas) for p in partitions(kafka).values()),
    )


def play(run: Run, servers: Servers) -> None:
    kafka = run.hospital.kafka
    one_on_each = [[number] for number in servers.cluster.nodes]
    topic = NewTopic(kafka.name("lone-dlt"), len(one_on_each), replica_assignment=one_on_each)
    kafka.admin.create_topics([topic])[topic.topic].result()
    scene, dead = run.scene, None
    for count in run.rounds(spare=scene.records // 10):
        if dead:
            bring_back(run, dead)
        dead = kill_a_leader(run, servers.cluster, count)

    deaf = servers.enter_context(socket.socket())
    deaf.bind((HOST, 0))
    dead.advertise(f"{HOST}:{deaf.getsockname()[1]}")
    dead.start()
    lane = topic.topic, list(servers.cluster.nodes).index(dead.number)
    run.wait("it to lead again", lambda: partitions(kafka)[lane].leader == dead.number)
    scene.inflicted["leader out of reach"] += 1
    with run.workers(1):
        run.admit(scene.records - scene.placed)
        run.finish()


def a_tail_that_the_new_leader_lacks(evidence: Evidence) -> Evidence:
    return replace(evidence, replays=evidence.replays[:-1])


SETTING = Setting(
    play,
    {"lost": [a_tail_that_the_new_leader_lacks]},
    usual=Size(records=600, faults=2),
    long=Size(records=1250, faults=5),
    kafka="cluster",
)
