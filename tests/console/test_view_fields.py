"""From one entry's field to a filter, a column and a breakdown."""

import json
import re

from support.records import Record

RULES = """
[route pay]
match = *
fields = shop
amount = amount
amount_per = currency
[mask]
fields = email
"""


def payment(n, shop, amount, currency):
    value = {
        "shop": shop,
        "amount": amount,
        "currency": currency,
        "till": f"t{n % 2}",
        "email": "a@x.org",
    }
    return Record(json.dumps(value), f"K{n}")


def choose(console, path):
    console.wait_for_text("fields of entry")
    console.type(f"/{path}\r")
    console.wait_for_text("1 field of entry")


def test_a_field_becomes_a_column_a_filter_and_a_breakdown(hospital, kafka):
    hospital.rules(RULES)
    shops = [
        ("north", 1200.5, "EUR"),
        ("north", 3, "EUR"),
        ("north", 7, "USD"),
        ("far south", 1, "EUR"),
    ]
    kafka.dead_letters([payment(n, *shop) for n, shop in enumerate(shops, 1)])
    hospital.drain()
    console = hospital.console(size=(80, 24))
    console.type("2")
    console.wait_for_text("1,204.5 EUR and 7 USD")
    console.type("d")
    choose(console, "shop")
    console.type("\r")
    console.wait_for_text("4 entries in 3 groups", re.compile(r"north +2 +50\.0% +1,203\.5 +EUR"))
    console.type("d")
    choose(console, "till")
    console.type("d")
    console.wait_for_text("2 entries in 2 groups", "field:shop=north field:currency=EUR")
    console.type("\r")
    console.wait_for_text("1 entry", "K2", "SHOP")

    console.type("3")
    console.wait_for_text("4 entries", "far south")
    console.type(".")
    assert "a@x.org" not in console.wait_for_text(re.compile(r"email +masked +\*\*\*"))
    choose(console, "till")
    console.type("c=")
    console.wait_for_text("field:till=t1", "2 entries", "TILL", "K3")

    console.type("3")
    console.wait_for_text("4 entries")
    console.type("/field:")
    assert "email" not in console.wait_for_text("shop=  amount=")
    console.type("sh\t")
    console.wait_for_text('"far south"')
    console.type("n\t\r")
    console.wait_for_text("/ field:shop=north", "3 entries")
    console.type(":breakdown --by currency\r")
    console.wait_for_text("3 entries in 2 groups")
