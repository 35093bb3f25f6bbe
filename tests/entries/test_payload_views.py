"""Payloads as `ward show` prints them, with a Schema Registry and a decoder hook."""

import pytest

from support.records import Record
from support.servers.listening import serve
from support.servers.receivers import AVRO, GUID, Registry, framed


@pytest.fixture
def registry():
    yield from serve(Registry)


def test_avro_is_decoded_by_prefix_or_header_and_else_falls_back_to_hex(hospital, kafka, registry):
    by_header = Record(AVRO, "B", [("__value_schema_id", b"\x01" + GUID.bytes)])
    kafka.dead_letters([Record(framed(7), framed(7)), by_header, Record(framed(8), "C")])
    hospital.drain()
    config = f"[ward]\nregistry = http://{registry.address}\nregistry_user = ward\n"
    hospital.config(config + "registry_password = env:SECRET\n")

    def shown(entry, secret="sesame"):
        return hospital.ward("show", entry, env={"SECRET": secret}).stdout

    assert shown(1).count('"amount": 19.99') == 2
    assert [path.rsplit("-")[-1] for path in registry.received] == ["key", "value"]
    assert '"shop": "north"' in shown(2)
    assert "00 00 00 00 08 0a" in shown(3)
    assert "schema 8" in shown(3)
    refused = shown(1, "guesswork")
    assert "401" in refused
    assert "guesswork" not in refused


def test_a_decoder_hook_reads_other_formats_and_its_failure_is_explained(hospital, kafka):
    kafka.dead_letters([Record(b"\x08\x96\x01", "A")])
    hospital.drain()
    hospital.rules("[route all]\nmatch = *\ndecoder_hook = bytes\n")
    decoder = hospital.file("decoder", '#!/bin/sh\necho "{\\"size\\":$(wc -c)}"\n', 0o700)
    hospital.config(f"[hook bytes]\ncommand = {decoder}\n")
    assert '"size": 3' in hospital.ward("show", 1).stdout

    hospital.file("decoder", "#!/bin/sh\necho no such message type >&2; exit 1\n", 0o700)
    shown = hospital.ward("show", 1).stdout
    assert "no such message type" in shown
    assert "08 96 01" in shown
