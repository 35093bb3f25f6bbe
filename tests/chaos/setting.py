"""A setting is a place in which ward runs, and the faults that it meets there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from chaos.planted import Fault
from chaos.run import Run
from chaos.scene import Scene
from chaos.servers import Servers


@dataclass(frozen=True)
class Setting:
    play: Callable[[Run, Servers], None]
    planted: dict[str, list[Fault]]  # by the check that must catch them
    records: int
    faults: int
    topics: int = 2
    replicated: bool = False  # its topics are on the three brokers
    stage: Callable[[Scene, Path], Run] | None = None  # in place of Kafka; see queues.py
    unchecked: tuple[str, ...] = ()  # what its transport does not promise
