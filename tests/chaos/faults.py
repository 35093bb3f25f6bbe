"""Killing and freezing workers, and harming the servers. Only a fault that struck is counted."""

import random
import re
import signal
import threading
import time
from collections.abc import Callable

from chaos import people
from chaos.scene import Scene
from support.paths import ROOT
from support.processes import is_stopped
from support.servers.server import Server
from support.waiting import wait_for
from support.ward import Background

# Every fault_point() in the source.
STEPS = sorted(
    {
        step
        for path in (ROOT / "tui").rglob("*.c")
        for step in re.findall(r'fault_point\("([^"]+)"\)', path.read_text())
    }
)

MID_WRITE = "mid-write"
WRITING = """
SELECT FROM pg_stat_activity a JOIN pg_locks l USING (pid)
WHERE a.application_name = '{}' AND a.backend_xid IS NOT NULL AND l.mode = 'RowExclusiveLock'
  AND l.relation IN ('ward.failure'::regclass, 'ward.attempt'::regclass) LIMIT 1
"""

# Seconds. The first is longer than any lease.
FREEZE = 20
WAIT_FOR_STEP = 8
WAIT_FOR_WRITE = 5

KILLS_PER_FREEZE = 12
FROZEN_AT = ("replay-intended", "replay-held", "replay-sent", "intake-staged", "queue-stored")

# Does a server some harm that loses nothing, mends it, and counts it.
Harm = Callable[[], None]


def steps_without(*prefixes: str) -> tuple[str, ...]:
    return tuple(step for step in STEPS if not step.startswith(prefixes))


class Workers:
    """Each call of keep_one() is a place in which one worker follows another."""

    def __init__(self, scene: Scene, steps: tuple[str, ...]) -> None:
        self.scene = scene
        self.steps = steps
        self._lock = threading.Lock()
        self._freezes_begun = 0
        self._thawing: list[threading.Timer] = []

    def missed_steps(self) -> list[str]:
        """None are asked of a run with fewer faults than steps."""
        asked = self.steps if self.scene.faults >= len(self.steps) else []
        return [step for step in asked if not self.scene.killed[step]]

    def is_done(self) -> bool:
        return self.scene.killed.total() >= self.scene.faults and not self.missed_steps()

    def keep_one(self, name: str, stays: bool) -> None:
        """One that `stays` goes on, unharmed, after the faults."""
        dice = self.scene.dice(name)
        while not self.scene.calm.is_set() and not self.is_done():
            if self._freeze_is_due():
                self._freeze_one(dice)
            else:
                self._kill_one(dice)
        while stays and not self.scene.over.is_set():
            worker = self.scene.hospital.worker()
            while worker.process.poll() is None and not self.scene.over.wait(0.2):
                continue
            retire(self.scene, worker)

    def wait_for_thaws(self) -> None:
        for timer in self._thawing:
            timer.join()

    def _freeze_is_due(self) -> bool:
        kills = min(self.scene.killed.total(), self.scene.faults)
        with self._lock:
            due = self._freezes_begun < (kills + KILLS_PER_FREEZE - 4) // KILLS_PER_FREEZE
            self._freezes_begun += due
            return due

    def _choose_step(self, dice: random.Random) -> str:
        """First those that have had no kill. A search needs a sender to die before it."""
        missed = self.missed_steps()
        if any(step.startswith("recover") for step in missed):
            missed.append("replay-sent")
        return dice.choice(missed or [MID_WRITE, MID_WRITE, *self.steps])

    def _kill_one(self, dice: random.Random) -> None:
        step = self._choose_step(dice)
        is_frequent = step.startswith(("intake", "queue", "replay")) and not self.missed_steps()
        worker, struck = self._stalk(dice, step, f"kill:{dice.randint(1, 1 + is_frequent)}")
        if not struck:
            retire(self.scene, worker, may_die=step != MID_WRITE)
            return
        worker.kill()
        with self._lock:
            self.scene.killed[struck] += 1

    def _freeze_one(self, dice: random.Random) -> None:
        step = dice.choice([MID_WRITE, *(step for step in FROZEN_AT if step in self.steps)])
        worker, struck = self._stalk(dice, step, "stop")
        if not struck:
            with self._lock:
                self._freezes_begun -= 1
            retire(self.scene, worker)
            return
        worker.signal(signal.SIGSTOP)
        self.scene.freezes.append((time.time(), time.time() + FREEZE))
        self.scene.inflicted["worker frozen"] += 1
        timer = threading.Timer(FREEZE, self._thaw, [worker])
        timer.start()
        self._thawing.append(timer)

    def _thaw(self, worker: Background) -> None:
        """Gives it time to act on what it believed before."""
        worker.signal(signal.SIGCONT)
        self.scene.over.wait(3)
        retire(self.scene, worker)

    def _stalk(self, dice: random.Random, step: str, fault: str) -> tuple[Background, str | None]:
        """Starts a worker, and waits until it strikes itself at the step or, failing that, is seen
        writing failures or attempts. Says which it was, if either.

        The time starts again after an outage, so that workers have to live through one.
        """
        scene, name = self.scene, f"worker{people.serial()}"
        database = scene.hospital.pool or scene.hospital.postgres
        conninfo = database.conninfo(scene.hospital.database, "worker")
        worker = scene.hospital.worker(
            env={
                "WARD_DATABASE": f"{conninfo} application_name={name}",
                "WARD_FAULT": None if step == MID_WRITE else f"{step}:{fault}",
            }
        )
        patience = dice.uniform(0.3, 2) if step == MID_WRITE else WAIT_FOR_STEP
        since = time.monotonic()
        while not scene.calm.wait(0.08):
            status = worker.process.poll()
            if status == -signal.SIGKILL or is_stopped(worker.process.pid):
                return worker, step
            if scene.outage.is_set():
                since = time.monotonic()
            waited = time.monotonic() - since
            if status is not None or waited > patience + WAIT_FOR_WRITE:
                break
            if waited > patience and scene.rows(WRITING.format(name)):
                return worker, MID_WRITE
        return worker, None


def retire(scene: Scene, worker: Background, may_die: bool = False) -> None:
    """One that has not reached its step may yet stop itself there or, if it `may_die`, do that."""
    worker.signal(signal.SIGTERM)

    def has_ended() -> bool:
        if is_stopped(worker.process.pid):
            worker.signal(signal.SIGCONT)
        return worker.process.poll() is not None

    try:
        wait_for(has_ended, lambda: f"a worker to end:\n{worker.log[-1000:]}")
    finally:
        worker.kill()
    status = worker.wait_for_exit()
    # A worker that finds no database at its start says so and ends.
    if status == 1 and "worker started" not in worker.log:
        scene.over.wait(0.5)
    elif status not in (0, -signal.SIGTERM) and not (may_die and status == -signal.SIGKILL):
        scene.problems.append(f"worker: status {status}: {worker.log[-1000:]}")


def killing(scene: Scene, name: str, server: Server) -> Harm:
    dice = scene.dice(name)

    def harm() -> None:
        server.kill()
        time.sleep(dice.uniform(0, 2))
        server.start()
        scene.inflicted[f"{name} killed"] += 1

    return harm


def harm_servers(scene: Scene, harms: list[Harm], kills_per_round: int) -> None:
    """Each in turn, evenly among the kills of workers."""
    dice = scene.dice("servers")
    turns = harms * max(1, scene.faults // kills_per_round)
    for turn, harm in enumerate(turns, 1):
        while scene.killed.total() < scene.faults * turn / (len(turns) + 1):
            if scene.calm.wait(0.1):
                return
        time.sleep(dice.uniform(0, 1))
        began = time.time()
        scene.outage.set()
        harm()
        scene.outage.clear()
        scene.outages.append((began, time.time()))
        scene.note(f"harmed a server, after {scene.killed.total()} workers")
