"""Which entries, causes and audit records each term selects."""

from support import seed

HOUR = 3600


def ids(hospital, *words, **options):
    return [row["id"] for row in hospital.json("list", *words, **options)]


def test_each_term_and_its_negation(hospital):
    hospital.rules("[route orders/*]\nresolve_within = 4h\n")
    gateway = seed.cause(hospital, "orders/billing", "Gateway said 100%_down", "outage")
    tax = seed.cause(hospital, "invoices/ledger", "Tax id isn't valid", "invalid")
    seed.entries(hospital, gateway, [6 * HOUR, 3 * HOUR, 60])
    seed.entries(hospital, tax, [5 * HOUR, 2 * HOUR, 30])
    seed.act(hospital, "assign", [1, 4], "admin")
    seed.act(hospital, "assign", [5], "operator")
    hospital.sql("UPDATE ward.entry SET changed_at = now() - interval '2 hours'")
    held = seed.act(hospital, "hold", [2, 4], "awaits a fix")["audit"]
    seed.act(hospital, "resolve", [6], "paid by hand")
    hospital.sql("UPDATE ward.entry SET historic = true WHERE id = 3")

    backlog = [1, 4, 2, 5, 3]
    assert ids(hospital) == backlog
    for term, expected in {
        "state:held": [4, 2],
        "reason:invalid,auth": [4, 5],
        f"cause:{gateway}": [1, 2, 3],
        "source:invoices-dlt": [4, 5],
        "route:orders/billing": [1, 2, 3],
        "topic:invoices": [4, 5],
        "group:billing": [1, 2, 3],
        "owner:me": [1, 4],
        "owner:none,operator": [2, 5, 3],
        "key:K-2,K-5": [2, 5],
        "correlation:C-0": [4, 2],
        "age:150m..330m": [4, 2],
        "since:150m": [5, 3],
        "is:overdue": [1],
        "changed:1h": [4, 2],
        "is:historic": [3],
        "failures:2..": [],
        "text:%_DOWN": [1, 2, 3],
        "text:isn't": [4, 5],
    }.items():
        assert ids(hospital, term) == expected, term
        assert ids(hospital, f"not:{term}") == [i for i in backlog if i not in expected], term

    assert ids(hospital, 6, 2, 2**62) == [2, 6]
    assert ids(hospital, f"cause:{2**62}") == []
    assert ids(hospital, "evidence:manual") == [6]
    assert ids(hospital, f"audit:{held}") == [2, 4]
    assert ids(hospital, "until:4h", "--limit", 1) == [1]
    assert ids(hospital, "key:x');DROP/**/TABLE/**/ward.entry;--") == []
    for words in (["owner:none"], ["age:..4h"], ["text:gateway", "state:held"]):
        listed = hospital.json("list", *words)
        counted = {c["id"]: c["backlog"] for c in hospital.json("causes", *words)}
        assert counted == {
            e["cause"]: [x["cause"] for x in listed].count(e["cause"]) for e in listed
        }

    def actions(*words):
        return [row["action"] for row in hospital.json("audit", "list", *words)]

    assert actions(4) == ["hold", "assign"]
    assert actions("actor:operator", "not:action:assign") == ["resolve", "hold"]
    assert actions("text:awaits") == ["hold"]
    assert "apply to the audit" in hospital.ward("audit", "list", "payload:x", status=2).stderr


def test_long_lists_miss_and_repeat_nothing(hospital):
    early = seed.entries(hospital, seed.cause(hospital, "orders/billing", "early"), [90] * 1100)
    late = seed.entries(hospital, seed.cause(hospital, "orders/email", "late"), [30] * 1001)
    seed.act(hospital, "hold", late, "tied in time")
    assert ids(hospital) == early + late
    assert ids(hospital, "state:held") == late
    assert ids(hospital, "cause:1", "--limit", 1050) == early[:1050]
    assert ids(hospital, "text:late", "state:any") == late
    assert ids(hospital, "text:early", "--limit", 3) == early[:3]
