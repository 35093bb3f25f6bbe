"""The hospital is put back to a dump, after it has sent a batch that the dump holds as approved,
and admitted and sent more. New letters come before the workers do, so ids go to other records."""

import subprocess
from dataclasses import replace

from chaos import checker, people, shop
from chaos.evidence import Evidence, gathered
from chaos.planted import as_sent, produced
from chaos.run import Run
from chaos.scene import OPERATORS
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.hospital import Hospital
from support.records import MARKER
from support.servers.postgres import program


def dump(hospital: Hospital) -> bytes:
    command = [program("pg_dump"), "--format=custom", "--schema=ward", hospital.conninfo()]
    return subprocess.check_output(command)


def restore(hospital: Hospital, backup: bytes) -> None:
    hospital.sql("DROP SCHEMA ward CASCADE")
    command = [program("pg_restore"), "--exit-on-error", "--dbname", hospital.conninfo()]
    subprocess.run(command, input=backup, check=True)


def go_back_once(run: Run, count: int) -> None:
    scene, third = run.scene, count // 3
    with run.workers(1):
        run.admit(third)
        batch = run.request()
    run.approve(batch)
    backup, remembered_whys = dump(run.hospital), len(scene.whys)

    with run.workers(2):
        run.settle()
        run.admit(third)
        run.approve(run.request(edited=False))
        run.settle()
    # The plans and approvals of these replays are about to be lost, so they are judged first.
    with gathered(scene) as evidence:
        for kind, check in checker.CHECKS.items():
            found = list(check(evidence))[:5]
            scene.problems += [f"before a restore: {kind}: {finding}" for finding in found]
        scene.before_restore = {replay.place for replay in evidence.replays}

    restore(run.hospital, backup)
    del scene.whys[remembered_whys:]
    scene.inflicted["restore"] += 1
    shop.place(scene, count - 2 * third)
    with run.workers(2):
        run.wait("intake to catch up", run.has_admitted_all)
        people.act(scene, OPERATORS[0], "replay", "state:open")
        run.settle()


def play(run: Run, _: Servers) -> None:
    for count in run.rounds():
        go_back_once(run, count)
    with run.workers(1):
        run.finish()
    if parked := run.scene.rows("SELECT FROM ward.attempt WHERE state = 'unknown'"):
        run.scene.problems.append(f"{len(parked)} outcomes are unknown that the topics show")


def a_marker_given_to_another_record(evidence: Evidence) -> Evidence:
    first, *rest = evidence.replays
    other = next(replay for replay in rest if replay.number != first.number)
    return replace(evidence, replays=[first._replace(marker=other.marker), *rest])


def a_forgotten_replay_sent_as_a_new_entry(evidence: Evidence) -> Evidence:
    worked = checker.successes(evidence)
    forgotten = next(
        replay
        for replay in evidence.replays
        if replay.place in evidence.before_restore and (replay.entry, replay.attempt) in worked
    )
    record = as_sent(evidence, forgotten)
    hospital = record.headers.pop()[1].split(b":")[0]
    record.headers.append((MARKER, hospital + b":999999999:1"))
    return produced(evidence, record)


PLANTED = {"duplicated": [a_marker_given_to_another_record, a_forgotten_replay_sent_as_a_new_entry]}
SETTING = Setting(
    play, PLANTED, usual=Size(records=360, faults=2), long=Size(records=900, faults=5)
)
