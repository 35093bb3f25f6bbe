"""A hospital as a large company has one: forty long routes that look alike, three teams, a day of
alerts, and the batches of a busy policy."""

import itertools

from support import seed
from support.hospital import Hospital

SERVICES = {
    "payments": "authorised captured refunded disputed settled voided reversed payout",
    "checkout": "basket address voucher delivery invoice receipt",
    "identity": "signup consent password session profile closure",
}
ROUTES = [
    f"prod.{region}.{team}.{event}.events.v2/{team}-{event}-consumer"
    for team, events in SERVICES.items()
    for event, region in itertools.product(events.split(), ("eu-west-1", "us-east-1"))
]
WORST = ROUTES[4]  # refunded, in eu-west-1
QUIET = ROUTES[5]  # refunded, in us-east-1
NEWEST = ROUTES[16]  # basket, in eu-west-1: the last to raise an alert
POLICY_BATCHES = 60

RULES = (
    "[approval]\nthreshold = 2\n[alert deep]\nwhen = backlog\nabove = 2\nby = route\n"
    + "".join(
        f"[team {team}]\nroutes = *.{team}.*\nmembers = operator, approver, admin\n"
        for team in SERVICES
    )
)


def fill(hospital: Hospital) -> None:
    """The worst route has failed for three hours and still does; the others have stopped."""
    hospital.rules(RULES)
    for route in ROUTES:
        ages = {WORST: range(40, 11000, 20), QUIET: range(7300, 18300, 100)}.get(route)
        title = "Gateway returned 503" if route == WORST else "Read timed out after 30000 ms"
        cause = seed.cause(hospital, route, title)
        seed.entries(hospital, cause, list(ages or (80000, 70000, 60000)))
    hospital.sql(
        """UPDATE cause c
           SET last_seen = (SELECT max(failed_at) FROM entry WHERE cause_id = c.id)"""
    )
    hospital.sql(
        """INSERT INTO alert (name, subject, message, since)
           SELECT 'deep', 'route:' || name, format('the backlog of %%s is 3, above 2', name),
                  clock() - CASE name WHEN %s THEN 1 ELSE 30 * id END * interval '1 minute'
           FROM route ORDER BY 4""",
        [NEWEST],
    )
    hospital.ward("assign", "cause:5", "--owner", "operator", "--yes", login="operator")
    hospital.ward("discard", "cause:1", "--why", "test orders", "--yes", login="operator")
    hospital.sql(
        """INSERT INTO batch (kind, state, requester, policy, why, requested_at, ended_at)
           SELECT 'replay', 'done', 'policy:patient', 'patient', 'retry of cause 6', at, at
           FROM generate_series(%s, 1, -1) n,
                LATERAL (SELECT clock() - n * interval '20 minutes') t (at)""",
        [POLICY_BATCHES],
    )
