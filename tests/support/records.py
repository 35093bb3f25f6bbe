"""Kafka records, and the dead letters that Spring Kafka and Kafka Connect make of them."""

import struct
import time
from dataclasses import dataclass, field, replace

Header = tuple[str, bytes | None]

MARKER = "ward-replay"


@dataclass
class Record:
    """Text is taken as UTF-8. The position and time are None until the broker has given them."""

    value: bytes | str | None = None
    key: bytes | str | None = None
    headers: list[Header] = field(default_factory=list)
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    timestamp: int | None = None  # milliseconds

    def __post_init__(self) -> None:
        self.value = _as_bytes(self.value)
        self.key = _as_bytes(self.key)
        self.headers = [(name, _as_bytes(value)) for name, value in self.headers]

    def header(self, name: str) -> bytes | None:
        """The last one of that name."""
        return dict(self.headers).get(name)

    @property
    def content(self) -> tuple[bytes | None, bytes | None, tuple[Header, ...]]:
        """What a replay must keep: key, value, and the headers other than the marker."""
        return self.key, self.value, tuple(h for h in self.headers if h[0] != MARKER)


def _as_bytes(data: bytes | str | None) -> bytes | None:
    return data.encode() if isinstance(data, str) else data


def order(number: int) -> Record:
    value = f'{{"id":{number},"amount":19.99,"currency":"EUR"}}'
    return Record(value, f"ORD-{number}", [("trace-id", f"{number:032x}")])


@dataclass(frozen=True)
class Failure:
    """A root exception. `{n}` in the message stands for a number that varies with the record."""

    exception: str
    message: str
    frame: str = "com.shop.billing.OrderListener.charge(OrderListener.java:48)"

    def about(self, record: Record) -> "Failure":
        return replace(self, message=self.message.replace("{n}", str(1000 + (record.offset or 0))))


TIMEOUT = Failure(
    "java.net.SocketTimeoutException",
    "Read timed out after {n} ms",
    "com.shop.billing.GatewayClient.charge(GatewayClient.java:112)",
)
NETWORK = Failure(
    "java.net.ConnectException",
    "Connection refused",
    "com.shop.billing.LedgerClient.post(LedgerClient.java:67)",
)
OUTAGE = Failure(
    "org.springframework.web.client.HttpServerErrorException$ServiceUnavailable",
    '503 Service Unavailable on POST request for "http://tax.shop.example/quotes/{n}": [no body]',
    "com.shop.billing.TaxClient.quote(TaxClient.java:39)",
)
INVALID = Failure(
    "jakarta.validation.ValidationException",
    "order {n} has no billing address",
    "com.shop.billing.OrderValidator.check(OrderValidator.java:25)",
)

LISTENER_FAILED = "org.springframework.kafka.listener.ListenerExecutionFailedException"
LISTENER_MESSAGE = (
    "Listener method 'public void com.shop.billing.OrderListener.onOrder(java.lang.String)'"
    " threw exception"
)

_CONTAINER = "org.springframework.kafka.listener.KafkaMessageListenerContainer$ListenerConsumer"
_SPRING_OUTER_FRAMES = [
    f"{_CONTAINER}.{method}(KafkaMessageListenerContainer.java:{line})"
    for method, line in [
        ("decorateException", 3064),
        ("doInvokeOnMessage", 2970),
        ("invokeOnMessage", 2936),
        ("doInvokeRecordListener", 2846),
        ("doInvokeWithRecords", 2683),
        ("invokeListener", 2226),
        ("pollAndInvoke", 1528),
        ("run", 1397),
    ]
]
_SPRING_INNER_FRAMES = [
    "com.shop.billing.OrderListener.onOrder(OrderListener.java:31)",
    "java.base/java.lang.reflect.Method.invoke(Method.java:569)",
    "org.springframework.messaging.handler.invocation.InvocableHandlerMethod"
    ".doInvoke(InvocableHandlerMethod.java:168)",
    "org.springframework.kafka.listener.adapter.HandlerAdapter.invoke(HandlerAdapter.java:78)",
]
_CONNECT_FRAMES = [
    "org.apache.kafka.connect.runtime.WorkerSinkTask.deliverMessages(WorkerSinkTask.java:606)",
    "org.apache.kafka.connect.runtime.WorkerSinkTask.poll(WorkerSinkTask.java:345)",
    "org.apache.kafka.connect.runtime.WorkerTask.run(WorkerTask.java:281)",
]
_THREAD_FRAME = "java.base/java.lang.Thread.run(Thread.java:840)"


def _java_exception(exception: str, message: str, frames: list[str]) -> str:
    return f"{exception}: {message}\n" + "".join(f"\tat {frame}\n" for frame in frames)


def spring_trace(failure: Failure) -> str:
    outer = [*_SPRING_OUTER_FRAMES, _THREAD_FRAME]
    inner = [failure.frame, *_SPRING_INNER_FRAMES]
    return (
        _java_exception(LISTENER_FAILED, LISTENER_MESSAGE, outer)
        + f"\tSuppressed: {LISTENER_FAILED}: Restored Stack Trace\n\t\tat {inner[-1]}\n"
        + f"Caused by: {_java_exception(failure.exception, failure.message, inner)}"
        + f"\t... {len(outer) - 1} more\n"
    )


def spring_dead_letter(record: Record, failure: Failure, group: str | None) -> Record:
    """As DeadLetterPublishingRecoverer does: origin headers appended, exception ones replaced."""
    failure = failure.about(record)
    timestamp = int(time.time() * 1000) if record.timestamp is None else record.timestamp
    headers = [
        *(header for header in record.headers if not header[0].startswith("kafka_dlt-exception-")),
        ("kafka_dlt-exception-fqcn", LISTENER_FAILED),
        ("kafka_dlt-exception-cause-fqcn", failure.exception),
        ("kafka_dlt-exception-message", f"{LISTENER_MESSAGE}; {failure.message}"),
        ("kafka_dlt-exception-stacktrace", spring_trace(failure)),
        ("kafka_dlt-original-topic", record.topic),
        ("kafka_dlt-original-partition", struct.pack(">i", record.partition or 0)),
        ("kafka_dlt-original-offset", struct.pack(">q", record.offset or 0)),
        ("kafka_dlt-original-timestamp", struct.pack(">q", timestamp)),
        ("kafka_dlt-original-timestamp-type", "CreateTime"),
        *([("kafka_dlt-original-consumer-group", group)] if group else []),
    ]
    return Record(record.value, record.key, headers, partition=record.partition)


def connect_dead_letter(record: Record, failure: Failure, connector: str) -> Record:
    """As a sink connector with context headers does: all appended, and the record's time kept."""
    failure = failure.about(record)
    frames = [failure.frame, *_CONNECT_FRAMES, _THREAD_FRAME]
    context = {
        "topic": record.topic,
        "partition": str(record.partition or 0),
        "offset": str(record.offset or 0),
        "connector.name": connector,
        "task.id": "0",
        "stage": "TASK_PUT",
        "class.name": "org.apache.kafka.connect.sink.SinkTask",
        "exception.class.name": failure.exception,
        "exception.message": failure.message,
        "exception.stacktrace": _java_exception(failure.exception, failure.message, frames),
    }
    headers = [*record.headers, *((f"__connect.errors.{k}", v) for k, v in context.items())]
    return Record(record.value, record.key, headers, timestamp=record.timestamp)
