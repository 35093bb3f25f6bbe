"""What stands between ward and its database: silent hosts, TLS proxies and lax settings."""

import contextlib
import socket
import ssl
import subprocess
import threading

from support.batches import ask, quick_rules
from support.servers.server import HOST

READY_FOR_QUERY = b"Z\0\0\0\5"


def test_a_silent_host_gives_way_to_the_next(hospital, postgres):
    with socket.create_server((HOST, 0)) as silent:
        port = silent.getsockname()[1]

        def users(*ports, status):
            hosts = f"host={','.join(HOST for _ in ports)} port={','.join(map(str, ports))}"
            database = f"{hospital.conninfo()} {hosts} connect_timeout=2"
            return hospital.ward("user", "list", "--database", database, status=status)

        assert "approver" in users(port, postgres.port, status=0).stdout
        assert "did not answer in time" in users(port, port, status=1).stderr


def relay_whole_answers(listener, context, port):
    """As a proxy does that ends TLS itself, and so writes records of the full 16 KB."""
    plain, _ = listener.accept()
    plain.recv(8)
    plain.sendall(b"S")
    with (
        contextlib.suppress(OSError),
        context.wrap_socket(plain, server_side=True) as client,
        socket.create_connection((HOST, port)) as server,
    ):
        while request := client.recv(1 << 20):
            server.sendall(request)
            answer = b""
            while answer[-6:-1] != READY_FOR_QUERY and (more := server.recv(1 << 20)):
                answer += more
            client.sendall(answer)


def test_an_answer_in_large_tls_records_is_read_to_its_end(hospital, kafka, postgres, scratch):
    pem = scratch / "proxy.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=proxy"
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    kafka.dead_letters(150)
    hospital.drain()
    with socket.create_server((HOST, 0)) as listener:
        arguments = (listener, context, postgres.port)
        database = f"{hospital.conninfo()} port={listener.getsockname()[1]} sslmode=require"
        # Whether a record's end is left unread depends on where the answer ends.
        for count in range(15, 151, 15):
            threading.Thread(target=relay_whole_answers, args=arguments, daemon=True).start()
            assert len(hospital.json("list", "--limit", count, "--database", database)) == count


def test_an_intent_is_durable_though_the_server_commits_lazily(hospital, kafka):
    assert hospital.value("SHOW synchronous_commit") == "off"
    hospital.sql("ALTER TABLE ward.chunk ADD CHECK (current_setting('synchronous_commit') = 'on')")
    kafka.dead_letters(1)
    quick_rules(hospital)
    hospital.drain()
    ask(hospital)
    hospital.drain()
    assert len(kafka.replays("orders")) == 1
