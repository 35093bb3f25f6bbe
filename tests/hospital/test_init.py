"""ward init, user and rules."""

from concurrent.futures import ThreadPoolExecutor

from support.hospital import OWNER

RULES = "# agreed by both shifts\n[approval]\nthreshold = 25\n"


def test_init_runs_once_however_many_ask(empty_hospital):
    assert "ward init" in empty_hospital.ward("user", "list", status=1).stderr
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: empty_hospital.json("init")[0], range(3)))
    assert sorted(result["changed"] for result in results) == [False, False, True]
    (user,) = empty_hospital.json("user", "list")
    assert user["login"] == OWNER
    assert len(user["roles"]) == 6


def test_init_replaces_other_functions_and_keeps_the_data(hospital):
    users = hospital.json("user", "list")
    hospital.sql("UPDATE ward.hospital SET code_hash = 'older'")
    hospital.sql("DROP VIEW ward.members")
    assert "owner" in hospital.ward("init", login="operator", status=1).stderr
    assert hospital.json("init")[0]["changed"]
    assert hospital.json("user", "list") == users


def test_a_schema_of_another_version_is_refused(hospital):
    hospital.sql("INSERT INTO ward.migration (version, name) VALUES (999, 'future')")
    for words in (["init"], ["user", "list"], ["worker", "--once"]):
        assert "version 999, newer" in hospital.ward(*words, status=1).stderr
    hospital.sql("DELETE FROM ward.migration WHERE version > 1")
    assert "run `ward init`" in hospital.ward("user", "list", status=1).stderr


def test_another_encoding_is_refused(ward, postgres):
    with postgres.connect() as connection:
        connection.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    try:
        result = ward.run("init", "--database", postgres.conninfo("latin"), status=1)
        assert "LATIN1" in result.stderr
    finally:
        postgres.drop_database("latin")


def test_users_come_and_go(hospital):
    hospital.add_login("night")
    assert "night has no role" in hospital.ward("user", "list", login="night", status=1).stderr
    assert "'operator'" in hospital.ward("user", "add", "night", "opertor", status=2).stderr
    refused = hospital.ward("user", "add", "night", "admin", login="operator", status=1)
    assert "needs the role admin" in refused.stderr
    hospital.ward("user", "add", "night", "Operator,worker")
    users = {user["login"]: user["roles"] for user in hospital.json("user", "list", login="night")}
    assert users["night"] == ["operator", "worker"]
    hospital.ward("user", "remove", "night")
    hospital.ward("user", "list", login="night", status=1)


def test_rules_are_checked_whole_and_shown_as_written(hospital):
    hospital.rules(RULES)
    assert ":5:" in hospital.rules(RULES + "[replay]\nrate = fast\n", status=1).stderr
    assert "role admin" in hospital.rules("", login="operator", status=1).stderr
    assert hospital.ward("rules", "show", login="viewer").stdout == RULES
    assert "already in force" in hospital.rules("\ufeff" + RULES.replace("\n", "\r\n")).stderr
    changed = hospital.ward("rules", "apply", "-", "--yes", stdin=RULES.replace("25", "30"))
    assert "-threshold = 25\n+threshold = 30\n" in changed.stderr
    assert hospital.json("rules", "show")[0]["version"] == 2


def test_an_endless_rules_file_is_refused(hospital):
    assert "limit" in hospital.ward("rules", "apply", "/dev/zero", "--yes", status=1).stderr


def test_rules_that_changed_after_the_preview_are_not_overwritten(hospital):
    mine = hospital.file("mine.ini", "[replay]\nrate = 5\n")
    terminal = hospital.console("admin", args=["rules", "apply", mine])
    terminal.wait_for_text("[y/N]")
    hospital.rules(RULES)
    terminal.type("y\r")
    assert terminal.wait_for_exit() == 1
    assert hospital.ward("rules", "show").stdout == RULES


def test_stored_rules_that_do_not_parse_can_be_replaced(hospital):
    hospital.sql("UPDATE ward.rule_set SET text = '[nonsense]'")
    assert "nonsense" in hospital.ward("user", "list", status=1).stderr
    hospital.rules(RULES)
    hospital.ward("user", "list")
