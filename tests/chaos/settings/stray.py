"""A worker's brokers are another cluster, with the same topic names and dead letters of its own."""

from dataclasses import replace

from chaos import shop
from chaos.evidence import Evidence
from chaos.planted import as_sent, produced
from chaos.run import Run
from chaos.scene import GROUP, PARTITIONS, Scene
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.kafka import Kafka
from support.records import NETWORK, spring_dead_letter


def look_alike(scene: Scene, other: Kafka) -> None:
    other.prefix = scene.hospital.kafka.prefix
    for topic in scene.topics:
        other.topic(topic, PARTITIONS)
        other.dead_letter_topic(topic)
    for topic in scene.topics:
        orders = [shop.order(scene, scene.records + number) for number in range(30)]
        letters = [
            spring_dead_letter(order, NETWORK, other.name(GROUP))
            for order in other.produce(topic, orders)
        ]
        other.produce(f"{topic}-dlt", letters)
    scene.forbidden.append((other.address, [other.name(topic) for topic in scene.topics]))


def play(run: Run, servers: Servers) -> None:
    scene = run.scene
    look_alike(scene, Kafka(servers.own_broker))
    astray = {"WARD_BROKERS": servers.own_broker.address}
    for count in run.rounds():
        with run.workers(1):
            run.admit(count)
            batch = run.request()
        run.approve(batch)
        # Alone, it has the approved batch to itself.
        if run.hospital.drain(env=astray, status=None).status != 1:
            scene.problems.append("a worker of another cluster did not end with a refusal")
        scene.inflicted["stray worker"] += 1
        # Beside a proper one, it must not keep partitions or chunks from it.
        with run.workers(1, env=astray), run.workers(1):
            run.settle()
    with run.workers(1, env=astray), run.workers(1):
        run.finish()


def a_replay_on_the_other_cluster(evidence: Evidence) -> Evidence:
    ((address, _),) = evidence.forbidden
    return produced(evidence, as_sent(evidence, evidence.replays[-1]), address)


def a_letter_of_the_other_cluster_admitted(evidence: Evidence) -> Evidence:
    """It takes the place of one of ours, at the same offset."""
    place, letter = next(iter(evidence.letters.items()))
    return replace(evidence, letters=evidence.letters | {place: letter._replace(payload=b"ours")})


PLANTED = {
    "altered": [a_letter_of_the_other_cluster_admitted],
    "misdirected": [a_replay_on_the_other_cluster],
}
SETTING = Setting(
    play, PLANTED, usual=Size(records=120, faults=2), long=Size(records=360, faults=6)
)
