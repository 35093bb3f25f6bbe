"""What an order holds on every transport, and how the application fails it."""

import json
import random
import re

from support.records import INVALID, NETWORK, OUTAGE, Failure

REPLAYS_THAT_FAIL = 0.1

# The first replay of an order of this amount always fails, and so does a canary of such orders.
UNLUCKY = 13

# An edit sets the amount to a number above this, which no other edit uses.
LARGEST_AMOUNT = 1000

TENANTS = ("amber", "birch", "cedar", "delta", "ember", "fjord")
ORDERS_PER_BUG = 150

_AMOUNT = re.compile(rb'^(\{"number":\d+,"amount":)(\d+)')


def body(number: int, dice: random.Random) -> bytes:
    order = {
        "number": number,
        "amount": UNLUCKY if dice.random() < 0.1 else dice.randrange(100, LARGEST_AMOUNT),
        "kind": dice.choice(["Placed", "Changed", "Refunded"]),
        "noise": "".join(dice.choices('aé€🙂"\\\n 0', k=dice.randrange(100))),
    }
    return json.dumps(order, separators=(",", ":"), ensure_ascii=False).encode()


def amount_of(value: bytes) -> int | None:
    found = _AMOUNT.match(value)
    return int(found[2]) if found else None


def without_amount(value: bytes) -> bytes:
    """The bytes that no edit may change."""
    return _AMOUNT.sub(rb"\1", value)


def fails(value: bytes, marker: str | None, dice: random.Random) -> bool:
    if not marker or (marker.endswith(":1") and amount_of(value) == UNLUCKY):
        return True
    return dice.random() < REPLAYS_THAT_FAIL


def failure(number: int, dice: random.Random) -> Failure:
    """New bugs keep coming, and the tenants' causes join by themselves."""
    bug = "".join(chr(ord("a") + int(digit)) for digit in str(number // ORDERS_PER_BUG))
    novel = Failure(f"com.shop.Step{bug}Exception", "the step is not supported")
    tenant = Failure("com.shop.TenantException", f"no tenant named {dice.choice(TENANTS)}")
    return dice.choice([NETWORK, OUTAGE, INVALID, novel, tenant])
