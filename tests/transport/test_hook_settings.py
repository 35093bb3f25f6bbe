"""Hooks and the registry behind a private CA, and what a missing secret or recipient costs."""

import pytest

from support.records import NETWORK, Record
from support.servers.authority import Authority
from support.servers.listening import serve
from support.servers.receivers import Mailbox, Registry, Webhook, framed

MAIL = "from = ward@example.com\nto = gone@example.com, a@example.com\n"


@pytest.fixture
def authority(scratch):
    return Authority(scratch)


@pytest.fixture
def chat(authority):
    yield from serve(Webhook, authority.server_context())


@pytest.fixture
def mailbox(authority):
    yield from serve(Mailbox, authority.server_context())


@pytest.fixture
def registry(authority):
    yield from serve(Registry, authority.server_context())


def alert_through(hospital, kafka, config, *hooks):
    """What the alert says was not delivered."""
    hospital.config(config)
    hospital.rules(f"[alert any]\nwhen = new-cause\nnotify = {', '.join(hooks)}")
    kafka.dead_letters(1, NETWORK)
    log = hospital.drain().stderr
    (alert,) = hospital.json("alert", "list")
    return alert["undelivered"], log


def test_hooks_reach_servers_of_a_private_ca(hospital, kafka, authority, chat, mailbox):
    config = f"[hook chat]\nurl = https://{chat.address}/\n{authority.settings()}"
    config += f"[hook mail]\nsmtp = smtps://{mailbox.address}\n{MAIL}{authority.settings()}"
    undelivered, log = alert_through(hospital, kafka, config, "chat", "mail")
    assert undelivered is None
    assert [body["name"] for body in chat.received] == ["any"]
    assert [mail["Subject"][:12] for mail in mailbox.received] == ["[firing] any"]
    assert "550 gone@example.com has left" in log


def test_an_unknown_ca_or_client_gets_nothing(hospital, kafka, authority, chat):
    url = f"url = https://{chat.address}/\n"
    config = f"[hook wary]\n{url}[hook nameless]\n{url}{authority.settings(client=False)}"
    undelivered, _ = alert_through(hospital, kafka, config, "wary", "nameless")
    assert "wary: not sent: SSL certificate" in undelivered
    assert "nameless: " in undelivered
    assert chat.received == []


def test_the_registry_is_read_behind_a_private_ca(hospital, kafka, authority, registry):
    kafka.dead_letters([Record(framed(7), "A")])
    hospital.drain()
    config = f"[ward]\nregistry = https://{registry.address}\n"
    config += "registry_user = ward\nregistry_password = sesame\n"
    hospital.config(config)
    assert "certificate" in hospital.ward("show", 1).stdout
    hospital.config(config + authority.settings("registry_"))
    assert '"amount": 19.99' in hospital.ward("show", 1).stdout


def test_a_missing_secret_fails_only_what_uses_it(hospital, kafka, authority, chat):
    config = f"[hook chat]\nurl = https://{chat.address}/\n{authority.settings()}"
    config += f"[hook crm]\nurl = https://{chat.address}/\nheader.Authorization = env:CRM_TOKEN\n"
    undelivered, _ = alert_through(hospital, kafka, config, "chat", "crm")
    assert undelivered.startswith("crm: not sent: ")
    assert "CRM_TOKEN is not set" in undelivered
    assert len(chat.received) == 1


def test_a_hint_is_a_field_of_the_log(hospital):
    hospital.env = {}
    hospital.config("[table jobs]\nquery = SELECT 1 AS number\n")
    hospital.worker().wait_for_log('id and failed_at" hint="name them with AS"')
