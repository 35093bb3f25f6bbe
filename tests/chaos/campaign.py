"""Runs the campaign, lets ward finish its work, and then has the checker judge."""

import argparse
import contextlib
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import psycopg

from chaos import checker, faults, people, planted, shop
from chaos.evidence import Evidence, read_topics
from chaos.scene import GROUP, PARTITIONS, THRESHOLD, TOPICS, Scene
from support.broker import Broker
from support.hospital import Hospital
from support.kafka import Kafka
from support.paths import ROOT
from support.postgres import Postgres, program
from support.services import scratch_directory
from support.ward import Ward

WORKERS = 3
OPERATORS = ("operator", "operator2", "operator3")
LOGS = ROOT / "build/chaos"

RULES = f"""
[approval]
threshold = {THRESHOLD}
window = 1s
[replay]
rate = 0
canary = 0
settle = 1s
max_returns = 50%
[route *{TOPICS[0]}/*]
keep_payload = 5s
"""

UNFINISHED = """
SELECT (SELECT count(*) FROM ward.batch WHERE state < 'done')
     + (SELECT count(*) FROM ward.chunk WHERE open)
     + (SELECT count(*) FROM ward.entry WHERE state IN ('queued', 'sent')),
       (SELECT sum(position) FROM ward.source_cursor)
"""


class Campaign:
    def __init__(self, scene: Scene, pool: ThreadPoolExecutor) -> None:
        self.scene = scene
        self.hospital = scene.hospital
        self.workers = faults.Workers(scene)
        self._pool = pool
        self._actors: list[Future] = []

    def run(self) -> None:
        scene = self.scene
        servers = {"PostgreSQL": self.hospital.postgres, "the broker": self.hospital.kafka.broker}
        try:
            self._begin(shop.run_application, scene)
            self._begin(people.approve, scene)
            for place in range(WORKERS):
                self._begin(self.workers.keep_one, f"worker {place}")
            outages = self._begin(faults.kill_servers, scene, servers)
            busy = [self._begin(people.operate, scene, login) for login in OPERATORS]
            busy.append(self._begin(shop.place_orders, scene))

            self._wait(lambda: self.workers.is_done() and outages.done(), 240 + 6 * scene.kills)
            scene.calm.set()
            scene.say("no more faults")
            self._wait(lambda: all(actor.done() for actor in (*busy, outages)), 180)
            self.workers.wait_for_thaws()
            self._finish_work()
        finally:
            scene.calm.set()
            scene.over.set()
        for actor in self._actors:
            actor.result()

    def _finish_work(self) -> None:
        """Whatever is still unfinished after these waits, the checker counts as lost."""
        self._wait(self._has_admitted_all, 180)
        people.act(self.scene, OPERATORS[0], "replay", "state:open")
        self._wait(self._is_idle, 300)
        # Brings forward the second look at each chunk that was taken over.
        self.scene.rows("UPDATE ward.hospital SET clock_offset = '2 minutes' RETURNING id")
        looks = "SELECT FROM ward.chunk WHERE look_again_at IS NOT NULL"
        self._wait(lambda: not self.scene.rows(looks) and self._is_idle(), 120)

    def _has_admitted_all(self) -> bool:
        kafka = self.hospital.kafka
        consumed = all(
            sum(kafka.committed(GROUP, topic).values()) == sum(kafka.end_offsets(topic))
            for topic in TOPICS
        )
        letters = sum(sum(kafka.end_offsets(f"{topic}-dlt")) for topic in TOPICS)
        return consumed and self.scene.rows(UNFINISHED)[0][1] == letters

    def _is_idle(self) -> bool:
        return self.scene.rows(UNFINISHED)[0][0] == 0 and self._has_admitted_all()

    def _begin(self, actor: Callable[..., None], *args: object) -> Future:
        self._actors.append(self._pool.submit(actor, *args))
        return self._actors[-1]

    def _wait(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            for actor in self._actors:
                if actor.done():
                    actor.result()
            if time.monotonic() > deadline:
                self.scene.say(f"gave up waiting after {seconds} s")
                return
            time.sleep(0.5)


def prepare(hospital: Hospital) -> None:
    hospital.init()
    hospital.add_login(OPERATORS[-1], "operator")
    hospital.rules(RULES)
    hospital.kafka.broker.wait_until_ready()
    for topic in TOPICS:
        hospital.kafka.topic(topic, PARTITIONS)
        hospital.kafka.dead_letter_topic(topic)


def listed(counts: Counter[str] | dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def describe(scene: Scene, evidence: Evidence) -> None:
    def grouped(table: str) -> str:
        return listed(
            dict(evidence.rows(f"SELECT state::text, count(*) FROM ward.{table} GROUP BY 1"))
        )

    ((searched, reported),) = evidence.rows(
        "SELECT count(*), (SELECT count(*) FROM ward.duplicate) FROM ward.chunk WHERE in_doubt"
    )
    print(f"""
seed {scene.seed}: {len(evidence.orders):,} records, {len(evidence.letters):,} dead letters, \
{len(evidence.replays):,} replays
workers killed: {scene.killed.total()} ({listed(scene.killed)})
workers frozen: {len(scene.freezes)}; servers killed: {listed(scene.outages)}
people: {listed(scene.actions)}
batches: {grouped("batch")}
entries: {grouped("entry")}
chunks in doubt: {searched:,}; duplicates that ward reported: {reported:,}
""")


def judge(scene: Scene, database: psycopg.Connection) -> list[str]:
    """Prints the verdict, and returns what is wrong."""
    kafka = scene.hospital.kafka
    topics = read_topics(kafka.address, [kafka.name(topic) for topic in TOPICS])
    evidence = Evidence(*topics, database, THRESHOLD, scene.freezes, scene.whys)
    describe(scene, evidence)
    problems = list(scene.crashes)
    if len(evidence.orders) != scene.records:
        problems.append(f"the topics hold {len(evidence.orders)} of {scene.records} records")

    print(f"{'':12}{'found':>8}{'planted':>9}{'caught':>8}")
    for kind, check in checker.CHECKS.items():
        found = list(check(evidence))
        caught = {
            fault.__name__: planted.is_caught(fault, check, evidence, found)
            for fault in planted.FAULTS[kind]
        }
        print(f"{kind:12}{len(found):8}{len(caught):9}{sum(caught.values()):8}", flush=True)
        problems += [f"{kind}: {finding}" for finding in found[:10]]
        problems += [f"the checker missed {name}" for name, seen in caught.items() if not seen]

    if (verified := scene.hospital.ward("audit", "verify", status=None)).status != 0:
        problems.append(f"ward audit verify: {verified.stdout}{verified.stderr}")
    return problems


def keep_logs(directory: Path) -> None:
    for log in directory.glob("*.log"):
        shutil.copy(log, LOGS)
    for server in ("postgres", "kafka"):
        shutil.copy(directory / server / "log", LOGS / f"{server}.log")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--records", "--kills", "--seed"):
        parser.add_argument(option, type=int, required=True)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)

    with contextlib.ExitStack() as stack:
        directory = stack.enter_context(scratch_directory())
        broker = Broker(directory / "kafka")
        stack.callback(broker.kill)
        broker.launch()
        postgres = stack.enter_context(Postgres(directory / "postgres", durable=True))
        stack.callback(keep_logs, directory)
        # A copy, so that a build meanwhile does not change the program under test.
        binary = Path(shutil.copy(ROOT / "build/ward", directory))
        hospital = Hospital(postgres, Kafka(broker), Ward(directory, binary=binary))
        prepare(hospital)
        scene = Scene(hospital, options.records, options.kills, options.seed)
        with ThreadPoolExecutor(16) as pool:
            campaign = Campaign(scene, pool)
            campaign.run()
        scene.say("checking")
        database = stack.enter_context(postgres.connect(hospital.database))
        problems = judge(scene, database)
        problems += [f"no worker was killed at {step}" for step in campaign.workers.missed_steps()]
        if problems:
            dump = (program("pg_dump"), "--format=custom", f"--file={LOGS}/hospital.dump")
            subprocess.run([*dump, postgres.conninfo(hospital.database)], check=True)

    print("", *problems, sep="\n")
    scene.say(f"FAILED; the logs and a dump are in {LOGS}" if problems else "passed")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
