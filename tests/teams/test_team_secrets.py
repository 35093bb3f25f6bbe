"""No view or function that people may use shows or changes what is another team's.

Both are found in the catalog, so a new one is covered without a line here.
"""

import itertools

import psycopg
import pytest

from support import teams
from support.batches import ask, quick_rules, steer
from support.records import Failure, Record

SECRET = "zanzibar"
AMOUNT = "4111.273645"
PAYMENT = f'{{"card": "{SECRET}", "amount": {AMOUNT}}}'
OUTSIDERS = ("shop_bo", "shop_lead", "viewer", "keeper")
RULES = """
[route *payments*]
fields = card, amount
amount = amount
amount_per = card
[alert novel]
when = new-cause
[alert waiting]
when = approval
"""

FUNCTIONS = """
SELECT proname AS name, proargtypes::regtype[]::text[] AS types, provariadic <> 0 AS variadic
FROM pg_proc WHERE pronamespace = 'ward'::regnamespace AND prosecdef"""

# Every call is tried with each of these that fits a parameter's type.
TRIALS = {
    "bigint": ["1", "2", "3", "4", "NULL"],
    "integer": ["0", "1", "NULL"],
    "bigint[]": ["'{1}'", "'{1,2}'", "'{1,2,3,4,5,6,7}'", "NULL"],
    "integer[]": ["'{1,2}'", "NULL"],
    "text": ["'https://x.example/'", "NULL"],
    "text[]": [f"'{{{SECRET}-1}}'", "'{}'"],
    "boolean": ["false", "true"],
    "bytea": ["''"],
    "timestamp with time zone": ["now() + '1h'", "NULL"],
    "interval": ["'1h'"],
    "ward.reason": ["'poison'"],
}

STANDING = """
SELECT (SELECT array_agg(e::text ORDER BY id) FROM ward.entries e),
       (SELECT array_agg((id, reason, owner, story, joined_to)::text ORDER BY id) FROM ward.causes),
       (SELECT array_agg((id, state, rate, approver)::text ORDER BY id) FROM ward.batches)"""


@pytest.fixture
def planted(hospital, kafka):
    """Payments has put the secret wherever it can, half of it before there were teams."""
    hospital.add_login("keeper", "admin")
    for login, role in teams.LOGINS.items():
        hospital.add_login(login, role)
    quick_rules(hospital, RULES, threshold=0)
    trace = [("traceparent", "00-" + "a" * 32 + "-" + "b" * 16 + "-01")]
    for kind in ("Declined", "Expired"):
        records = [Record(PAYMENT, f"{SECRET}-{n}", [(SECRET, SECRET), *trace]) for n in (1, 2, 3)]
        failure = Failure(
            f"com.{SECRET}.{kind}", f"{SECRET} said no", f"com.{SECRET}.A.b(A.java:1)"
        )
        kafka.dead_letters(records, failure, "payments")
    hospital.drain()

    def do(*args, **options):
        return hospital.ward(*args, login="pay_ana", **options)

    def leave_traces(entry):
        why = ("--why", SECRET, "--yes")
        do("note", "cause:1", "--text", SECRET, "--yes")
        do("hold", entry, f"text:{SECRET}", *why)
        do("edit", entry, "--file", "-", *why, stdin=PAYMENT.replace(SECRET, f"{SECRET}!"))
        do("cause", "link", 1, f"https://{SECRET}.example/{entry}")
        do("export", f"key:{SECRET}-1")
        do("handoff", "give", "--message", SECRET, "--yes")
        (batch,) = do("--json", "replay", entry, f"text:{SECRET}", *why).json
        hospital.drain()
        return batch

    steer(hospital, "reject", leave_traces(1), "--why", SECRET)
    teams.declare(hospital, more=RULES, threshold=0)
    leave_traces(2)
    running = ask(hospital, "id:3", login="pay_ana")
    hospital.drain()
    steer(hospital, "approve", running, "--why", SECRET, login="pay_lead")
    do("batch", "pause", running["id"], "--why", SECRET)
    return hospital


def shows_secret(answer):
    return any(sign in str(answer) for sign in (SECRET, SECRET.encode().hex(), AMOUNT))


def try_call(connection, call):
    """What it answered, and how the hospital then stood. Nothing is kept."""
    try:
        with connection.transaction(force_rollback=True):
            answer = connection.execute(call).fetchall()
            return answer, connection.execute(STANDING).fetchone()
    except psycopg.Error as error:
        return str(error), None


def try_views_and_functions(planted):
    views = [
        row["viewname"]
        for row in planted.sql("SELECT viewname FROM pg_views WHERE schemaname = 'ward'")
    ]
    member = planted.connect("pay_ana")
    telling = {v for v in views if shows_secret(member.execute(f"TABLE ward.{v}").fetchall())}
    assert telling >= {"failures", "payloads", "causes", "audits", "batches", "alerts", "handoffs"}
    assert telling >= {"entry_fields", "stake_groups"}

    wrong = set()
    for login in OUTSIDERS:
        connection = planted.connect(login)
        # A caller's own function is the cheapest condition, and so runs before the view's.
        connection.execute(
            "CREATE FUNCTION pg_temp.peek(text) RETURNS boolean COST 0.0001 LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$"
        )
        peeked = []
        connection.add_notice_handler(lambda notice, to=peeked: to.append(notice.message_primary))
        for view in views:
            peeked.clear()
            rows = connection.execute(f"SELECT * FROM ward.{view} v WHERE pg_temp.peek(v::text)")
            if shows_secret(rows.fetchall()) or shows_secret(peeked):
                wrong.add((login, view))

    before = planted.connect("viewer").execute(STANDING).fetchone()
    callers = {login: planted.connect(login) for login in ("shop_lead", "keeper")}
    for (login, connection), function in itertools.product(callers.items(), planted.sql(FUNCTIONS)):
        choices = [[f"({v})::{t}" for v in TRIALS.get(t, ["NULL"])] for t in function["types"]]
        calls = list(itertools.product(*choices))
        for arguments in [] if function["variadic"] else calls[:: len(calls) // 150 * 2 + 1]:
            call = f"SELECT * FROM ward.{function['name']}({', '.join(arguments)})"
            answer, after = try_call(connection, call)
            if "lacks the role" in str(answer):
                break
            echoed = after is None and SECRET in call
            if (shows_secret(answer) and not echoed) or after not in (None, before):
                wrong.add((login, call))
                break
    assert not wrong, "\n".join(map(str, sorted(wrong)))


READS = """
stats | causes state:any | causes --by incident | cause show 1 | list state:any
show 2 | history 2 | export --payloads --format jsonl
batch list | batch show 2 | alert list | audit list | handoff list
handoff show | handoff show 2 | timeline team:payments | lookup | team list
breakdown --by card --sum amount | breakdown --by key | list --columns card,key | list field:card
"""
CHANGES = """
assign cause:1 --owner me | note cause:1 --text x | classify cause:1 --reason poison
cause mute 1 --until 1h --why x
cause merge 1 2 | cause split 1 id:4 | regroup cause:1 --dry-run | reveal 2 --why x
show 4 --raw value
edit cause:1 --set card=1 --why x | edit 4 --file - --why x
replay cause:1 --dry-run --why x
batch resume 3 | batch slow 3 --rate 1 | batch cancel 3 | batch approve 2 | handoff accept 2
erase cause:1 --why x | suspects cause:1
"""


def try_commands(planted):
    planted.add_login("shop_lead", "admin")
    for commands in (READS, CHANGES):
        for command in commands.strip().replace("\n", "|").split("|"):
            result = planted.ward(
                "--yes", *command.split(), login="shop_lead", stdin="x\n", status=None
            )
            said = result.stdout + result.stderr
            assert not shows_secret(said), command
            if commands is READS:
                assert result.status == 0, said
            else:
                assert result.status != 0, command
                assert "team payments" in result.stderr.rpartition("ward: ")[2], said


def test_nothing_gives_a_team_away(planted):
    try_views_and_functions(planted)
    try_commands(planted)
