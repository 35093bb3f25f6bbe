"""The steps that a setting is played with."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

from confluent_kafka import KafkaException

from chaos import errands, faults, people, shop
from chaos.evidence import Evidence, gathered
from chaos.scene import GROUP, OPERATORS, PARTITIONS, Scene
from support.ward import Background, Environment

T = TypeVar("T")

UNFINISHED = """
SELECT FROM ward.batch WHERE state < 'done'
UNION ALL SELECT FROM ward.chunk WHERE open
UNION ALL SELECT FROM ward.entry WHERE state IN ('queued', 'sent') LIMIT 1
"""

UNDER_WAY = "SELECT count(*) FROM ward.entry WHERE state IN ('queued', 'sent')"


class GaveUpError(Exception):
    """The play ends there, and the checker still judges what it left."""


class Run:
    """The application consumes for as long as this is entered."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.hospital = scene.hospital
        self._threads = ThreadPoolExecutor(16)
        self._actors: list[Future] = []

    def __enter__(self) -> Self:
        self.scene.consuming.set()
        self.open()
        return self

    def open(self) -> None:
        for topic in self.scene.topics:
            self.hospital.kafka.topic(topic, PARTITIONS)
            self.hospital.kafka.dead_letter_topic(topic)
        self.begin(shop.run_application, self.scene)

    def evidence(self) -> contextlib.AbstractContextManager[Evidence]:
        return gathered(self.scene)

    def __exit__(self, *_: object) -> None:
        self.scene.calm.set()
        self.scene.over.set()
        self.scene.consuming.set()
        self._threads.shutdown()
        for actor in self._actors:
            actor.result()

    def begin(self, actor: Callable[..., None], *args: object) -> Future:
        self._actors.append(self._threads.submit(actor, *args))
        return self._actors[-1]

    def wait(self, what: str, condition: Callable[[], T], seconds: float = 120) -> T:
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            for actor in self._actors:
                if actor.done():
                    actor.result()
            if time.monotonic() > deadline:
                raise GaveUpError(f"waited {seconds} s for {what}")
            time.sleep(0.3)
        return result

    def rounds(self, spare: int = 0) -> Iterator[int]:
        """One for each fault: its share of the records, other than the spare ones."""
        for left in range(self.scene.faults, 0, -1):
            yield (self.scene.records - spare - self.scene.placed) // left

    @contextlib.contextmanager
    def workers(
        self, count: int, *args: object, env: Environment | None = None
    ) -> Iterator[list[Background]]:
        workers = [self.hospital.worker(*args, env=env) for _ in range(count)]
        try:
            yield workers
        finally:
            for worker in workers:
                faults.retire(self.scene, worker)

    def place(self, count: int) -> None:
        """So many orders, which all fail."""
        shop.place(self.scene, count)

    def admit(self, count: int) -> None:
        self.place(count)
        self.wait("every dead letter to be admitted", self.has_admitted_all)

    def request(self, *options: object, edited: bool = True) -> int:
        """A scheduled replay of all that is open, checked and ready for its approvers.

        First an outsider is refused, two causes are merged, and some entries are edited.
        """
        scene, why = self.scene, people.unique_why("replay")
        dice = scene.dice(why)
        for _ in range(10):
            errands.trespass(scene, dice, OPERATORS[0])
            if errands.count(scene, errands.OUTSIDER_REFUSED):
                break
        errands.merge(scene, dice, OPERATORS[0])
        if edited:
            errands.edit(scene, OPERATORS[0], people.newest(scene, "e.state = 'open'", 20))
        options += tuple(errands.timed(scene, why, 3))
        words = ("replay", "state:open", *options, "--why", why, "--yes")
        (batch,) = self.hospital.json(*words, login=OPERATORS[0])
        self.scene.whys.append(why)
        self.wait_for_state(batch["id"], "pending")
        return batch["id"]

    def approve(self, batch: int) -> None:
        ((*_, teams),) = self.scene.rows(f"{people.WAITING} AND b.id = {batch}")
        for login in people.approvers_of(teams):
            result = people.act(self.scene, login, "batch approve", batch)
            assert result.status == 0, result.stderr

    def state_of(self, batch: int) -> str:
        return self.scene.rows(f"SELECT state::text FROM ward.batch WHERE id = {batch}")[0][0]

    def wait_for_state(self, batch: int, state: str) -> None:
        self.wait(f"batch {batch} to be {state}", lambda: self.state_of(batch) == state)

    def settle(self) -> None:
        """Approves and resumes every batch, until no work is left.

        Only a stall ends the wait: rows requeued one at a time take minutes on a busy machine.
        """
        fewest = math.inf

        def has_advanced() -> bool:
            nonlocal fewest
            people.answer_batches(self.scene)
            before, fewest = fewest, min([fewest, *(n for (n,) in self.scene.rows(UNDER_WAY))])
            return fewest < before or self._is_idle()

        while not self._is_idle():
            self.wait("the batches and replays to advance", has_advanced, 180)

    def finish(self) -> None:
        """Replays what is still open. It needs a worker."""
        self.wait("every dead letter to be admitted", self.has_admitted_all, 180)
        people.act(self.scene, OPERATORS[0], "replay", "state:open")
        self.settle()
        # Brings forward the second look at each chunk that was taken over.
        self.scene.rows("UPDATE ward.hospital SET clock_offset = '2 minutes' RETURNING id")
        looks = "SELECT FROM ward.chunk WHERE look_again_at IS NOT NULL"
        self.wait("the second looks", lambda: not self.scene.rows(looks) and self._is_idle())

    def has_admitted_all(self) -> bool:
        kafka, topics = self.hospital.kafka, self.scene.topics
        try:
            consumed = all(
                sum(kafka.committed(GROUP, topic).values()) == sum(kafka.end_offsets(topic))
                for topic in topics
            )
            letters = sum(sum(kafka.end_offsets(f"{topic}-dlt")) for topic in topics)
        except KafkaException:  # a leader is changing
            return False
        read = self.scene.rows("SELECT sum(position) FROM ward.source_cursor")
        return consumed and read == [(letters,)]

    def _is_idle(self) -> bool:
        return not self.scene.rows(UNFINISHED) and self.has_admitted_all()
