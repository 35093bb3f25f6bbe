"""Fields of payloads as filters, columns and sums, whether they are declared or not."""

import csv
import gzip
import io
import json
import re
import signal

import pytest

from support import teams
from support.records import Record
from support.servers.listening import serve
from support.servers.receivers import Registry, framed
from support.waiting import wait_for

ROUTE = "[route pay]\nmatch = *\nfields = shop, amount\namount = amount\namount_per = currency\n"
PAYMENTS = [
    '{"shop":"north","amount":1000.10,"currency":"EUR","who":{"vat":"DE1","email":"a@x.org"}}',
    '{"shop":"north","amount":"0.20","currency":"EUR","who":{"email":"b@x.org"}}',
    '{"shop":"north","amount":18446744073709551615,"currency":"USD","note":"=1+1"}',
    '{"shop":"south, west","amount":-5,"currency":"EUR"}',
    '{"shop":"south, west","amount":"12,50","currency":"EUR"}',
    '{"amount":7}',
    '{"shop":"north","amo',
]
STAKE = "995.30 EUR and 18,446,744,073,709,551,615 USD; 3 without an amount"


@pytest.fixture
def registry():
    yield from serve(Registry)


def admit(hospital, kafka, topic="orders"):
    records = [
        Record(text, f"K{n}", [("Tenant", f"t{n % 2}")]) for n, text in enumerate(PAYMENTS, 1)
    ]
    kafka.dead_letters(records, topic=topic)
    hospital.drain()


def ids(hospital, *words, **options):
    return [row["id"] for row in hospital.json("list", *words, **options)]


def stake(hospital, *words, **options):
    return hospital.json("causes", *words, **options)[0]["stake"]


def refusal(hospital, *words, **options):
    result = hospital.ward(*words, status=None, **options)
    assert result.status != 0
    return result.stderr


@pytest.mark.parametrize("rules", ["", ROUTE], ids=["scanned", "declared"])
def test_filters_and_breakdowns_give_the_same_either_way(hospital, kafka, rules):
    hospital.rules(rules + "[causes]\nper_route = 9\n")
    admit(hospital, kafka)
    assert ids(hospital, "field:shop=north") == [1, 2, 3]
    assert ids(hospital, 'field:shop=east,"south, west"', "field:amount=..0") == [4]
    assert ids(hospital, "field:amount=0.2..1000.1") == [1, 2, 6]
    assert ids(hospital, "field:amount=18446744073709551614") == []
    assert ids(hospital, "field:who.vat", "field:header:tenant=t1", "field:key=K1") == [1]
    others = hospital.ward("list", "not:field:shop=north", "--json")
    assert [row["id"] for row in others.json] == [4, 5, 6]
    assert "1 entry was passed over" in others.stderr

    rows = hospital.json("breakdown", "--by", "shop,currency", "--sum", "amount")
    assert {(*r["by"], r["unreadable"]): (r["entries"], r["not_summed_why"]) for r in rows} == {
        ("north", "EUR", False): (2, None),
        ("north", "USD", False): (1, None),
        ("south, west", "EUR", False): (2, '1 not a number ("12,50")'),
        (None, None, False): (1, "1 without a currency" if rules else None),
        (None, None, True): (1, "1 unreadable"),
    }
    assert {"1000.30", "-5", "18446744073709551615"} < {row["sum"] for row in rows}
    for row in (row for row in rows if row["term"]):
        assert len(ids(hospital, row["term"])) == row["entries"]

    held = hospital.ward("hold", "field:amount=500..", "--why", "large", "--yes")
    assert "passed over" in held.stdout + held.stderr
    assert ids(hospital, "state:held") == [1, 3]


def test_columns_and_their_export(hospital, kafka):
    hospital.rules(ROUTE)
    admit(hospital, kafka)
    assert re.search(r"KEY +shop +amount +MESSAGE", hospital.ward("list", login="viewer").stdout)
    assert hospital.json("list", 1, "--columns", "who.vat,$.amount,none")[0]["fields"] == {
        "who.vat": "DE1",
        "amount": "1000.10",
        "none": None,
    }
    text = hospital.ward("export", "--columns", "amount,note,key").stdout
    rows = [
        (r["amount"], r["field:note"], r["field:key"]) for r in csv.DictReader(io.StringIO(text))
    ]
    assert rows[2:4] == [("18446744073709551615", "'=1+1", "K3"), ("-5", "", "K4")]
    assert rows[6] == ("?", "?", "K7")
    audited = hospital.value("SELECT detail ->> 'scope' FROM ward.audit WHERE action = 'export'")
    assert audited == "all --columns amount,note,key"

    assert ids(hospital, "field:currency=USD", login="viewer") == [3]
    for words in (
        ["list", "field:who.vat"],
        ["export", "--columns", "who"],
        ["breakdown", "--by", "who"],
    ):
        assert "no route declares" in refusal(hospital, *words, login="viewer")
    assert "field:amount=5" in refusal(hospital, "list", "payload.amount:5")
    assert "field:who.vat=DE1" in hospital.ward("list", "who.vat:DE1").stderr


def test_what_is_at_stake_follows_every_change(hospital, kafka):
    admit(hospital, kafka)
    assert stake(hospital) is None
    hospital.rules(ROUTE)
    assert stake(hospital) == "7 not read"
    unread = hospital.ward("breakdown", "--by", "shop", login="viewer")
    assert "not read by a worker" in unread.stderr
    early = hospital.json("breakdown", "--by", "shop", "--sum", "amount")
    assert [(r["per"], r["sum"]) for r in early if r["by"] == ["north"]] == [
        ("EUR", "1000.30"),
        ("USD", "18446744073709551615"),
    ]
    hospital.ward("replay", 1, 2, "--to", kafka.topic("other"), "--why", "x", "--yes")
    assert hospital.json("batch", "show", 1)[0]["stake"] == "2 not read"

    hospital.drain()
    assert (
        hospital.json("breakdown", "--by", "shop", "--sum", "amount", login="viewer")[:3]
        == early[:3]
    )
    assert stake(hospital, login="viewer") == STAKE
    assert stake(hospital, "state:queued") == stake(hospital, "key:K1,K2") == "1,000.30 EUR"
    assert STAKE in hospital.ward("cause", "show", 1).stdout
    assert "2 entries, 1,000.30 EUR" in hospital.ward("batch", "show", 1).stdout
    assert "1 entry, -5 EUR" in hospital.ward("replay", 4, "--why", "x", "--dry-run").stdout
    hospital.ward("batch", "cancel", 1, "--why", "x", "--yes")

    mended = json.dumps({"shop": "south", "amount": "12.50", "currency": "EUR"})
    hospital.ward("edit", 5, "--file", "-", "--why", "x", "--yes", stdin=mended)
    assert ids(hospital, "field:shop=south") == [5]
    assert stake(hospital).endswith("2 without an amount; 1 not read")
    hospital.ward("erase", 1, 3, "--why", "asked", "--yes")
    hospital.drain()
    assert stake(hospital) == "7.70 EUR; 4 without an amount"
    for table in ("entry", "stake", "batch_stake"):
        assert not re.search(r"USD|1000\.[13]", str(hospital.sql(f"TABLE ward.{table}")))


def test_a_mask_holds_at_once_and_answers_no_guess(hospital, kafka):
    hospital.rules(ROUTE)
    admit(hospital, kafka)
    hospital.rules(ROUTE + "[mask]\nfields = amount, who\n[mask shops]\npattern = nor(th)\n")
    assert "north" not in str(hospital.sql("TABLE ward.entry_fields", login="viewer"))
    for _ in ("before a worker has read them again", "and after"):
        assert "EUR" not in stake(hospital)
        assert hospital.json("list", 1)[0]["fields"] == {"shop": "***", "amount": "***"}
        assert ids(hospital, "field:shop=north") == ids(hospital, "field:shop=m..o") == []
        assert (
            ids(hospital, "not:field:shop=north")
            == ids(hospital, "not:field:shop=east")
            == [4, 5, 6]
        )
        assert hospital.json("breakdown", "--by", "shop")[0]["by"] == ["***"]
        hospital.drain()
    assert ids(hospital, "field:who") == [1, 2]
    for words in (
        ["list", "field:who.vat"],
        ["list", "field:amount=1.."],
        ["breakdown", "--by", "who.vat"],
    ):
        assert "is masked" in refusal(hospital, *words)


def test_a_worker_decodes_what_intake_cannot_and_tries_again(hospital, kafka, registry):
    hospital.rules("[route all]\nmatch = *\nfields = shop\namount = amount\n")
    kafka.dead_letters([Record(framed(7), "A"), Record(framed(7), "B")])
    hospital.drain()
    assert stake(hospital) == "2 not read"
    login = "registry_user = ward\nregistry_password = sesame\n"
    hospital.config(f"[ward]\nregistry = http://{registry.address}\n{login}")
    assert ids(hospital, "field:amount=19.99") == [1, 2]
    hospital.drain()
    assert stake(hospital) == "39.98"
    assert ids(hospital, "field:shop=north", login="viewer") == [1, 2]


def test_a_plan_sums_only_what_goes_and_retention_takes_the_rest(hospital, kafka):
    unstored = "[route refunds]\nmatch = *refunds*\nstore_payload = no\ninput = reference\n"
    hospital.rules(ROUTE + unstored + "[retention]\nkeep_payload = 0s\n")
    kafka.topic("orders", config={"max.message.bytes": "2000"})
    large = json.dumps({"shop": "west", "amount": 50, "currency": "EUR", "pad": "x" * 3000})
    kafka.dead_letters([Record(gzip.compress(PAYMENTS[0].encode()), "A"), Record(PAYMENTS[1], "B")])
    hospital.drain()
    kafka.dead_letters([Record(PAYMENTS[2], "C")], topic="refunds")
    hospital.ward("edit", 2, "--file", "-", "--why", "x", "--yes", stdin=large)
    hospital.drain()
    assert stake(hospital, 3) == "1 without an amount"

    hospital.ward("replay", 1, 2, "--why", "x", "--yes")
    assert hospital.json("batch", "show", 1)[0]["stake"] == "1,050.10 EUR"
    hospital.drain()
    (batch,) = hospital.json("batch", "show", 1)
    assert (batch["excluded"], batch["stake"]) == (1, "1,000.10 EUR")

    hospital.ward("batch", "cancel", 1, "--why", "x", "--yes")
    hospital.ward("discard", 1, 2, "--why", "x", "--yes")
    hospital.drain()
    for table in ("entry", "stake", "batch_stake"):
        assert not re.search("north|west|EUR|USD", str(hospital.sql(f"TABLE ward.{table}")))


def test_another_team_sees_no_field_and_no_amount(hospital, kafka):
    teams.declare(hospital, more=ROUTE)
    admit(hospital, kafka, "payments")
    assert stake(hospital, login="pay_ana") == STAKE
    assert stake(hospital, login="shop_bo") is None
    assert ids(hospital, "field:shop=north", login="shop_bo") == []
    seen = [hospital.json("breakdown", "--by", "shop", "--sum", "amount", login="shop_bo")]
    for source in ("entries", "entry_fields", "stake_groups", "stake_of_entries('{1}')"):
        seen.append(hospital.sql(f"SELECT * FROM ward.{source}", login="shop_bo"))
    assert not re.search(r"north|EUR|1000\.1", str(seen))


@pytest.mark.parametrize("rules", ["", "[route *]\nfields = items.*.sku\n"], ids=["read", "kept"])
def test_a_star_stands_for_every_item(hospital, kafka, rules):
    hospital.rules(rules + "[mask secret]\npattern = SECRET\n")
    lists = [["A", "GIFT"], ["GIFT"], ["A", "B"], ["A", "SECRET"], []]
    values = [{"items": [{"sku": s, "qty": n} for n, s in enumerate(skus)]} for skus in lists]
    kafka.dead_letters([Record(json.dumps(value), f"K{n}") for n, value in enumerate(values)])
    hospital.drain()
    assert ids(hospital, "field:items.*.sku=GIFT") == [1, 2]
    assert ids(hospital, "not:field:items[].sku=GIFT") == [3, 5]
    assert ids(hospital, "field:items.*.sku=SECRET") == []
    assert ids(hospital, "field:items.*.qty=1..") == [1, 3, 4]
    rows = hospital.json("breakdown", "--by", "items.*.sku")
    assert ['["A","***"]'] in [row["by"] for row in rows]
    assert sorted(entry for row in rows for entry in ids(hospital, row["term"])) == [1, 2, 3, 4, 5]
    assert "names many" in refusal(hospital, "edit", 1, "--unset", "items.*.qty", "--why", "x")
    assert "names many" in refusal(hospital, "lookup", "--keys-field", "items.*.sku", stdin="A\n")


def test_no_sum_adds_two_currencies_unsaid(hospital, kafka):
    fees = [("a", "EUR", 1), ("a", "USD", 2), ("b", "EUR", 4000)]
    values = [json.dumps({"shop": s, "currency": c, "fee": fee}) for s, c, fee in fees]
    kafka.dead_letters([Record(value, f"K{n}") for n, value in enumerate(values)])
    hospital.drain()
    words = ("breakdown", "--by", "shop", "--sum", "fee")
    assert "its currency must be in --by" in hospital.ward(*words).stderr
    hospital.rules(ROUTE)
    assert {(*r["by"], r["per"], int(r["sum"])) for r in hospital.json(*words)} == set(fees)
    said = hospital.ward(*words, "--limit", 1).stderr
    assert said == "2 more rows are not shown\nin all: 4,001 EUR, 2 USD\n"


def test_an_interrupt_ends_a_scan_with_no_answer_and_no_change(hospital, kafka):
    def waiting():
        return hospital.value(
            """SELECT count(*) FROM pg_stat_activity
               WHERE datname = current_database() AND wait_event_type = 'Lock'""",
            login="postgres",
        )

    admit(hospital, kafka)
    blocker = hospital.connect()
    with blocker.transaction():
        # Only what reads payloads needs this table.
        blocker.execute("LOCK ward.frames")
        for words in (
            ("breakdown", "--by", "shop"),
            ("list", "field:shop=north"),
            ("edit", "state:open", "--set", "shop=east", "--skip", "--why", "moved", "--yes"),
        ):
            scan = hospital.runner.start(*words, "--database", hospital.conninfo("operator"))
            wait_for(lambda: waiting() == 1)
            scan.signal(signal.SIGINT)
            assert (scan.wait_for_exit(), scan.log) == (1, "ward: cancelled\n")
            wait_for(lambda: waiting() == 0)
    assert hospital.value("SELECT count(*) FROM ward.edits") == 0
