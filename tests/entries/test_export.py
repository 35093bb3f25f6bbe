"""Exports keep bytes and digits, stay text in a spreadsheet, and are audited."""

import base64
import csv
import io

from support.records import Record

DIGITS = b'{"id":73314510714175488,"amount":19.99,"rate":1.10}'

# Programs read these by position.
ENTRY_COLUMNS = (
    "id,state,reason,cause,owner,key,source,route,topic,partition,offset,group,exception,message,"
    "correlation_id,failures,replays,edits,size,age_seconds,failed_at,last_failed_at,changed_at,"
    "wake_at,next_attempt,overdue,historic,evidence,batch,note,version,"
)
PAYLOAD_COLUMNS = "has_payload,record_key,record_key_encoding,value,value_encoding,headers,"
CAUSE_COLUMNS = (
    "id,reason,title,route,owner,backlog,unowned,held,parked,trend,oldest_age_seconds,first_seen,"
    "last_seen,new,spiking,overdue,flags,note,note_by,note_at,exception,frame,template,corrected,"
)


def decoded(text, encoding):
    if not encoding:
        return None
    return base64.b64decode(text) if encoding == "base64" else text.encode()


def test_export(hospital, kafka):
    records = [
        Record(DIGITS, "=1+1", [("h", "a"), ("h", b"\x00\xff"), ("e", ""), ("n", None)]),
        Record(None, ""),
        Record("", None),
        Record("null", "k"),
        Record(b"\x00\xc3\x28", "binary"),
        Record('a\tb\r\n"c",\x1b[31m', "controls"),
    ]
    kafka.dead_letters(records)
    hospital.drain()
    hospital.sql("SELECT ward.note('{1}', '@SUM(A1)')", login="operator")

    def export(*words, login="operator"):
        return hospital.ward("export", "state:any", *words, login=login)

    rows = export("--payloads", "--format", "jsonl").json
    assert [
        (
            decoded(r["record_key"], r["record_key_encoding"]),
            decoded(r["value"], r["value_encoding"]),
        )
        for r in rows
    ] == [(record.key, record.value) for record in records]
    assert [(h["name"], decoded(h["value"], h["encoding"])) for h in rows[0]["headers"]] == records[
        0
    ].headers

    table = list(csv.DictReader(io.StringIO(export("--payloads").stdout)))
    assert [decoded(r["value"], r["value_encoding"]) for r in table] == [r.value for r in records]
    assert [table[0][name] for name in ("key", "record_key", "note")] == ["'=1+1"] * 2 + [
        "'@SUM(A1)"
    ]
    assert table[0]["value"] == DIGITS.decode()
    assert ",".join(table[0]).startswith(ENTRY_COLUMNS + PAYLOAD_COLUMNS)

    assert "value" not in export("--json", login="viewer").json[0]
    assert hospital.ward("export", "--payloads", login="viewer", status=1).data == b""
    assert hospital.ward("export", "--read-only", status=1).data == b""
    (cause,) = csv.DictReader(io.StringIO(hospital.ward("causes", "--format", "csv").stdout))
    assert cause["backlog"] == "6"
    assert ",".join(cause).startswith(CAUSE_COLUMNS)

    audit = hospital.ward("audit", "list", "action:export", "--format", "jsonl").json
    assert [
        (a["actor"], a["detail"]["list"], a["detail"]["payloads"], a["entries"]) for a in audit
    ] == [
        ("admin", "audit", False, 0),
        ("admin", "causes", False, 0),
        ("viewer", "entries", False, 6),
        ("operator", "entries", True, 6),
        ("operator", "entries", True, 6),
    ]
