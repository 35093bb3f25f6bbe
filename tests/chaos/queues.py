"""The setting that every queue transport plays. A transport brings only a `Shop`.

A queue cannot be read again, so the checker goes by a journal of what the application was given.
"""

import contextlib
import hashlib
import json
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path

from chaos import errands, faults, orders, planted, storm
from chaos.evidence import Evidence, Letter, Order, Place, Replay, content_of
from chaos.run import Run
from chaos.scene import THRESHOLD, Scene, Span
from chaos.servers import Servers
from chaos.setting import Setting, Size
from support.records import Failure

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
        self.placed_at: dict[int, float] = {}
        self.waits: dict[str, list[Span]] = defaultdict(list)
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
            content = content_of(key, body, rest)
            place, attempt = Place(queue, 0, len(self.orders) + len(self.replays)), 0
            if marker:
                entry, attempt = map(int, marker.split(":")[1:])
                sent = Replay(place, number, *content, marker.encode(), entry, attempt, time.time())
                self.replays.append(sent)
            else:
                assert number not in self.orders, f"record {number} came twice without a marker"
                self.orders[number] = Order(place, key, *content)
                self.waits[queue].append((self.placed_at[number], time.time()))
            fails = orders.fails(body, marker, self._dice)
            if fails:
                payload = hashlib.sha256(body).digest()
                self.letters[Place("", attempt, number)] = Letter(number, place, payload, key)
            self._verdicts[delivery] = fails
            return fails

    def failure(self, body: str) -> Failure:
        return orders.failure(json.loads(body)["number"], self._dice)


class Shop(contextlib.ExitStack, ABC):
    """A broker with the scene's `topics` as queues, and an application that asks the journal.

    Both run from when it is made until it is closed. Its server keeps its files in `directory`.
    """

    config: str  # ward's, for that broker
    canaries_pass = True  # without a person
    # Retention would take the payloads by which the checker knows a queue's letters.
    steps = faults.steps_without("intake-", "before-expire")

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
    def disrupt(self) -> None:
        """Does the broker some harm that loses no message, mends it, and counts what struck."""


class QueueRun(Run):
    def __init__(self, scene: Scene, shop_class: type[Shop], directory: Path) -> None:
        super().__init__(scene)
        self.journal = Journal(scene)
        self._open_shop = lambda: shop_class(scene, self.journal, directory)
        self._whole = threading.Lock()  # an order whose placing failed might be placed twice
        scene.canaries_pass = shop_class.canaries_pass

    def open(self) -> None:
        self.shop = self._open_shop()
        self.hospital.config(self.shop.config)

    def __exit__(self, *_: object) -> None:
        with self.shop:
            super().__exit__()

    def place(self, count: int) -> None:
        scene = self.scene
        numbers = range(scene.placed, scene.placed + count)
        bodies = [orders.body(number, scene.dice(f"order {number}")) for number in numbers]
        with self._whole:
            self.journal.placed_at |= dict.fromkeys(numbers, time.time())
            for n, queue in enumerate(scene.topics):
                self.shop.place(queue, bodies[n :: len(scene.topics)])
        scene.placed += count

    def disrupt(self) -> None:
        with self._whole:
            self.shop.disrupt()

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
                outages=scene.outages,
                windows=scene.windows,
                edits=scene.edits,
                whys=scene.whys,
                before_restore=set(),
                stored_place=STORED_PLACE,
                stored_where=UNFLAGGED,
                waits=journal.waits,
            )


def play(run: QueueRun, servers: Servers) -> None:
    harms = [faults.killing(run.scene, "PostgreSQL", servers.postgres), run.disrupt]
    storm.play(run, run.shop.steps, harms)


def setting(shop_class: type[Shop]) -> Setting:
    """A queue keeps no order, so that check is left out."""
    return Setting(
        play,
        planted.FAULTS,
        usual=Size(records=400, faults=len(shop_class.steps)),
        long=Size(records=4000, faults=280),
        happenings=tuple(errands.HAPPENINGS),
        kafka=None,
        stage=lambda scene, directory: QueueRun(scene, shop_class, directory),
        unchecked=("reordered",),
    )
