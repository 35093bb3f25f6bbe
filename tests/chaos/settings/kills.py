"""Workers are killed and frozen, and PostgreSQL and the broker killed, while people work."""

from chaos import errands, faults, planted, storm
from chaos.run import Run
from chaos.servers import Servers
from chaos.setting import Setting, Size


def play(run: Run, servers: Servers) -> None:
    scene = run.scene
    scene.rules += f"[route *{scene.topics[0]}/*]\nkeep_payload = 5s\n"
    victims = {"PostgreSQL": servers.postgres, "broker": servers.own_broker}
    harms = [faults.killing(scene, *victim) for victim in victims.items()]
    storm.play(run, faults.steps_without("queue-"), harms, kills_per_round=60)


SETTING = Setting(
    play,
    planted.FAULTS,
    usual=Size(records=5000, faults=24),
    long=Size(records=20_000, faults=280),
    topics=6,
    happenings=tuple(errands.HAPPENINGS),
    kafka="own_broker",
)
