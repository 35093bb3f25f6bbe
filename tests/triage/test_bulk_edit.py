"""Editing many entries at once."""

import gzip
import re
import signal
import subprocess

from support import teams
from support.batches import ask, quick_rules, states, steer
from support.console import confirm, cursor_on, open_view
from support.records import NETWORK, Record
from support.servers.pgbouncer import PgBouncer
from support.traces import working_in
from support.waiting import wait_for

PRETTY = b'{\n  "id": 7,\n  "rate": 1.10,\n  "to": "Ren\\u00e9e",\n  "currency": "eur"\n}\n'
FRAMED = b'\0\0\0\0\7{"currency": "eur"}'
RIGHT = b'{"currency":"EUR"}'


def admit(hospital, kafka, values, *failure):
    records = [Record(value, f"ORD-{n}", [("retries", "3")]) for n, value in enumerate(values, 1)]
    kafka.dead_letters(records, *failure)
    hospital.drain()


def edit(hospital, *words, **options):
    words = ("--json", "edit", *words, "--why", "mended", "--yes")
    return hospital.ward(*words, login="operator", **options)


def undo(hospital, **options):
    return hospital.ward("undo", "--yes", login="operator", **options).stderr


def values(hospital):
    """What replays would send."""
    rows = hospital.sql(
        "SELECT coalesce(x.value, p.value) AS value FROM ward.entries e"
        " JOIN ward.payloads p ON p.entry_id = e.id"
        " LEFT JOIN ward.edited_payloads x ON (x.entry_id, x.n) = (e.id, e.edits) ORDER BY e.id"
    )
    return [row["value"] for row in rows]


def audited(hospital, action):
    query = "SELECT entries, why, detail FROM ward.audits WHERE action = %s ORDER BY id"
    return hospital.sql(query, [action])


def test_a_set_is_grouped_approved_sent_and_erased_through_a_pool(
    hospital, kafka, postgres, scratch
):
    quick_rules(hospital)
    originals = [PRETTY, FRAMED, b'{"currency":"Eur"}', RIGHT]
    admit(hospital, kafka, originals)
    grouped = 'currency: "eur" to "EUR" in 2; "Eur" to "EUR" in 1; unchanged 1'
    with PgBouncer(scratch / "pool", postgres, {"default_pool_size": 1}) as hospital.pool:
        dry = edit(hospital, "--all", "--set", "currency=EUR", "--dry-run")
        assert grouped in dry.stderr
        assert values(hospital) == originals
        (done,) = edit(hospital, "--all", "--set", 'currency="EUR"').json
        words = ("--set", "key=A,1", "--set", "header:by=ops", "--unset", "header:retries")
        edit(hospital, 1, *words)
    hospital.pool = None
    assert dry.json == [done | {"audit": None}]
    assert (done["changed"], done["unchanged"]) == (3, 1)
    assert done["fields"][0]["changes"][0] == {"before": '"eur"', "after": '"EUR"', "entries": 2}
    assert [(r["entries"], r["detail"]["how"]) for r in audited(hospital, "edit")] == [
        (3, "set currency"),
        (1, "set key, set header:by, unset header:retries"),
    ]
    assert "4 need no change" in edit(hospital, "--all", "--set", "currency=EUR", status=1).stderr

    batch = ask(hospital)
    assert "cancel their batch" in edit(hospital, "--all", "--set", "a=1", status=1).stderr
    hospital.drain()
    assert grouped in steer(hospital, "approve", batch)
    worker = hospital.worker()
    wait_for(lambda: states(hospital).get("queued", 0) == 0)
    worker.stop()
    sent = kafka.replays("orders")
    assert [r.value for r in sent] == [re.sub(b"[Ee]ur", b"EUR", v) for v in originals]
    assert (sent[0].key, sent[0].content[2]) == (b"A,1", (("by", b"ops"),))
    assert [r["value"] for r in hospital.sql("SELECT * FROM ward.payloads ORDER BY 1")] == originals

    hospital.sql("SELECT ward.resolve('{1,2,3,4}', NULL, 'seen')")
    hospital.ward("erase", "state:any", "--why", "asked", "--yes")
    assert hospital.value("SELECT count(coalesce(value, key_bytes, headers)) FROM ward.edit") == 0


def test_undo_goes_back_one_edit_and_a_policy_takes_no_entry_unasked(hospital, kafka):
    policy = "[policy quick]\nreason = network\nkind = schedule\ndelay = 1h\n"
    quick_rules(hospital, policy, threshold=1)
    admit(hospital, kafka, [RIGHT] * 4, NETWORK)
    hospital.sql("SET search_path = ward; UPDATE entry SET historic = false")
    hospital.sql("SELECT schedule('{1,2,3,4}')")
    edit(hospital, 1, "--set", "a=1")
    entries = "SELECT edits, size FROM ward.entries ORDER BY id"
    before = hospital.sql(entries)
    assert hospital.value("SELECT count(*) FROM ward.retry") == 3
    edit(hospital, "--all", "--from", 0, "--with", "jq -c '.b = 2'")
    assert values(hospital) == [b'{"currency":"EUR","b":2}'] * 4
    assert hospital.value("SELECT count(*) FROM ward.retry") == 0

    hospital.ward("hold", 4, "--why", "mine", "--yes", login="operator2")
    said = undo(hospital)
    assert "A policy would replay 2 entries, which needs approval" in said
    assert "1 has changed since the edit" in said
    assert hospital.sql(entries)[:3] == before[:3]
    assert values(hospital)[:3] == [b'{"currency":"EUR","a":1}', RIGHT, RIGHT]
    assert states(hospital) == {"open": 1, "queued": 2, "held": 1}
    assert "nothing to undo" in undo(hospital, status=1)

    result = edit(hospital, "--all", "--set", "c=3")
    assert "2 entries are queued, and will be left alone" in result.stderr
    assert (result.json[0]["changed"], result.json[0]["ineligible"]) == (2, 2)


def test_it_is_all_or_nothing(hospital, kafka):
    unfit = [b"\0\0\0\0\7\2\4", gzip.compress(RIGHT), b"\xff\xfe", None, b"[1]"]
    admit(hospital, kafka, [PRETTY, PRETTY, *unfit])
    said = edit(hospital, "--all", "--set", "currency=EUR", status=1).stderr
    for reason in ("Avro or Protobuf (schema 7)", "gzip", "binary", "null", "is a list"):
        assert reason in said
    assert "--set PATH" in edit(hospital, "state:open", status=2).stderr

    env = {"WARD_DATABASE": hospital.conninfo("operator")}
    words = ("--all", "--set", "currency=EUR", "--skip")
    terminal = hospital.runner.terminal("edit", *words, "--why", "x", size=(120, 40), env=env)
    terminal.wait_for_text("Edit 2 entries?", "skip  entry 4: the value is gzip")
    hospital.ward("hold", 2, "--why", "mine", "--yes", login="operator2")
    terminal.type("y\n")
    terminal.wait_for_text("nothing was edited: 1 entry changed since the preview, such as entry 2")
    assert terminal.wait_for_exit() == 1
    assert hospital.value("SELECT count(*) FROM ward.edits") == 0
    assert edit(hospital, *words).json[0]["skipped"] == 5
    assert edit(hospital, "--all", "--unset", "header:retries").json[0]["changed"] == 7


def test_a_command_changes_only_what_it_means_to_or_is_refused(hospital, kafka):
    large = b'{"id":73314510714175489,"currency":"eur"}'
    filling = [b'{"n":%d,"pad":"%s"}' % (n, b"x" * 4000) for n in range(100)]  # fills any pipe
    originals = [PRETTY, large, *filling]
    admit(hospital, kafka, originals)
    for command, complaint in {
        "head -n 1": "given 102 lines, and printed 1",
        "head -n 1; echo no number >&2": "printed 1; it said: no number",
        "yes {}": "and printed more",
        "jq .": "line 1, for entry 1, is not JSON",
        "cat; echo broken >&2; exit 4": "exited with status 4: broken",
    }.items():
        assert complaint in edit(hospital, "--all", "--with", command, status=1).stderr
    hung = edit(hospital, "--all", "--with", "sleep 600", "--timeout", "200ms", status=1)
    assert "timed out" in hung.stderr

    started = hospital.file("started", "")
    env = {"WARD_DATABASE": hospital.conninfo("operator")}
    command = f"echo 1 >{started}; sleep 600"
    running = hospital.runner.start("edit", "--all", "--with", command, "--why", "x", env=env)
    wait_for(started.read_text)
    running.signal(signal.SIGINT)
    assert running.wait_for_exit() != 0
    wait_for(lambda: not working_in(hospital.runner.directory))
    assert not list(hospital.runner.tmp.iterdir())
    assert values(hospital) == originals

    said = edit(hospital, "--all", "--with", "jq -cS '.currency = \"EUR\" | .n += 0'").stderr
    assert values(hospital)[0] == PRETTY.replace(b'"eur"', b'"EUR",\n  "n": 0')
    # jq 1.7 keeps the digits.
    kept = subprocess.run(["jq", "-j", ".id"], input=large, capture_output=True, check=True).stdout
    assert values(hospital)[1] == large.replace(b'"eur"', b'"EUR","n":0')
    assert ("rounded a long number of id in 1 entry" in said) == (kept not in large)

    said = edit(hospital, "--all", "--set", "n=-1").stderr
    assert "n: 0 to -1 in 3; 1 to -1 in 1; 10 to -1 in 1; 97 other changes to -1\n" in said
    words = ("--set", "to=12", "--unset", "rate", "--unset", "rat", "--dry-run")
    said = edit(hospital, 1, *words).stderr
    assert "changes its type" in said
    assert re.findall(r"none of these entries has (\w+) to remove", said) == ["rat"]


def test_masked_values_never_show_and_whatever_sees_them_is_audited(hospital, kafka):
    hospital.rules("[mask]\nfields = email\n")
    secret = b'{"email":"ana@example.com","n":1}'
    admit(hospital, kafka, [secret, b"\0\0\0\0\7" + secret.replace(b"ana", b"bob")])
    hospital.ward("edit", 1, "--set", "n=2", "--why", "x", "--yes", login="viewer", status=1)
    assert "how a mask shows" in edit(hospital, 1, "--set", "email=***", status=1).stderr
    shown = [edit(hospital, "--all", "--set", "n=2")]
    assert audited(hospital, "reveal") == []
    shown.append(edit(hospital, "--all", "--set", "email=ana@example.com", "--dry-run"))
    shown.append(edit(hospital, "--all", "--with", "jq -c '.email |= ascii_upcase'"))
    assert [(r["entries"], r["why"]) for r in audited(hospital, "reveal")] == [
        (1, "found equal to a typed value"),
        (2, "given to a command"),
    ]
    assert b"ANA@EXAMPLE.COM" in values(hospital)[0]
    assert 'email: changed out of sight in "***" in 2' in shown[-1].stderr
    assert not re.search("(?i)example", "".join(r.stdout + r.stderr for r in shown))


def test_a_list_of_keys_chooses_and_another_team_s_entries_stay_out(hospital, kafka):
    teams.declare(hospital)
    kafka.dead_letters([Record(RIGHT, "ORD-1")], topic="payments")
    hospital.drain()
    admit(hospital, kafka, [PRETTY] * 2)
    keys = hospital.file("keys", "ORD-1\n")
    seen = hospital.file("seen", "")
    words = ("--why", "x", "--yes")
    hospital.ward("edit", "--keys-from", keys, "--unset", "id", *words, login="shop_bo")
    assert [b'"id"' in value for value in values(hospital)] == [False, False, True]
    command = f"tee {seen} | jq -c '.a = 1'"
    said = hospital.ward("edit", "--all", "--with", command, *words, login="shop_bo").stderr
    assert "not in their team" in said
    assert (values(hospital)[0], seen.read_text().count("\n")) == (RIGHT, 2)


def test_declared_fields_follow_an_edit_and_its_undo(hospital, kafka):
    declared = "fields = currency\namount = id\namount_per = currency\n"
    hospital.rules(f"[route all]\nmatch = *\n{declared}")
    admit(hospital, kafka, [PRETTY] * 2)

    def currencies(login):
        rows = hospital.json("breakdown", "state:open", "--by", "currency", login=login)
        return [(row["by"], row["entries"]) for row in rows]

    edit(hospital, "field:currency=eur", "--set", "currency=EUR")
    assert currencies("operator") == [(["EUR"], 2)]
    hospital.drain()
    assert "14 EUR" in hospital.ward("replay", "--all", "--why", "x", "--dry-run").stdout
    assert currencies("viewer") == [(["EUR"], 2)]
    undo(hospital)
    assert currencies("operator") == [(["eur"], 2)]
    hospital.drain()
    assert currencies("viewer") == [(["eur"], 2)]


def test_the_console_edits_the_marked_entries_and_undoes_it(hospital, kafka):
    admit(hospital, kafka, [PRETTY] * 3)
    console = open_view(hospital, "3", cursor_on(1), size=(80, 24))
    console.type("  E")
    console.wait_for_text("edit --set", "PATH=VALUE")
    console.type("currency=EUR\r")
    console.wait_for_text("edit 2 marked entries", "why:")
    console.type("upper case\r")
    confirm(console, "Edit 2 entries?", 'currency: "eur" to "EUR" in 2')
    console.wait_for_text("2 entries edited")
    assert [b"EUR" in value for value in values(hospital)] == [True, True, False]
    console.type(":undo\r")
    confirm(console, "Undo your edit of 2 entries")
    console.wait_for_text("2 entries put back")
    assert values(hospital) == [PRETTY] * 3
