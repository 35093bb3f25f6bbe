"""Measures ward beside its baselines. docs/internals/performance.md has the method."""

import contextlib
import os
import sys

from bench import fields, hooks, large, queues, replay_memory, report, shapes, takeover, workers
from bench.main_path import Bench
from bench.report import say, step
from support import services
from support.hospital import Hospital
from support.kafka import Kafka
from support.paths import ROOT
from support.servers.broker import Broker
from support.servers.postgres import Postgres
from support.ward import Ward

BINARY = ROOT / os.environ.get("WARD_TEST_BINARY", "build/ward")
LEAST = 2_000
USUAL = 1_000_000
# The sizing advice of docs/internals/performance.md.
POSTGRES = {"shared_buffers": "2GB", "max_wal_size": "8GB"}
TIMED = {"shared_preload_libraries": "pg_stat_statements"}


def open_hospital(stack: contextlib.ExitStack, postgres: Postgres, kafka: Kafka | None) -> Hospital:
    runner = Ward(stack.enter_context(services.scratch_directory()), binary=BINARY)
    runner.env["G_SLICE"] = None
    hospital = stack.enter_context(contextlib.closing(Hospital(postgres, kafka, runner)))
    hospital.init()
    return hospital


def measure_kafka(postgres: Postgres, broker: Broker, total: int) -> None:
    """Only the large hospital grows past the usual size. Each is dropped when its step ends."""
    usual = min(total, USUAL)

    def fresh(own: contextlib.ExitStack) -> Hospital:
        return open_hospital(own, postgres, own.enter_context(contextlib.closing(Kafka(broker))))

    with step(f"the main path at {usual:,}"), contextlib.ExitStack() as own:
        Bench(fresh(own), usual).run()
    with step("fields"), contextlib.ExitStack() as own:
        plain = fresh(own)
        fields.measure(plain, open_hospital(own, postgres, plain.kafka), usual // 10, say)
    with step(f"teams and fields at {total:,}"), contextlib.ExitStack() as own:
        large.measure(fresh(own), fresh(own), total)


def measure(transport: str, postgres: Postgres, total: int) -> None:
    with contextlib.ExitStack() as stack:
        place = stack.enter_context(services.scratch_directory())
        if transport == "kafka":
            assert total >= LEAST, f"the least size is {LEAST}"
            measure_kafka(postgres, stack.enter_context(Broker(place / "kafka", fast=True)), total)
        elif transport == "shapes":
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            timed = stack.enter_context(Postgres(place / "pg", True, POSTGRES | TIMED))

            def fresh(own: contextlib.ExitStack) -> Hospital:
                return open_hospital(
                    own, timed, own.enter_context(contextlib.closing(Kafka(broker)))
                )

            shapes.measure(fresh, say)
            replay_memory.measure(fresh(stack), say)
        elif transport == "workers":
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            kafka = stack.enter_context(contextlib.closing(Kafka(broker)))
            workers.measure(kafka, lambda own: open_hospital(own, postgres, kafka), total, say)
        elif transport == "takeover":
            broker = stack.enter_context(Broker(place / "kafka", fast=True))
            kafka = stack.enter_context(contextlib.closing(Kafka(broker)))
            takeover.measure(open_hospital(stack, postgres, kafka), say)
        elif transport == "hook":
            count = hooks.CALLS * min(total, USUAL) // USUAL
            hooks.measure(open_hospital(stack, postgres, None), count, say)
        else:
            broker = stack.enter_context(queues.open_broker(transport, place))
            count = broker.messages * min(total, USUAL) // USUAL
            queues.measure(broker, open_hospital(stack, postgres, None), count, say)


def main(total: int, transports: list[str]) -> None:
    print(f"| At {total:,} entries | ward | Baseline | Ratio | Aim |\n" + "| --- " * 5 + "|")
    with (
        services.scratch_directory() as place,
        Postgres(place / "postgres", durable=True, settings=POSTGRES) as postgres,
    ):
        for transport in transports or [
            "kafka",
            "workers",
            "takeover",
            "hook",
            *queues.NAMES,
            "shapes",
        ]:
            with step(transport):
                measure(transport, postgres, total)
    report.progress("done")
    if report.failed:
        sys.exit(f"failed: {'; '.join(report.failed)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
