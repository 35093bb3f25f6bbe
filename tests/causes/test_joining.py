"""Causes that join as evidence comes, and what follows them."""

import json

import pytest

NAMES = ["amber", "birch", "cedar", "dune", "elm", "fern", "grove"]
POLICY = "[policy mend]\nreason = outage\nkind = continuous\ndelay = 1h\n"
FRAMES = "\n\tat com.shop.Billing.charge(Billing.java:7)\n\tat com.shop.Main.run(Main.java:1)\n"


@pytest.fixture
def hospital(hospital):
    hospital.env = {}
    return hospital


def fail(hospital, *reports):
    lines = (json.dumps({"route": "orders", "payload": "{}"} | report) + "\n" for report in reports)
    hospital.ward("admit", stdin="".join(lines), login="reporter")
    hospital.drain()


def tenants(names):
    return [{"key": name, "message": f"no tenant named {name}"} for name in names]


def backlogs(hospital):
    return {c["title"]: c["backlog"] for c in hospital.json("causes")}


def cause_of(hospital, key):
    return hospital.value("SELECT cause FROM ward.entry_rows WHERE key = %s", [key])


def test_owner_note_hold_and_old_id_follow_a_join(hospital):
    fail(hospital, *tenants(NAMES[:4]))
    assert len(backlogs(hospital)) == 4
    old = f"cause:{cause_of(hospital, 'birch')}"
    hospital.ward("assign", old, "--owner", "operator", "--yes", login="operator")
    hospital.ward("note", old, "--text", "ask sales", "--yes", login="operator")
    hospital.ward("hold", "key:cedar", "--why", "wait", "--yes", login="operator")
    fail(hospital, *tenants(NAMES[4:5]))
    fail(hospital, *tenants(NAMES[5:]))

    (cause,) = hospital.json("causes")
    assert f"cause:{cause['id']}" != old
    assert (cause["title"], cause["backlog"]) == ("no tenant named <word>", 7)
    assert (cause["owner"], cause["note"], cause["held"]) == ("operator", "ask sales", 1)
    assert sum(cause["trend"]) == 7
    assert len(hospital.json("list", old)) == 7
    hospital.ward("note", old, "--text", "asked", "--yes", login="operator")
    assert hospital.json("causes")[0]["note"] == "asked"


def test_a_join_changes_no_frozen_batch(hospital):
    hospital.rules("[route orders]\ntarget = orders\n[approval]\nthreshold = 0\n")
    fail(hospital, *tenants(NAMES[:3]))
    hospital.ward("replay", f"cause:{cause_of(hospital, 'birch')}", "--why", "x", "--yes")
    frozen = (
        "SELECT (SELECT array_agg(k::text) FROM ward.batch_cause k), array_agg((id, version)::text)"
    )
    frozen += " FROM ward.entry WHERE state = 'queued'"
    before = hospital.sql(frozen)
    lines = "".join(json.dumps({"route": "orders"} | r) + "\n" for r in tenants(NAMES[3:]))
    hospital.ward("admit", stdin=lines, login="reporter")
    hospital.drain()
    assert list(backlogs(hospital).values()) == [7]
    assert hospital.sql(frozen) == before
    assert [e["key"] for e in hospital.json("list", "batch:1")] == ["birch"]


@pytest.mark.parametrize(
    ("rules", "expected"), [("", [("outage", 7)]), (POLICY, [("unknown", 6), ("outage", 1)])]
)
def test_a_corrected_reason_spreads_only_if_no_policy_comes_with_it(hospital, rules, expected):
    hospital.rules(rules)
    fail(hospital, *tenants(NAMES[:2]))
    hospital.sql("SELECT ward.classify(%s, 'outage')", [cause_of(hospital, "birch")], "operator")
    fail(hospital, *tenants(NAMES[2:5]))
    fail(hospital, *tenants(NAMES[5:]))
    assert [(c["reason"], c["backlog"]) for c in hospital.json("causes")] == expected


def test_a_rule_for_one_value_keeps_it_apart(hospital):
    hospital.rules("[reason gone]\nmessage = named grove\nreason = rejected\n")
    fail(hospital, *tenants(NAMES[:6]))
    fail(hospital, *tenants(NAMES[6:]))
    assert backlogs(hospital) == {"no tenant named <word>": 6, "no tenant named grove": 1}


def test_a_standard_list_is_data_at_once_and_draws_in_no_field(hospital):
    for keys in (["CAD", "email"], ["AUD"], ["NOK", "SEK", "JPY", "total"]):
        fail(hospital, *({"exception": "KeyError", "message": f"'{key}'"} for key in keys))
    assert backlogs(hospital) == {
        "KeyError: <currency>": 5,
        "KeyError: 'email'": 1,
        "KeyError: 'total'": 1,
    }


def test_a_rule_for_one_currency_keeps_it_apart(hospital):
    hospital.rules("[reason barred]\nmessage = for RUB\nreason = rejected\n")
    for codes in (["CAD", "RUB", "AUD"], ["RUB", "AUD", "NOK"]):
        fail(hospital, *({"message": f"no rate for {code}"} for code in codes))
    found = [(c["reason"], c["backlog"]) for c in hospital.json("causes")]
    assert found == [("unknown", 4), ("rejected", 2)]


@pytest.mark.parametrize("step", [1, -1])
def test_phrases_join_once_two_lengths_are_data(hospital, step):
    pairs = [f"{a} {b}" for a, b in zip(NAMES, reversed(NAMES), strict=True)]
    for places in (["rio de janeiro", "a closed port"], NAMES, pairs, ["san jose del cabo"])[
        ::step
    ]:
        fail(hospital, *({"message": f"cannot ship to {place} by air"} for place in places))
    assert backlogs(hospital) == {
        "cannot ship to <word> by air": 16,
        "cannot ship to a closed port by air": 1,
    }


def test_a_fixed_word_beside_data_is_no_phrase(hospital):
    for kind in ("", "tenant ", "region "):
        fail(hospital, *({"message": f"no rate for {kind}{name} in May"} for name in NAMES))
    assert list(backlogs(hospital).values()) == [7, 7, 7]


def test_the_cap_holds_and_keeps_its_evidence(hospital):
    hospital.rules("[causes]\nper_route = 2\n")
    fail(hospital, *tenants(NAMES[:4]))
    assert sorted(backlogs(hospital).values()) == [1, 1, 2]
    fail(hospital, *tenants(NAMES[4:5]))
    assert backlogs(hospital) == {"no tenant named <word>": 5}


def test_a_cause_of_the_first_version_goes_on(hospital):
    """The hashes are those that the release of schema 6 gives."""
    earlier = [
        ({"exception": "KeyError", "message": "'email'"}, "KeyError\\000\\000\\000"),
        (
            {"trace": "java.lang.NullPointerException" + FRAMES},
            "java.lang.NullPointerException\\000com.shop.Billing.charge\\000"
            "at com.shop.Billing.charge(\\000)",
        ),
    ]
    fail(hospital, *(report for report, _ in earlier))
    hospital.sql("DELETE FROM ward.cause_pattern")
    for cause, (_, hashed) in enumerate(earlier, 1):
        hospital.sql(
            """UPDATE ward.cause SET fingerprint = decode(md5(%s::text::bytea), 'hex'),
                                     fingerprint_version = 1, wording = NULL WHERE id = %s""",
            ["\\001" + hashed, cause],
        )
    fail(hospital, {"exception": "KeyError", "message": "'total'"}, earlier[1][0])
    assert [(c["id"], c["backlog"]) for c in hospital.json("causes")] == [(1, 2), (2, 2)]


def test_a_cut_trace_joins_the_whole_one(hospital):
    whole = (
        "com.shop.SaveException: order 17 was not saved"
        + FRAMES
        + "Caused by: java.io.IOException: "
        "disk 3 is gone\n\tat java.io.File.write(File.java:1)\n"
        "\tat com.shop.Disk.put(Disk.java:2)\n"
    )
    ends = [
        "\tat com.sh",
        "Billing.ja",
        "Main.ja",
        "Caused by: java.io.IOE",
        "File.ja",
        "com.shop.Di",
    ]
    cut = [{"trace": whole[: whole.index(end) + len(end)]} for end in ends]
    fail(hospital, *cut[:3])
    fail(hospital, {"trace": whole}, *cut[3:])
    assert backlogs(hospital) == {"IOException: disk <n> is gone": 7}


def test_a_wrapper_in_common_does_not_join_two_roots(hospital):
    wrapper = "a.RunException: failed\n\tat java.a.B.c(B.java:1)\nCaused by: a.IOException: "
    fail(
        hospital,
        {"trace": wrapper + "no disk" + FRAMES},
        {"trace": wrapper + "is closed\n\t... 1 more\n"},
    )
    assert backlogs(hospital) == {"IOException: no disk": 1, "IOException: is closed": 1}


def test_masks_reach_quoted_words_and_later_lines(hospital):
    hospital.rules("[mask patient]\npattern = patient \\d+ '(\\w+)'\n")
    fail(hospital, *({"message": f"Refused:\npatient 7 '{name}' left"} for name in NAMES[:2]))
    assert backlogs(hospital) == {"Refused: patient <n> *** left": 2}
    assert "amber" not in str(hospital.sql("TABLE ward.causes"))


def test_the_consumers_own_bug_has_advice_of_its_own(hospital):
    fail(hospital, {"trace": "java.lang.NullPointerException" + FRAMES})
    (entry,) = hospital.json("list")
    assert (entry["reason"], entry["message"]) == ("unknown", None)
    assert backlogs(hospital) == {"NullPointerException in Billing.charge": 1}
    assert "the consumer's own bug" in hospital.ward("show", entry["id"]).stdout
