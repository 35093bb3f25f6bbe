"""Naming the wrong queue, and edits that SQS cannot carry."""

from support.batches import quick_rules
from support.servers.elasticmq import REGION


def test_a_work_queue_is_told_from_its_dead_letter_queue(ward, sqs):
    ward.env |= sqs.env
    ward.home.chmod(0o700)
    flags = ("--sqs", REGION, "--queues", sqs.name("orders"))
    meant = f"did you mean {sqs.name('orders-dlq')}?"
    said = " ".join(ward.run("doctor", *flags).stdout.split())
    for words in ("looks like a work queue", meant, "`ward --sqs REGION`"):
        assert words in said
    assert "remove" not in said
    ward.terminal(*flags, size=(80, 24)).wait_for_text("looks like a work queue", meant, "[y/N]")


def test_an_impossible_edit_is_refused_or_else_left_out(hospital, sqs):
    sqs.dead_letters("orders", "a", "b")
    hospital.drain()
    command = ("edit", 1, "--file", "-", "--why", "x", "--yes")
    headers = (*command, "--part", "headers")
    for line in ("num (Number)=abc", "num (Number.int)=0x10", "num (Numbr)=1", "num="):
        assert "(num)" in hospital.ward(*headers, stdin=line, status=1).stderr
    assert "characters" in hospital.ward(*command, stdin="bad\x01", status=1).stderr
    hospital.ward(*headers, stdin="num (Number)=-1.5e3")

    # Where the rules name a cluster, only the plan knows the target.
    quick_rules(hospital, f"[route {sqs.name('orders')}]\ntarget = shop:{sqs.name('orders')}\n")
    hospital.ward(*headers, stdin="num (Number)=abc")
    told = hospital.ward("replay", "state:open", "--why", "x", "--yes")
    said = " ".join((told.stdout + told.stderr).split())
    assert "1 entry (1) with a header of the type Number that is no number (num)" in said
    assert "1 entry queued in batch 1, with 1 more that its checks leave out" in said
