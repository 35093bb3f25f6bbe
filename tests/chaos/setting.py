"""A setting is a place in which ward runs, and the faults that it meets there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from chaos.errands import SCRIPTED
from chaos.planted import Fault
from chaos.run import Run
from chaos.scene import Scene
from chaos.servers import Servers


class Size(NamedTuple):
    records: int
    faults: int


@dataclass(frozen=True)
class Setting:
    play: Callable[[Run, Servers], None]
    planted: dict[str, list[Fault]]  # by the check that must catch them
    usual: Size
    long: Size
    topics: int = 2
    happenings: tuple[str, ...] = SCRIPTED  # it fails without one of each
    kafka: Literal["shared_broker", "own_broker", "cluster"] | None = "shared_broker"
    stage: Callable[[Scene, Path], Run] | None = None  # in place of Kafka; see queues.py
    unchecked: tuple[str, ...] = ()  # what its transport does not promise
