"""Plays each setting in a hospital of its own, and then has the checker judge."""

import argparse
import contextlib
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from chaos import checker, planted
from chaos.evidence import Evidence
from chaos.run import GaveUpError, Run
from chaos.scene import OPERATORS, RULES, Scene
from chaos.servers import Servers
from chaos.setting import Setting
from chaos.settings import SETTINGS
from support.hospital import Hospital
from support.kafka import Kafka
from support.paths import ROOT
from support.servers.postgres import program
from support.services import scratch_directory
from support.ward import Ward

LOGS = ROOT / "build/chaos"


def prepare(scene: Scene) -> None:
    hospital = scene.hospital
    hospital.init()
    hospital.add_login(OPERATORS[-1], "operator")
    hospital.rules(RULES)


def listed(counts: Counter[str] | dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items())) or "none"


def describe(scene: Scene, evidence: Evidence) -> None:
    def grouped(table: str) -> str:
        return listed(
            dict(evidence.rows(f"SELECT state::text, count(*) FROM ward.{table} GROUP BY 1"))
        )

    ((searched, reported),) = evidence.rows(
        "SELECT count(*), (SELECT count(*) FROM ward.duplicate) FROM ward.chunk WHERE in_doubt"
    )
    print(f"""\
seed {scene.seed}: {len(evidence.orders):,} records, {len(evidence.letters):,} dead letters, \
{len(evidence.replays):,} replays
workers killed: {listed(scene.killed)}
other faults: {listed(scene.inflicted)}
people: {listed(scene.actions)}
batches: {grouped("batch")}
entries: {grouped("entry")}
chunks in doubt: {searched:,}; duplicates that ward reported: {reported:,}
""")


def judge(scene: Scene, setting: Setting, evidence: Evidence) -> None:
    """Prints the verdict, and adds what is wrong to the scene's problems."""
    problems = scene.problems
    if len(evidence.orders) != scene.records:
        problems.append(f"the topics hold {len(evidence.orders)} of {scene.records} records")

    print(f"{'':12}{'found':>8}{'planted':>9}{'caught':>8}")
    for kind, check in checker.CHECKS.items():
        if kind in setting.unchecked:
            continue
        found = list(check(evidence))
        caught = {
            fault.__name__: planted.is_caught(fault, check, evidence, found)
            for fault in setting.planted.get(kind, [])
            if evidence.replays
        }
        print(f"{kind:12}{len(found):8}{len(caught):9}{sum(caught.values()):8}", flush=True)
        problems += [f"{kind}: {finding}" for finding in found[:5]]
        problems += [f"the checker missed {name}" for name, seen in caught.items() if not seen]

    if not evidence.replays:
        problems.append("nothing was replayed")
    if (verified := scene.hospital.ward("audit", "verify", status=None)).status != 0:
        problems.append(f"ward audit verify: {verified.stdout}{verified.stderr}")


def passes(name: str, servers: Servers, options: argparse.Namespace) -> bool:
    setting = SETTINGS[name]
    print(f"\n== {name}", flush=True)
    kafka = None
    if not setting.stage:
        kafka = Kafka(servers.cluster if setting.replicated else servers.broker)
    directory = servers.directory / name
    directory.mkdir()
    hospital = Hospital(servers.postgres, kafka, Ward(directory, binary=options.binary))
    scene = Scene(
        hospital,
        topics=[f"orders{n}" for n in range(setting.topics)],
        records=options.records or setting.records,
        faults=options.kills or setting.faults,
        seed=options.seed,
    )
    prepare(scene)
    with setting.stage(scene, directory) if setting.stage else Run(scene) as run:
        try:
            setting.play(run, servers)
        except GaveUpError as error:
            scene.problems.append(str(error))
    with run.evidence() as evidence:
        describe(scene, evidence)
        judge(scene, setting, evidence)
    if scene.problems:
        dump = (program("pg_dump"), "--format=custom", f"--file={LOGS}/{name}.dump")
        subprocess.run([*dump, servers.postgres.conninfo(hospital.database)], check=True)
        print("", *scene.problems, sep="\n")
    scene.say(f"{name} {'FAILED' if scene.problems else 'passed'}")
    return not scene.problems


def keep_logs(directory: Path) -> None:
    for pattern in ("*/*.log", "*/log", "*/*/log"):
        for log in directory.glob(pattern):
            shutil.copy(log, LOGS / "-".join(log.relative_to(directory).parts))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--binary", type=Path, default=ROOT / "build/ward")
    parser.add_argument("--records", type=int)
    parser.add_argument("--kills", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)
    started = time.monotonic()

    with contextlib.ExitStack() as stack:
        directory = stack.enter_context(scratch_directory())
        stack.callback(keep_logs, directory)
        servers = stack.enter_context(Servers(directory))
        # A copy, so that a build meanwhile does not change the program under test.
        options.binary = Path(shutil.copy(options.binary, directory))
        chosen = [name for name in SETTINGS if name in options.settings]
        failed = [name for name in chosen if not passes(name, servers, options)]

    verdict = f"FAILED: {', '.join(failed)}; logs and dumps are in {LOGS}" if failed else "passed"
    print(f"\n{time.monotonic() - started:5.0f} s  {verdict}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
