"""The worker as the manual's service, as a console's own, and as `doctor` sees its config."""

import re
from pathlib import Path

from support.paths import ROOT
from support.waiting import wait_for

JOBS = "[table jobs]\nquery = SELECT 1 AS id, timestamptz '2026-01-01' AS failed_at\n"


def test_the_service_finds_its_secrets_by_the_manuals_steps(hospital, kafka):
    """Stands in for systemd: the worker gets the unit's credentials, and nothing else."""
    manual = (ROOT / "docs/guide/production.md").read_text()
    blocks = dict(re.findall(r"```ini (\w+)\n(.*?)```", manual, re.S))
    unit = (ROOT / "docs/examples/ward-worker.service").read_text() + blocks["service"]
    etc = {"config.ini": blocks["worker"], "database": hospital.conninfo("worker") + "\n"}
    for name, source in re.findall(r"^LoadCredential=(.*):(.*)", unit, re.M):
        folder = hospital.file(name, etc[Path(source).name], 0o400).parent
    (command,) = re.findall(r"^ExecStart=\S+ (.*)", unit, re.M)
    kafka.dead_letters(2)
    hospital.runner.run(*command.replace("%d", str(folder)).split(), "--once", env=hospital.env)
    assert hospital.value("SELECT count(*) FROM ward.entries") == 2


def test_a_console_with_only_a_table_has_a_worker(hospital):
    hospital.env = {}
    hospital.config(JOBS)
    hospital.console(login="admin")
    wait_for(lambda: hospital.value("SELECT count(*) FROM ward.entries") == 1)


def test_a_table_without_its_secret_is_not_read_from_the_hospitals_database(hospital):
    hospital.env = {}
    hospital.config(JOBS + "database = env:SHOP\n")
    assert "SHOP is not set" in hospital.drain(status=1).stderr
    assert hospital.json("list") == []


def test_doctor_names_each_broken_hook_and_table(hospital):
    hospital.env = {}
    hospital.rules(
        "[route r]\nmatch = r\nverify_hook = gone\n[alert a]\nwhen = gap\nnotify = fine, pager"
    )
    hospital.config(
        f"{JOBS}[table lost]\nquery = SELECT * FROM nowhere\n[hook fine]\ncommand = true\n"
        "[hook typo]\ncommand = /opt/requue\n[hook crm]\nurl = env:CRM_URL\n"
        "[hook tls]\nurl = https://localhost/\nca_file = absent.crt\n"
    )
    found = [f"{f['verdict']} {f['finding']}" for f in hospital.json("doctor", status=1)]
    for pattern in [
        "ok jobs: ",
        "ok fine: ",
        'fail lost: .*"nowhere" does not exist',
        "fail typo: there is no program /opt/requue",
        "fail crm: .*CRM_URL is not set",
        "fail tls: cannot read .*absent.crt",
        r"warn \[route r\] names gone as its verify_hook",
        r"warn \[alert a\] names pager as its notify",
    ]:
        assert any(re.match(pattern, line) for line in found), pattern
    assert not any("names fine" in line for line in found)
