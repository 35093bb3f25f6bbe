"""Writes the fixture of this schema version. Run it once for each version that is released:

make test-python ARGS=tests/upgrade/freeze.py
"""

import gzip
import json
import subprocess
from dataclasses import replace

from support.records import INVALID, NETWORK, Record, order
from support.servers.postgres import program
from support.waiting import wait_for
from upgrade.reading import FIXTURES, read_whole

ODD = Record(b"\x00\xff", b"K\x1b", [("h", b"a"), ("h", b"\x00\xff"), ("e", b""), ("n", None)])
RULES = """
[replay]
settle = 0s
canary = 0
[approval]
threshold = 3
window = 1s
[route orders]
match = *orders*
fields = id
amount = amount
amount_per = currency
[team jobs]
routes = jobs*
members = operator, operator2, approver
"""


def test_freeze(hospital, kafka):
    def do(*words, login="operator"):
        return hospital.ward(*words, "--yes", login=login)

    def states():
        return [row["state"] for row in hospital.sql("SELECT state FROM ward.entries ORDER BY id")]

    hospital.rules(RULES)
    kafka.dead_letters([ODD, replace(order(2), key=None), *map(order, range(3, 14))], NETWORK)
    hospital.drain()
    hospital.ward("admit", login="reporter", stdin='{"route":"jobs","key":"J","payload":1.10}\n')

    # 3 resolves, 4 returns, 5 is parked, and 6 stays sent.
    application = kafka.application(failure=lambda r: INVALID if r.key == b"ORD-4" else None)
    worker = hospital.worker()
    do("replay", "id:3,4", "--why", "mended")
    wait_for(lambda: states()[2:4] == ["resolved", "open"])
    application.stop()
    do("replay", 6, "--why", "mended")
    wait_for(lambda: states()[5] == "sent")
    worker.stop()
    hospital.sql("SET search_path = ward; SELECT move('{5}', 'parked', 'park', 'send refused')")

    do("hold", 7, "--why", "waits for a fix", "--wake", "36000d")
    do("discard", 8, "--why", "a test order")
    do("assign", "cause:1", "--owner", "me")
    do("note", "cause:1", "--text", "looking into it")
    do("edit", 9, "--file", hospital.file("edit", '{"id":9,"rate":1.10}'), "--why", "by hand")
    do("replay", "id:9,10,11,12", "--why", "waits for approval")
    do("edit", 2, "--set", "currency=USD", "--why", "in bulk")
    do("replay", 2, "--why", "waits for its window", "--at", "300d")
    do("cause", "link", 1, "https://tickets.example/1")
    do("cause", "mute", 2, "--until", "300d", "--why", "known")
    do("erase", 13, "--why", "a request", login="admin")
    do("handoff", "give", "--to", "operator2", "--message", "all yours")
    hospital.drain()
    assert len(set(states())) == 7

    version = hospital.value("SELECT max(version) FROM ward.migration")
    options = ["--no-owner", "--no-privileges", "--inserts", "--schema=ward"]
    dump = subprocess.check_output([program("pg_dump"), *options, hospital.conninfo()], text=True)
    # Without comments, and without the commands that only psql understands.
    lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]
    (FIXTURES / f"schema-{version}.sql.gz").write_bytes(compress("\n".join(lines)))
    expected = json.dumps(read_whole(hospital), indent=1, sort_keys=True)
    (FIXTURES / f"schema-{version}.json").write_text(expected + "\n")


def compress(text):
    return gzip.compress(text.encode(), mtime=0)
