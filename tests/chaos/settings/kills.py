"""Workers are killed and frozen, and PostgreSQL and the broker killed, while people work."""

from chaos import faults, people, planted, shop
from chaos.run import Run
from chaos.scene import OPERATORS, RULES
from chaos.servers import Servers
from chaos.setting import Setting

WORKERS = 3


def play(run: Run, servers: Servers) -> None:
    scene = run.scene
    run.hospital.rules(f"{RULES}[route *{scene.topics[0]}/*]\nkeep_payload = 5s\n")
    workers = faults.Workers(scene)
    for place in range(WORKERS):
        run.begin(workers.keep_one, f"worker {place}")
    victims = {"PostgreSQL": servers.postgres, "the broker": servers.broker}
    outages = run.begin(faults.kill_servers, scene, victims)
    busy = [run.begin(people.operate, scene, login) for login in OPERATORS]
    busy += [run.begin(people.approve, scene), run.begin(shop.place_among_kills, scene)]

    run.wait(
        "enough kills, and one at each step",
        lambda: workers.is_done() and outages.done(),
        240 + 6 * scene.faults,
    )
    scene.calm.set()
    run.wait("people to stop", lambda: all(actor.done() for actor in busy), 180)
    workers.wait_for_thaws()
    run.finish()


SETTING = Setting(play, planted.FAULTS, records=10_000, faults=24, topics=6)
