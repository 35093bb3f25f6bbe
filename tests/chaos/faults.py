"""Killing and freezing workers, and killing the servers."""

import random
import signal
import threading
import time

from chaos.scene import Scene
from support.processes import is_stopped
from support.servers.server import Server
from support.waiting import wait_for
from support.ward import Background

# The fault_point() calls that a Kafka source and target pass.
STEPS = (
    "intake-read",
    "intake-staged",
    "intake-admitted",
    "checks-done",
    "replay-ready",
    "replay-intended",
    "replay-held",
    "replay-sent",
    "replay-recorded",
    "recover-claimed",
    "recover-searched",
    "outcomes-read",
    "before-expire",
)
RANDOM = "at random"

# Seconds. A chunk is taken over 15 s after its sender's last word.
FREEZE = 20
WAIT_FOR_STEP = 8

KILLS_PER_FREEZE = 8
KILLS_PER_OUTAGE = 40


class Workers:
    """Each call of keep_one() is a place in which one worker follows another."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._lock = threading.Lock()
        self._armed: list[str] = []
        self._freezes_begun = 0
        self._thawing: list[threading.Timer] = []

    def missed_steps(self) -> list[str]:
        return [step for step in STEPS if not self.scene.killed[step]]

    def is_done(self) -> bool:
        return self.scene.killed.total() >= self.scene.faults and not self.missed_steps()

    def keep_one(self, name: str) -> None:
        dice = self.scene.dice(name)
        while not self.scene.calm.is_set():
            if self._freeze_is_due():
                self._freeze_one(dice)
            else:
                self._kill_one(dice)
        while not self.scene.over.is_set():
            worker = self._start()
            while worker.process.poll() is None and not self.scene.over.wait(0.2):
                continue
            retire(self.scene, worker)

    def wait_for_thaws(self) -> None:
        for timer in self._thawing:
            timer.join()

    def _freeze_is_due(self) -> bool:
        with self._lock:
            due = self._freezes_begun < (self.scene.killed.total() + 4) // KILLS_PER_FREEZE
            self._freezes_begun += due
            return due

    def _choose_step(self, dice: random.Random) -> str:
        """One that has had no kill yet, if no other worker waits for it."""
        with self._lock:
            missed = [step for step in self.missed_steps() if step not in self._armed]
            step = missed[0] if missed else dice.choice([RANDOM, dice.choice(STEPS)])
            if self.scene.outage.is_set():
                step = RANDOM
            self._armed.append(step)
            return step

    def _kill_one(self, dice: random.Random) -> None:
        step = self._choose_step(dice)
        passes = dice.randint(1, 3) if step.startswith(("intake", "replay")) else 1
        worker = self._start(None if step == RANDOM else f"{step}:kill:{passes}")
        self._watch(worker, dice.uniform(0.5, 6) if step == RANDOM else WAIT_FOR_STEP)
        status = worker.process.poll()
        worker.kill()
        with self._lock:
            self._armed.remove(step)
            if status in (None, -signal.SIGKILL):
                self.scene.killed[step if status else RANDOM] += 1
                return
        judge_exit(self.scene, worker, status)

    def _freeze_one(self, dice: random.Random) -> None:
        step = dice.choice(
            [RANDOM, "replay-intended", "replay-held", "replay-sent", "intake-staged"]
        )
        worker = self._start(None if step == RANDOM else f"{step}:stop")
        self._watch(worker, dice.uniform(2, 6) if step == RANDOM else WAIT_FOR_STEP)
        if worker.process.poll() is not None:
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

    def _start(self, fault: str | None = None) -> Background:
        return self.scene.hospital.worker(env={"WARD_FAULT": fault})

    def _watch(self, worker: Background, seconds: float) -> None:
        """The time starts again after an outage, so that workers have to live through one."""
        deadline = time.monotonic() + seconds
        while worker.process.poll() is None and not is_stopped(worker.process.pid):
            if self.scene.outage.is_set():
                deadline = time.monotonic() + seconds
            if time.monotonic() > deadline or self.scene.calm.wait(0.05):
                return


def retire(scene: Scene, worker: Background) -> None:
    """One that was frozen before it reached its step may yet stop itself there."""
    worker.signal(signal.SIGTERM)

    def has_ended() -> bool:
        if is_stopped(worker.process.pid):
            worker.signal(signal.SIGCONT)
        return worker.process.poll() is not None

    wait_for(has_ended, lambda: f"a worker to end:\n{worker.log[-1000:]}")
    judge_exit(scene, worker, worker.wait_for_exit())


def judge_exit(scene: Scene, worker: Background, status: int) -> None:
    """A worker that finds no database at its start says so and ends."""
    if status == 1 and "worker started" not in worker.log:
        scene.over.wait(0.5)
    elif status not in (0, -signal.SIGTERM):
        scene.problems.append(f"worker: status {status}: {worker.log[-1000:]}")


def kill_servers(scene: Scene, servers: dict[str, Server]) -> None:
    """Each in turn, evenly among the kills of workers."""
    dice = scene.dice("servers")
    turns = list(servers) * max(1, scene.faults // KILLS_PER_OUTAGE)
    for turn, name in enumerate(turns, 1):
        while scene.killed.total() < scene.faults * turn / (len(turns) + 1):
            if scene.calm.wait(0.1):
                return
        time.sleep(dice.uniform(0, 1))
        scene.outage.set()
        servers[name].kill()
        scene.say(f"killed {name}, after {scene.killed.total()} workers")
        time.sleep(dice.uniform(0, 2))
        servers[name].start()
        scene.outage.clear()
        scene.inflicted[f"{name} killed"] += 1
