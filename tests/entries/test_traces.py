"""Globs, cluster: and trace:."""

from support import seed
from support.records import Record

W3C = "4bf92f3577b34da6a3ce929d0e0e4736"
XRAY = "1-67891233-abcdef012345678912345678"


def ids(hospital, *words):
    return sorted(row["id"] for row in hospital.json("list", *words))


def test_globs_and_clusters(hospital):
    routes = ["payments.eu/ledger", "payments_eu/ledger", "pay*/mailer", "refunds/billing"]
    for route in routes:
        seed.entries(hospital, seed.cause(hospital, route, route), [60])
    hospital.sql("UPDATE ward.route SET cluster = 'East' WHERE topic = 'refunds'")
    hospital.sql("INSERT INTO ward.cluster (transport, name) VALUES ('kafka', 'East')")
    hospital.sql("INSERT INTO ward.cluster_label VALUES ('kafka', 'prod', 'East')")
    for term, expected in {
        "route:payments.*": [1],
        "route:payments_*": [2],
        "route:payments": [],
        "route:pay%": [],
        "topic:pay*": [1, 2, 3],
        r"topic:pay\*": [3],
        "group:*ill*,mail*": [3, 4],
        "source:*eu-dlt": [1, 2],
        "cluster:default": [1, 2, 3],
        "cluster:east": [4],
        "cluster:PR*": [4],
        "key:K-*": [],
    }.items():
        assert ids(hospital, term) == expected, term
    assert ids(hospital, "not:cluster:prod", "not:route:pay*eu/*") == [3]
    terms = {row["name"]: row["term"] for row in hospital.json("causes", "--by", "route")}
    assert terms["pay*/mailer"] == r"route:pay\*/mailer"


def test_a_trace_is_found_however_it_is_spelled(hospital, kafka):
    low = str(int(W3C[16:], 16))
    headers = [
        [("traceparent", f"00-{W3C}-00f067aa0ba902b7-01")],
        [("b3", f"{W3C[16:]}-e457b5a2e4d86bd1-1")],
        [("x-datadog-trace-id", low)],
        [("X-B3-TraceId", "f" * 16 + W3C[16:])],
        [("X-Amzn-Trace-Id", f"Self=1-67891234-12456789abcdef0123456789;Root={XRAY};Sampled=1")],
        [("traceparent", f"00-{'0' * 32}-{'0' * 16}-00"), ("x-trace-id", "Own-7")],
        [("_datadog", '{"x-datadog-trace-id": "777000777000", "x-datadog-parent-id": "5"}')],
        [("b3", "0")],
    ]
    kafka.dead_letters([Record("{}", f"K-{i}", pairs) for i, pairs in enumerate(headers)])
    hospital.drain()

    def keys(typed):
        return sorted(int(row["key"][2:]) for row in hospital.json("list", f"trace:{typed}"))

    assert keys(W3C.upper()) == keys(f"00-{W3C}-00f067aa0ba902b7-01") == [0, 1, 2]
    assert keys(low) == keys(W3C[16:]) == [0, 1, 2, 3]
    assert keys(XRAY) == keys(XRAY[2:].replace("-", "")) == keys(f"Root={XRAY};Sampled=1") == [4]
    assert keys("own-7,777000777000") == [5, 6]
    assert keys("0" * 32) == keys(W3C[:8]) == []

    hospital.rules("[mask]\nheaders = traceparent\n")
    assert keys(W3C) == keys(low) == []


def test_a_whole_header_that_is_reported_as_the_id_gives_its_id(hospital):
    kept = {
        f"00-{W3C}-00f067aa0ba902b7-01": W3C,
        f"{W3C}-e457b5a2e4d86bd1-1": W3C,
        f"Root={XRAY};Sampled=1": XRAY,
        "4bf92f35-77b3-4da6-a3ce-929d0e0e4736": "4bf92f35-77b3-4da6-a3ce-929d0e0e4736",
        "00-own": "00-own",
    }
    for given in kept:
        hospital.sql("SELECT ward.admit(route => 'orders', trace_id => %s)", [given])
    hospital.drain()
    assert [hospital.json("show", n)[0]["trace_id"] for n in ids(hospital)] == list(kept.values())
    assert (ids(hospital, f"trace:{W3C}"), ids(hospital, f"trace:{XRAY}")) == ([1, 2], [3])
