"""Replays to a slow endpoint, beside a script that makes one call at a time."""

import json
import time
import urllib.request
from collections.abc import Callable

from support.batches import ask, quick_rules
from support.hospital import Hospital
from support.shop import Reply, Shop
from support.waiting import wait_for

CALLS = 4000  # at the usual size of the benchmark
SCRIPT_CALLS = 100
CONCURRENCY = 32
ANSWER_SECONDS = 0.05


def slow_answer(_: object) -> Reply:
    time.sleep(ANSWER_SECONDS)
    return Reply()


def script_rate(url: str) -> float:
    began = time.monotonic()
    for number in range(SCRIPT_CALLS):
        urllib.request.urlopen(f"{url}/{number}", b"{}").close()
    return SCRIPT_CALLS / (time.monotonic() - began)


def measure(hospital: Hospital, count: int, say: Callable[..., None]) -> None:
    def reached(condition: str) -> None:
        query = f"SELECT {condition} FROM ward.batch"
        wait_for(lambda: hospital.value(query), condition, timeout=600, interval=0.05)

    with Shop() as shop:
        shop.answer = slow_answer
        script = script_rate(shop.url)
        shop.requests.clear()

        hospital.config(f"[hook h]\nurl = {shop.url}/{{key}}\nconcurrency = {CONCURRENCY}\n")
        quick_rules(hospital, "[route r]\ntarget_hook = h\n", threshold=0)
        failure = {"route": "r", "payload": "{}", "exception": "KeyError"}
        lines = (json.dumps(failure | {"key": str(number)}) for number in range(count))
        hospital.ward("admit", stdin="\n".join(lines), login="reporter")
        hospital.drain()
        batch = ask(hospital)
        worker = hospital.worker()
        reached("state = 'pending'")
        hospital.sql("SELECT ward.approve_batch(%s)", [batch["id"]], login="approver")
        began = time.monotonic()
        reached(f"resolved = {count}")
        rate = count / (time.monotonic() - began)
        worker.stop()
        assert sorted(int(request.path[1:]) for request in shop.requests) == list(range(count))

    rates = f"{rate:,.0f}/s", f"one at a time {script:,.0f}/s"
    say(f"hook replay, {count:,}, {CONCURRENCY} at once", *rates, rate / script, "10x or more")
