"""Who is in which team. The rules are written from this, and the checker goes by it."""

from typing import NamedTuple

from support.hospital import OWNER


class Team(NamedTuple):
    name: str
    topics: tuple[str, ...]
    operator: str  # who is in no other team
    approver: str
    threshold: int | None = None

    @property
    def members(self) -> tuple[str, ...]:
        return *IN_EVERY_TEAM, self.operator, self.approver

    @property
    def rules(self) -> str:
        return (
            f"[team {self.name}]\n"
            f"routes = {', '.join(f'*{topic}*' for topic in self.topics)}\n"
            f"members = {', '.join(self.members)}\n"
            f"approvers = {self.approver}\n"
        ) + (f"threshold = {self.threshold}\n" if self.threshold else "")


IN_EVERY_TEAM = (OWNER, "operator")

# Further topics are nobody's.
TEAMS = (
    Team("payments", ("orders0", "orders2"), "operator2", "approver", threshold=10),
    Team("shipping", ("orders1", "orders3"), "operator3", "approver2"),
)


def team_of(name: str) -> Team | None:
    """Of a topic, queue or route."""
    return next((team for team in TEAMS if any(topic in name for topic in team.topics)), None)
