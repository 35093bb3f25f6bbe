"""The play of every transport: workers and servers are struck while orders come and people work."""

from chaos import errands, faults, people
from chaos.run import GaveUpError, Run
from chaos.scene import OPERATORS

WORKERS = 3


def place_among_kills(run: Run) -> None:
    """Spreads the orders over the kills to come, and goes on for as long as those take."""
    scene = run.scene
    while not scene.calm.wait(0.5):
        kills_left = max(scene.faults - scene.killed.total(), 0)
        run.place(max(4, (scene.records - scene.placed) // (4 * kills_left + 20)))
    run.place(max(0, scene.records - scene.placed))


def play(
    run: Run, steps: tuple[str, ...], harms: list[faults.Harm], kills_per_round: int = 40
) -> None:
    """Lasts until there were enough kills, one at each step, and one of each happening."""
    scene = run.scene
    scene.hospital.rules(scene.rules + errands.GROUPINGS[0])
    scene.hospital.sql(people.HASTE)
    workers = faults.Workers(scene, steps)
    places = [run.begin(workers.keep_one, f"worker {n}", n < 2) for n in range(WORKERS)]
    busy = [run.begin(faults.harm_servers, scene, harms, kills_per_round)]
    busy += [run.begin(errands.work, scene, login) for login in OPERATORS]
    busy += [run.begin(people.approve, scene), run.begin(place_among_kills, run), *places[2:]]

    def lacking() -> list[str]:
        kills = ["enough kills"] * (scene.killed.total() < scene.faults or not busy[0].done())
        return [*kills, *(f"a kill at {step}" for step in workers.missed_steps()), *scene.awaited]

    try:
        run.wait("the faults", lambda: not lacking(), 300 + 5 * scene.faults)
    except GaveUpError as error:
        scene.problems.append(f"{error}, and still lacked: {', '.join(lacking())}")
    finally:
        scene.calm.set()
        scene.note("the faults are over")
    run.wait("people to stop", lambda: all(actor.done() for actor in busy), 180)
    workers.wait_for_thaws()
    run.finish()
