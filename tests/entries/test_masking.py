"""What a mask hides is in no output, and no filter can confirm it."""

from support.records import Failure, Record

ADDRESS = "someone@shop.example"
RULES = """
[mask]
fields = card
headers = authorization, x-request-id

[mask addresses]
pattern = [a-z]+@shop[.]example|secret-[a-z]+
"""
SECRETS = [ADDRESS, "4111222233334444", "opensesame", "secret-word", "binarykey"]


def test_masks_hold_everywhere_but_in_an_audited_reveal(hospital, kafka):
    value = f'{{"to":"{ADDRESS}","card":4111222233334444,"amount":19.99}}'
    headers = [
        ("reply-to", ADDRESS),
        ("authorization", "opensesame"),
        ("X-Request-Id", "opensesame"),
    ]
    kafka.dead_letters(
        [Record(value, ADDRESS, headers), Record("{}", b"\x00\x01binarykey")],
        Failure("java.lang.IllegalStateException", f"no mailbox {ADDRESS} for secret-word"),
    )
    hospital.drain()
    hospital.sql(
        "SELECT ward.note('{1}', %s, '{1}', %s)", [f"wrote to {ADDRESS}", f"key:{ADDRESS}"]
    )
    hospital.sql("SELECT ward.assign('{1,2}', NULL, 'admin')")
    assert len(hospital.json("list", f"key:{ADDRESS}")) == 1
    hospital.ward("handoff", "give", "--message", f"ask {ADDRESS}", "--yes")
    hospital.rules(RULES)

    for words in [
        ["list"],
        ["causes"],
        ["show", 1],
        ["show", 2],
        ["history", 1],
        ["export", "--payloads"],
        ["audit", "list", "not:action:rules"],
        ["handoff", "show", 1],
        ["handoff", "list"],
        ["timeline", "cause:1"],
        ["show", 1, "--raw", "value"],
    ]:
        output = hospital.ward("--json", *words).stdout
        assert "***" in output, words
        assert not [secret for secret in SECRETS if secret in output], words

    for term in [
        f"key:{ADDRESS}",
        "text:someone@",
        "text:binarykey",
        "payload:41112222",
        f"header:reply-to={ADDRESS}",
        "header:authorization=opensesame",
        "correlation:opensesame",
    ]:
        assert hospital.json("list", term) == [], term
        assert len(hospital.json("list", f"not:{term}")) == 2, term
    assert hospital.json("audit", "list", "text:someone@") == []
    assert len(hospital.json("list", "payload:19.99", "header:authorization", "mailbox")) == 1

    hospital.ward("reveal", 1, "--why", "curious", login="viewer", status=1)
    revealed = hospital.ward("reveal", 1, "--why", "the customer called", login="operator").stdout
    assert all(secret in revealed for secret in SECRETS[:4])
    assert hospital.ward("reveal", 1, "--why", "again", "--raw", "value").stdout == value
    records = hospital.json("audit", "list", 1, "action:reveal")
    assert [(r["actor"], r["why"]) for r in records] == [
        ("admin", "again"),
        ("operator", "the customer called"),
    ]


PATIENTS = r"""
[mask names]
pattern = patient \d+ (\w+)
[mask cards]
pattern = \b4111\d{12}\b
"""
NEW_CAUSES = "[alert new]\nwhen = new-cause\n"


def everything_shown(hospital):
    commands = (["list"], ["causes"], ["show", 1], ["history", "state:any"], ["alert", "list"])
    return "".join(hospital.ward("--json", *words).stdout for words in commands)


def test_a_mask_comes_before_templating_and_cutting(hospital, kafka):
    hospital.rules(PATIENTS + NEW_CAUSES)
    for name in ("Smithers", "Joneses"):
        kafka.dead_letters(1, Failure("shop.NoBedException", f"no bed for patient 17 {name}"))
    card = " 4111222233334444"
    long = Failure("shop.DeclinedException", "x" * 1985 + card)
    kafka.dead_letters(
        [Record("{}", "k" * 240 + card, [("correlation_id", "c" * 240 + card)])], long
    )
    hospital.drain()
    shown = everything_shown(hospital)
    assert [word for word in ("Smithers", "Joneses", "41112222") if word in shown] == []
    title = "NoBedException: no bed for patient <n> ***"
    assert (title, 2) in [(cause["title"], cause["backlog"]) for cause in hospital.json("causes")]
    assert title in hospital.ward("--json", "alert", "list").stdout


def test_a_new_mask_reaches_the_titles_of_older_causes(hospital, kafka):
    hospital.rules(NEW_CAUSES)
    kafka.dead_letters(1, Failure("shop.NoBedException", "no bed for patient 17 Smithers"))
    hospital.drain()
    assert "Smithers" in hospital.ward("--json", "alert", "list").stdout
    hospital.rules(PATIENTS + NEW_CAUSES)
    assert "Smithers" not in everything_shown(hospital)
