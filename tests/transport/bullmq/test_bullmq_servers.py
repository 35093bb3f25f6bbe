"""Reaching Redis: a first run, TLS, credentials and clusters."""

import contextlib
import re

import pytest

from support.batches import ask, wait_for_states
from support.bullmq import BullMQ
from support.paths import ROOT
from support.servers.authority import Authority
from support.servers.redis import Redis, RedisCluster
from support.servers.server import HOST
from support.waiting import wait_for

PAGE = (ROOT / "docs/transports/bullmq.md").read_text()


def test_the_manual_leads_from_a_url_to_a_resolved_entry(ward, app):
    app.fail("orders", *range(12))
    console = ward.terminal("--bullmq", app.server.url)
    console.wait_for_text("orders", "[y/N]")
    console.type("y\r")
    console.wait_for_text("12 unresolved")
    app.work("orders")
    steps = re.search(r"^    ward causes.*?\n\n", PAGE, re.MULTILINE | re.DOTALL)[0]
    for step in steps.strip().splitlines():
        words = re.split(r"\s\s+", step.strip())[0].split()[1:]
        if "approve" in words:
            wait_for(lambda: ward.json("batch", "show", 1)[0]["state"] == "pending")
        ward.run(*words, "--yes")
    console.wait_for_text("0 unresolved")
    assert len(app.replays()) == 12


def test_tls_a_client_certificate_and_a_user_with_the_manuals_rights(hospital, scratch):
    authority = Authority(scratch)
    files = {"ca-cert": "ca.crt", "cert": "server.crt", "key": "server.key"}
    tls = [word for k, v in files.items() for word in (f"--tls-{k}-file", scratch / v)]
    with (
        Redis(scratch / "redis", "--tls-port", "{tls}", *tls) as redis,
        contextlib.closing(BullMQ(redis, db=2)) as app,
    ):
        rights = re.search(r"^    ACL SETUSER ward on >PASSWORD (.*?)\n\n", PAGE, re.M | re.S)[1]
        redis.cli("ACL", "SETUSER", "ward", "on", ">p@ss/word", *rights.split())
        app.fail("orders", 1, priority=1)
        app.fail("orders", 2, removeOnComplete=True)
        place = f"{HOST}:{redis.ports['tls']}/2"

        def doctor(url, more, status=1):
            hospital.config(f"[bullmq shop]\nurl = {url}\n{more}")
            result = hospital.ward("doctor", status=status)
            assert not re.search("ss/word|ss%2Fword|mistake", result.stdout + result.stderr)
            return result.stdout

        url = f"rediss://ward:p%40ss%2Fword@{place}"
        assert "ca_file" in doctor(url, "")
        assert "cert_file" in doctor(url, authority.settings(client=False))
        assert "rediss://" in doctor(url.replace("rediss", "redis"), "")
        assert "WRONGPASS" in doctor(f"rediss://ward:mistake@{place}", authority.settings())
        assert "appendonly" in doctor(url, authority.settings(), status=0)

        secret = hospital.file("secret", "p@ss/word\n")
        more = f"password = file:{secret}\n{authority.settings()}"
        assert "cannot be replayed" not in doctor(f"rediss://ward@{place}", more, status=0)
        app.work("orders")
        worker = hospital.worker()
        wait_for_states(hospital, open=2)
        # As a server does to idle clients.
        redis.cli("CLIENT", "KILL", "USER", "ward")
        ask(hospital)
        wait_for_states(hospital, resolved=2)
        worker.stop()


@pytest.mark.parametrize("url", ["http://127.0.0.1", "redis://:pa/ss-word@127.0.0.1"])
def test_a_malformed_url_is_explained_and_not_quoted(hospital, url):
    hospital.config(f"[bullmq shop]\nurl = {url}\n")
    result = hospital.ward("doctor", status=1)
    assert "redis[s]://" in result.stdout + result.stderr
    assert "ss-word" not in result.stdout + result.stderr


def test_a_cluster_of_three_and_a_slot_that_moves(hospital, scratch):
    queues = ["{b}", "{c}", "{a}"]  # one on each node
    with (
        RedisCluster(scratch) as cluster,
        contextlib.closing(BullMQ(cluster.nodes[0], prefix="shop", cluster=True)) as app,
    ):
        for queue in queues:
            app.fail(queue, 1)
        assert all(node.cli("KEYS", "*:failed") for node in cluster.nodes)
        hospital.config(f"[bullmq shop]\nurl = {cluster.nodes[0].url}\nprefix = shop\n")
        worker = hospital.worker()
        wait_for_states(hospital, open=3)

        _, old, new = cluster.nodes
        slot = old.cli("CLUSTER", "KEYSLOT", queues[1])
        old_id, new_id = (node.cli("CLUSTER", "MYID") for node in (old, new))
        new.cli("CLUSTER", "SETSLOT", slot, "IMPORTING", old_id)
        old.cli("CLUSTER", "SETSLOT", slot, "MIGRATING", new_id)
        old.cli("MIGRATE", HOST, new.port, "", 0, 5000, "KEYS", *old.cli("KEYS", "*").split())
        for node in reversed(cluster.nodes):
            node.cli("CLUSTER", "SETSLOT", slot, "NODE", new_id)

        app.fail(queues[1], 2)
        wait_for_states(hospital, open=4)
        for queue in queues:
            app.work(queue)
        ask(hospital)
        wait_for_states(hospital, resolved=4)
        assert len(app.replays()) == 4
        worker.stop()


def test_a_replica_is_refused(hospital, redis, scratch):
    with Redis(scratch / "replica", "--replicaof", HOST, redis.port) as replica:
        hospital.config(f"[bullmq shop]\nurl = {replica.url}\n")
        assert "primary's address" in hospital.ward("doctor", status=1).stdout
