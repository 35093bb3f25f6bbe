"""The setting that every queue transport plays. A transport brings only a `Shop`.

A queue cannot be read again, so the checker goes by a journal of what the application was given.
"""

import contextlib
import hashlib
import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from pathlib import Path

from chaos import people, planted, shop
from chaos.evidence import Evidence, Letter, Order, Place, Replay
from chaos.run import Run
from chaos.scene import OPERATORS, THRESHOLD, Scene
from chaos.servers import Servers
from chaos.setting import Setting

STEPS = (
    "queue-taken",
    "queue-stored",
    "checks-done",
    "replay-intended",
    "replay-held",
    "replay-sent",
    "recover-claimed",
    "replay-recorded",
    "outcomes-read",
)

# A dead letter's place is the attempt that it returns from, or 0, and its order's number. One that
# ward flagged as a possible copy is not counted as stored.
STORED_PLACE = r"""
'', coalesce(f.attempt_n, 0), substring(encode(f.value, 'escape') FROM '"number":(\d+)')::integer
"""
UNFLAGGED = "NOT coalesce(f.context ? 'possible_copy', false)"


class Journal:
    """Every order fails, and some replays do."""

    def __init__(self, scene: Scene) -> None:
        self.orders: dict[int, Order] = {}
        self.replays: list[Replay] = []
        self.letters: dict[Place, Letter] = {}
        self._dice = scene.dice("application")
        self._verdicts: dict[Hashable, bool] = {}
        self._lock = threading.Lock()

    def fails(
        self,
        queue: str,
        body: bytes,
        marker: str | None,
        key: bytes | None = None,
        rest: object = None,
        delivery: Hashable = None,
    ) -> bool:
        """Whether the application is to dead-letter this message.

        `key` is the one that ward should store, and `rest` whatever else a replay must keep. The
        broker's own repeats of a message have an equal `delivery`, and count once.
        """
        with self._lock:
            if delivery is not None and delivery in self._verdicts:
                return self._verdicts[delivery]
            number = json.loads(body)["number"]
            content = hashlib.sha256(repr((key, body, rest)).encode()).digest()
            place, attempt = Place(queue, 0, len(self.orders) + len(self.replays)), 0
            if marker:
                entry, attempt = map(int, marker.split(":")[1:])
                sent = Replay(place, number, content, marker.encode(), entry, attempt, time.time())
                self.replays.append(sent)
            else:
                assert number not in self.orders, f"record {number} came twice without a marker"
                self.orders[number] = Order(place, key, content)
            fails = not marker or self._dice.random() < shop.REPLAYS_THAT_FAIL
            if fails:
                payload = hashlib.sha256(body).digest()
                self.letters[Place("", attempt, number)] = Letter(number, place, payload, key)
            self._verdicts[delivery] = fails
            return fails


class Shop(contextlib.ExitStack, ABC):
    """A broker with the scene's `topics` as queues, and an application that asks the journal.

    Both run from when it is made until it is closed. Its server keeps its files in `directory`.
    """

    config: str  # ward's, for that broker
    steps: tuple[str, ...] = STEPS  # where workers are killed, in this order

    def __init__(self, scene: Scene, journal: Journal, directory: Path) -> None:
        super().__init__()
        self.scene, self.journal, self.directory = scene, journal, directory

    @abstractmethod
    def place(self, queue: str, bodies: list[bytes]) -> None:
        """Each is compact JSON."""

    @abstractmethod
    def is_idle(self) -> bool:
        """Whether the application has finished with all that its queues were given."""

    @abstractmethod
    def disrupt(self) -> str:
        """Does the broker some harm that loses no message, and mends it. Returns what it did."""


class QueueRun(Run):
    def __init__(self, scene: Scene, shop_class: type[Shop], directory: Path) -> None:
        super().__init__(scene)
        self.journal = Journal(scene)
        self._open_shop = lambda: shop_class(scene, self.journal, directory)

    def open(self) -> None:
        self.shop = self._open_shop()
        self.hospital.config(self.shop.config)

    def __exit__(self, *_: object) -> None:
        with self.shop:
            super().__exit__()

    def place(self, count: int) -> None:
        scene = self.scene
        numbers = range(scene.placed, scene.placed + count)
        for n, queue in enumerate(scene.topics):
            self.shop.place(queue, [self._body(i) for i in numbers if i % len(scene.topics) == n])
        scene.placed += count

    def _body(self, number: int) -> bytes:
        dice = self.scene.dice(f"order {number}")
        noise = "".join(dice.choices('aé€🙂"\\\n 0', k=dice.randrange(300)))
        order = {"number": number, "noise": noise}
        return json.dumps(order, separators=(",", ":"), ensure_ascii=False).encode()

    def has_admitted_all(self) -> bool:
        if len(self.journal.orders) < self.scene.placed or not self.shop.is_idle():
            return False
        stored = self.scene.rows(f"SELECT {STORED_PLACE} FROM ward.failure f WHERE {UNFLAGGED}")
        return set(self.journal.letters) <= set(stored)

    @contextlib.contextmanager
    def evidence(self) -> Iterator[Evidence]:
        scene, journal = self.scene, self.journal
        with self.hospital.postgres.connect(self.hospital.database) as database:
            yield Evidence(
                origins=("", scene.topics),
                forbidden=[],
                orders=journal.orders,
                replays=journal.replays,
                letters=journal.letters,
                misdirected=[
                    replay.place
                    for replay in journal.replays
                    if replay.place.topic != journal.orders[replay.number].place.topic
                ],
                database=database,
                threshold=THRESHOLD,
                freezes=scene.freezes,
                whys=scene.whys,
                before_restore=set(),
                stored_place=STORED_PLACE,
                stored_where=UNFLAGGED,
            )


def kill_at(run: QueueRun, step: str) -> None:
    scene = run.scene
    worker = run.hospital.worker(env={"WARD_FAULT": f"{step}:kill"})

    def has_died() -> bool:
        if not scene.rows("SELECT FROM ward.batch WHERE state < 'done'"):
            people.act(scene, OPERATORS[0], "replay", "state:open")
        return worker.process.poll() is not None

    try:
        run.wait(f"a worker to reach {step}", has_died, 60)
    finally:
        worker.kill()
    scene.killed[step] += 1
    # No worker is left, so there is no need to sit out the lease of its chunk.
    scene.rows(
        "UPDATE ward.chunk SET lease_until = lease_until - interval '20 s' WHERE open RETURNING id"
    )


def play(run: QueueRun, _: Servers) -> None:
    scene, steps = run.scene, run.shop.steps
    busy = [run.begin(people.operate, scene, OPERATORS[1]), run.begin(people.approve, scene)]
    last = scene.records // 4
    for turn, count in enumerate(run.rounds(spare=last)):
        run.place(count)
        kill_at(run, steps[turn % len(steps)])
    with run.workers(2):
        run.place(last)
        scene.inflicted[run.shop.disrupt()] += 1
        scene.calm.set()
        run.wait("people to stop", lambda: all(actor.done() for actor in busy))
        run.finish()


def setting(shop_class: type[Shop], records: int = 1000) -> Setting:
    """A queue keeps no order, so that check is left out."""
    return Setting(
        play,
        {kind: some for kind, some in planted.FAULTS.items() if kind != "reordered"},
        records,
        faults=len(shop_class.steps),
        stage=lambda scene, directory: QueueRun(scene, shop_class, directory),
        unchecked=("reordered",),
    )
