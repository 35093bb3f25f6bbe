"""The peak memory of a worker that replays records which are far larger unpacked than stored."""

from collections.abc import Callable

from bench import screens
from support.batches import ask, quick_rules, wait_until
from support.hospital import Hospital
from support.records import NETWORK, Record, spring_dead_letter

RECORDS = 300

# What a replay keeps, and what it strips.
SHAPES = {
    "10,000 headers": ([("h", b"")] * 10_000, []),
    "failure headers of 900 KB": ([], [("kafka_dlt-key-exception-message", b"x" * 900_000)]),
}


def measure(hospital: Hospital, say: Callable[..., None]) -> None:
    kafka = hospital.kafka
    quick_rules(hospital, settle="1h")
    for shape, (kept, stripped) in SHAPES.items():
        for original in kafka.produce("orders", [Record(str(n), str(n)) for n in range(RECORDS)]):
            letter = spring_dead_letter(original, NETWORK, kafka.name("billing"))
            letter.headers += kept + stripped
            kafka.produce(kafka.dead_letter_topic("orders"), [letter])
        kafka.commit("billing", "orders")
        hospital.drain()
        batch = ask(hospital)
        worker = hospital.worker()
        wait_until(hospital, batch, sent=RECORDS)
        megabytes = screens.peak_megabytes(worker.process.pid)
        worker.stop()
        say(
            f"worker's peak memory, replaying records with {shape}",
            f"{megabytes:.0f} MB",
            reach="256 MB",
        )
