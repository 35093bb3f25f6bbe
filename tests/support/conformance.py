"""What the conformance test needs of a transport. See docs/internals/transports.md."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

LOG_STEPS = ("intake-read", "intake-staged", "intake-admitted")
QUEUE_STEPS = ("queue-taken", "queue-stored", "queue-acknowledged")


class System(ABC):
    """An application, with the place where its failed work ends up. Bodies are compact JSON."""

    evidence = "quiet"  # of a replay that worked
    parks_doubt = True  # a send that a crash left in doubt cannot be looked for
    ordered = True  # replays arrive in the order of their failures
    causes = 2  # that two different errors make: 1 where no error is recorded
    intake_steps = QUEUE_STEPS
    rules = ""  # what the hospital's rules need besides

    @abstractmethod
    def fail(self, payloads: Sequence[bytes], error: str) -> None:
        """Makes a dead letter of each, with this message, and returns once they can be read."""

    @abstractmethod
    def work(self, failing: Collection[bytes] = ()) -> list[bytes]:
        """Handles the replays that wait now, and returns their bodies. `failing` fail again."""
