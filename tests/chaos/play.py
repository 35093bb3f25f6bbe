"""Plays one setting on servers of its own, and has the checker judge. The campaign runs this."""

import argparse
import json
import signal
import subprocess
import traceback
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from chaos import checker, errands, planted
from chaos.evidence import Evidence
from chaos.run import GaveUpError, Run
from chaos.scene import OPERATORS, Scene
from chaos.servers import Servers
from chaos.setting import Setting, Size
from chaos.settings import SETTINGS
from chaos.teams import TEAMS
from support.hospital import Hospital
from support.kafka import Kafka
from support.paths import ROOT
from support.servers.postgres import program
from support.ward import Ward

LOGS = ROOT / "build/chaos"
OUTCOME = "outcome.json"


@dataclass
class Outcome:
    faults: dict[str, int] = field(default_factory=dict)  # that struck, by kind
    work: dict[str, int] = field(default_factory=dict)  # what was done under them
    counts: dict[str, int] = field(default_factory=dict)  # what the checker found
    problems: list[str] = field(default_factory=list)


def listed(counts: Counter[str] | dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items())) or "none"


def describe(scene: Scene, setting: Setting, evidence: Evidence, outcome: Outcome) -> None:
    ((searched, reported),) = evidence.rows(
        "SELECT count(*), (SELECT count(*) FROM ward.duplicate) FROM ward.chunk WHERE in_doubt"
    )
    outcome.work = {
        "records": len(evidence.orders),
        "dead letters": len(evidence.letters),
        "replays": len(evidence.replays),
        "chunks in doubt": searched,
        **{name: errands.count(scene, name) for name in errands.HAPPENINGS},
    }
    outcome.counts["duplicates that ward reported"] = reported
    scene.problems += [f"no {name}" for name in setting.happenings if not outcome.work[name]]
    print(f"seed {scene.seed}; people: {listed(scene.actions)}")
    for table in ("batch", "entry"):
        states = evidence.rows(f"SELECT state::text, count(*) FROM ward.{table} GROUP BY 1")
        print(f"{table} states: {listed(dict(states))}")


def judge(scene: Scene, setting: Setting, evidence: Evidence, outcome: Outcome) -> None:
    problems = scene.problems
    if len(evidence.orders) != max(scene.records, scene.placed):
        problems.append(f"the topics hold {len(evidence.orders)} of {scene.placed} records")
    if not evidence.replays:
        problems.append("nothing was replayed")

    checks = {kind: c for kind, c in checker.CHECKS.items() if kind not in setting.unchecked}
    found = {kind: list(check(evidence)) for kind, check in checks.items()}
    for kind, findings in found.items():
        outcome.counts[kind] = len(findings)
        problems += [f"{kind}: {finding}" for finding in findings[:5]]
    if (verified := scene.hospital.ward("audit", "verify", status=None)).status != 0:
        problems.append(f"ward audit verify: {verified.stdout}{verified.stderr}")

    missed = 0
    faults = [(kind, fault) for kind in checks for fault in setting.planted.get(kind, [])]
    for kind, fault in faults:
        if not planted.is_caught(fault, checks[kind], evidence, found[kind]):
            problems.append(f"the checker missed {fault.__name__}")
            missed += 1
    outcome.work["planted faults caught"] = len(faults) - missed
    outcome.counts["planted faults missed"] = missed


def stage_and_judge(scene: Scene, setting: Setting, servers: Servers, outcome: Outcome) -> None:
    hospital = scene.hospital
    hospital.init()
    hospital.add_login(OPERATORS[-1], "operator")
    hospital.add_login(TEAMS[-1].approver, "approver")
    hospital.rules(scene.rules)
    with setting.stage(scene, servers.directory) if setting.stage else Run(scene) as run:
        try:
            setting.play(run, servers)
        except GaveUpError as error:
            scene.problems.append(str(error))
    with run.evidence() as evidence:
        describe(scene, setting, evidence, outcome)
        judge(scene, setting, evidence, outcome)


def play(name: str, servers: Servers, binary: Path, size: Size, seed: int) -> Outcome:
    setting = SETTINGS[name]
    kafka = Kafka(getattr(servers, setting.kafka)) if setting.kafka else None
    hospital = Hospital(servers.postgres, kafka, Ward(servers.directory, binary=binary))
    topics = [f"orders{n}" for n in range(setting.topics)]
    scene = Scene(hospital, topics, *size, seed, awaited=list(setting.happenings))
    outcome = Outcome(problems=scene.problems)
    try:
        stage_and_judge(scene, setting, servers, outcome)
    except Exception:
        scene.problems.append(traceback.format_exc())
    outcome.faults = {f"kill: {step}": n for step, n in scene.killed.items()} | scene.inflicted
    if scene.problems:
        dump = (program("pg_dump"), "--format=custom", f"--file={LOGS / name}/hospital.dump")
        subprocess.run([*dump, servers.postgres.conninfo(hospital.database)], check=False)
    return outcome


def keep_logs(directory: Path, kept: Path) -> None:
    """The workers' go in one file, in the order in which they started."""
    with (kept / "workers.log").open("wb") as workers:
        for log in sorted(directory.glob("[0-9]*.log"), key=lambda log: int(log.stem)):
            workers.write(b"== %s\n%s" % (log.name.encode(), log.read_bytes()))
    for log in (*directory.glob("*/log"), *directory.glob("cluster/*/log")):
        (kept / f"{'-'.join(log.parent.relative_to(directory).parts)}.log").write_bytes(
            log.read_bytes()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("directory", "binary"):
        parser.add_argument(name, type=Path)
    for name in ("records", "faults", "seed"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    name, size = options.directory.name, Size(options.records, options.faults)
    with Servers(options.directory) as servers:
        servers.callback(keep_logs, options.directory, LOGS / name)
        outcome = play(name, servers, options.binary, size, options.seed)
    (LOGS / name / OUTCOME).write_text(json.dumps(asdict(outcome)))


if __name__ == "__main__":
    main()
