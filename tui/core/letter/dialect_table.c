#include "dialect_table.h"

#include "dialect_aws.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/letter/dialect_context.h"
#include "ward/core/span.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

void findings_set(Findings *findings, DialectField field, GBytes *value)
{
    g_bytes_unref(findings->fields[field]);
    findings->fields[field] = value;
}

void findings_clear(Findings *findings)
{
    for (DialectField field = 0; field < DIALECT_FIELD_COUNT; field++)
        findings_set(findings, field, NULL);
    g_clear_pointer(&findings->death, g_bytes_unref);
}

/* The header names the connector, whose consumer group is "connect-<name>". */
static void adjust_connect(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    Span name = span_of_bytes(findings->fields[DIALECT_GROUP]);
    if (!name.size)
        return;
    GString *group = g_string_append_len(g_string_new("connect-"), name.data, (gssize)name.size);
    findings_set(findings, DIALECT_GROUP, g_string_free_to_bytes(group));
}

/* Some writers send neither key nor value, where a real tombstone has a key. */
static void adjust_hollow(const Record *record, Findings *findings)
{
    findings->payload_missing = !record->key && !record->value;
}

/* The value was converted to JSON and redacted, so it is not what the consumer would read. */
static void adjust_converted(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    findings->payload_missing = true;
}

/* The newest failure's headers end at its offset; a cause after that is an older failure's. */
static void drop_stale_cause(const Record *record, Findings *findings, const char *cause_name,
                             const char *offset_name)
{
    const Header *cause = record_first_header(record, cause_name);
    const Header *offset = record_first_header(record, offset_name);
    if (cause && offset && cause > offset) {
        findings_set(findings, DIALECT_ROOT_EXCEPTION, NULL);
        findings_set(findings, DIALECT_ROOT_MESSAGE, NULL);
    }
}

static void adjust_smallrye(const Record *record, Findings *findings)
{
    drop_stale_cause(record, findings, "dead-letter-cause-class-name", "dead-letter-offset");
    /* When only the key fails, the key's bytes are written in place of the value. */
    const Header *data = record_last_header(record, "deserialization-failure-data");
    findings->payload_missing = record_last_header(record, "deserialization-failure-key") &&
                                !record_last_header(record, "deserialization-failure-value-data") &&
                                data && data->value && record->value &&
                                g_bytes_equal(data->value, record->value);
}

static void adjust_smallrye_retry(const Record *record, Findings *findings)
{
    drop_stale_cause(record, findings, "delayed-retry-cause-class-name", "delayed-retry-offset");
}

/* The Rust version writes the offset in the partition's header. */
static void adjust_arroyo(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    GBytes *partition = findings->fields[DIALECT_PARTITION];
    GBytes *offset = findings->fields[DIALECT_OFFSET];
    if (partition && offset && g_bytes_equal(partition, offset))
        findings_set(findings, DIALECT_PARTITION, NULL);
}

/* One header holds "<exception> in <assembly>". */
static void adjust_silverback(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    Span reason = span_of_bytes(findings->fields[DIALECT_MESSAGE]);
    size_t end = span_find(reason, " in ");
    if (end == reason.size)
        return;
    Span place = span_skip(reason, end);
    findings_set(findings, DIALECT_EXCEPTION, g_bytes_new(reason.data, end));
    findings_set(findings, DIALECT_MESSAGE, g_bytes_new(place.data, place.size));
}

/* "kafka://topic/orders", "rabbitmq://queue/orders"; a named broker has a scheme of its own. */
static void adjust_wolverine(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    const Span uri = span_of_bytes(findings->fields[DIALECT_TOPIC]);
    const Span rest = span_skip(uri, span_find(uri, "://") + strlen("://"));
    const Span name = span_skip(rest, span_index(rest, '/') + 1);
    const bool named = span_starts(rest, "topic/") || span_starts(rest, "queue/");
    findings_set(findings, DIALECT_TOPIC, named ? g_bytes_new(name.data, name.size) : NULL);
}

static bool confirms_wolverine(const Record *record)
{
    return record_last_header(record, "exception-type") && record_last_header(record, "failed-at");
}

static bool is_quoted_bytes(const Record *record, const char *type_header, GBytes *part)
{
    const Header *type =
        span_starts(span_of_bytes(part), "\"") ? record_last_header(record, type_header) : NULL;
    return type && span_is(span_of_bytes(type->value), "[B");
}

/* JsonSerializer was given the bytes that could not be deserialised, and "[B" is their class. */
static const char *flaw_spring(const Record *record)
{
    return is_quoted_bytes(record, "__TypeId__", record->value) ||
                   is_quoted_bytes(record, "__Key_TypeId__", record->key)
               ? FLAW_BASE64
               : NULL;
}

static const char *flaw_share_group(const Record *record)
{
    return record->key || record->value ? FLAW_NO_HEADERS : NULL;
}

static const char *flaw_karafka(const Record *record)
{
    return record_last_header(record, "original_key") ? NULL : FLAW_NO_KEY;
}

/* Not all of "kafka_*": correlation ids and reply topics belong to the application. */
static const char *const spring_strip[] = {
    "kafka_dlt-*",
    "kafka_original-*",
    "kafka_exception-*",
    "kafka_key-exception-*",
    "retry_topic-*",
    "kafka_deliveryAttempt",
    "springDeserializerException*",
    NULL,
};

static const char *const cloud_stream_strip[] = {
    "x-original-topic",     "x-original-partition",      "x-original-offset",
    "x-original-timestamp", "x-original-timestamp-type", "x-exception-fqcn",
    "x-exception-message",  "x-exception-stacktrace",    NULL,
};

static const char *const smallrye_strip[] = {"dead-letter-*", "delayed-retry-*",
                                             "deserialization-failure-*", NULL};

// clang-format off
#define CLOUD_STREAM_HEADERS {                      \
    [DIALECT_TOPIC] = "x-original-topic",           \
    [DIALECT_PARTITION] = "x-original-partition",   \
    [DIALECT_OFFSET] = "x-original-offset",         \
    [DIALECT_MADE_AT] = "x-original-timestamp",     \
    [DIALECT_EXCEPTION] = "x-exception-fqcn",       \
    [DIALECT_MESSAGE] = "x-exception-message",      \
    [DIALECT_TRACE] = "x-exception-stacktrace",     \
}

#define AWS_STRIP AWS_MESSAGE_ID, AWS_SENT_AT, AWS_RECEIVES, AWS_SOURCE_ARN, AWS_SOLE_SOURCE

const Dialect dialect_table[] = {
    {.name = DIALECT_NONE, .title = "No failure headers"},
    {
        .name = "spring", .title = "Spring Kafka",
        .signs = LIST("kafka_dlt-original-topic", "kafka_dlt-exception-fqcn"),
        .headers = {
            [DIALECT_TOPIC] = "kafka_dlt-original-topic",
            [DIALECT_PARTITION] = "kafka_dlt-original-partition",
            [DIALECT_OFFSET] = "kafka_dlt-original-offset",
            [DIALECT_GROUP] = "kafka_dlt-original-consumer-group",
            [DIALECT_MADE_AT] = "kafka_dlt-original-timestamp",
            [DIALECT_EXCEPTION] = "kafka_dlt-exception-fqcn",
            [DIALECT_ROOT_EXCEPTION] = "kafka_dlt-exception-cause-fqcn",
            [DIALECT_MESSAGE] = "kafka_dlt-exception-message",
            [DIALECT_TRACE] = "kafka_dlt-exception-stacktrace",
            [DIALECT_ATTEMPTS] = "kafka_deliveryAttempt",
        },
        .fallbacks = {
            [DIALECT_EXCEPTION] = "kafka_dlt-key-exception-fqcn",
            [DIALECT_MESSAGE] = "kafka_dlt-key-exception-message",
            [DIALECT_TRACE] = "kafka_dlt-key-exception-stacktrace",
        },
        .strip = spring_strip, .numbers = NUMBERS_BIG_ENDIAN, .origin = PICK_FIRST,
        .flaw = flaw_spring,
    },
    {
        .name = "spring-retry", .title = "Spring Kafka retry topics",
        .signs = LIST("kafka_original-topic", "kafka_exception-fqcn"),
        .headers = {
            [DIALECT_TOPIC] = "kafka_original-topic",
            [DIALECT_PARTITION] = "kafka_original-partition",
            [DIALECT_OFFSET] = "kafka_original-offset",
            [DIALECT_GROUP] = "kafka_dlt-original-consumer-group",
            [DIALECT_MADE_AT] = "kafka_original-timestamp",
            [DIALECT_EXCEPTION] = "kafka_exception-fqcn",
            [DIALECT_ROOT_EXCEPTION] = "kafka_exception-cause-fqcn",
            [DIALECT_MESSAGE] = "kafka_exception-message",
            [DIALECT_TRACE] = "kafka_exception-stacktrace",
            [DIALECT_ATTEMPTS] = "retry_topic-attempts",
        },
        .fallbacks = {
            [DIALECT_EXCEPTION] = "kafka_key-exception-fqcn",
            [DIALECT_MESSAGE] = "kafka_key-exception-message",
            [DIALECT_TRACE] = "kafka_key-exception-stacktrace",
        },
        .strip = spring_strip, .numbers = NUMBERS_BIG_ENDIAN, .origin = PICK_FIRST,
        .retry_header = "kafka_original-topic", .attempts_bias = -1, .flaw = flaw_spring,
    },
    {
        .name = "spring-cloud-stream", .title = "Spring Cloud Stream",
        .signs = LIST("x-original-topic"),
        .headers = CLOUD_STREAM_HEADERS,
        .strip = cloud_stream_strip, .numbers = NUMBERS_BIG_ENDIAN, .origin = PICK_FIRST,
    },
    {
        .name = "spring-cloud-stream-embedded", .title = "Spring Cloud Stream, embedded headers",
        .signs = LIST("x-original-topic"),
        .headers = CLOUD_STREAM_HEADERS,
        .strip = cloud_stream_strip, .embedded = true,
    },
    {
        .name = "connect", .title = "Kafka Connect",
        .signs = LIST("__connect.errors.topic"),
        .headers = {
            [DIALECT_TOPIC] = "__connect.errors.topic",
            [DIALECT_PARTITION] = "__connect.errors.partition",
            [DIALECT_OFFSET] = "__connect.errors.offset",
            [DIALECT_GROUP] = "__connect.errors.connector.name",
            [DIALECT_EXCEPTION] = "__connect.errors.exception.class.name",
            [DIALECT_MESSAGE] = "__connect.errors.exception.message",
            [DIALECT_TRACE] = "__connect.errors.exception.stacktrace",
        },
        .strip = LIST("__connect.errors.*"), .keeps_time = true, .adjust = adjust_connect,
    },
    {
        .name = "streams", .title = "Kafka Streams",
        .signs = LIST("__streams.errors.exception"),
        .headers = {
            [DIALECT_TOPIC] = "__streams.errors.topic",
            [DIALECT_PARTITION] = "__streams.errors.partition",
            [DIALECT_OFFSET] = "__streams.errors.offset",
            [DIALECT_EXCEPTION] = "__streams.errors.exception",
            [DIALECT_MESSAGE] = "__streams.errors.message",
            [DIALECT_TRACE] = "__streams.errors.stacktrace",
        },
        .strip = LIST("__streams.errors.*"), .keeps_time = true, .adjust = adjust_hollow,
    },
    {
        .name = "share-group", .title = "Kafka share group",
        .signs = LIST("__dlq.errors.topic"),
        .headers = {
            [DIALECT_TOPIC] = "__dlq.errors.topic",
            [DIALECT_PARTITION] = "__dlq.errors.partition",
            [DIALECT_OFFSET] = "__dlq.errors.offset",
            [DIALECT_GROUP] = "__dlq.errors.group",
            [DIALECT_MESSAGE] = "__dlq.errors.message",
            [DIALECT_ATTEMPTS] = "__dlq.errors.delivery.count",
        },
        .strip = LIST("__dlq.errors.*"), .adjust = adjust_hollow, .flaw = flaw_share_group,
    },
    {
        .name = "smallrye", .title = "SmallRye / Quarkus",
        .signs = LIST("dead-letter-exception-class-name", "dead-letter-topic"),
        .headers = {
            [DIALECT_TOPIC] = "dead-letter-topic",
            [DIALECT_PARTITION] = "dead-letter-partition",
            [DIALECT_OFFSET] = "dead-letter-offset",
            [DIALECT_EXCEPTION] = "dead-letter-exception-class-name",
            [DIALECT_MESSAGE] = "dead-letter-reason",
            [DIALECT_ROOT_EXCEPTION] = "dead-letter-cause-class-name",
            [DIALECT_ROOT_MESSAGE] = "dead-letter-cause",
        },
        .strip = smallrye_strip, .prepends = true, .adjust = adjust_smallrye,
    },
    {
        .name = "smallrye-retry", .title = "SmallRye / Quarkus delayed retry",
        .signs = LIST("delayed-retry-exception-class-name", "delayed-retry-count"),
        .headers = {
            [DIALECT_TOPIC] = "delayed-retry-topic",
            [DIALECT_PARTITION] = "delayed-retry-partition",
            [DIALECT_OFFSET] = "delayed-retry-offset",
            [DIALECT_MADE_AT] = "delayed-retry-original-timestamp",
            [DIALECT_EXCEPTION] = "delayed-retry-exception-class-name",
            [DIALECT_MESSAGE] = "delayed-retry-reason",
            [DIALECT_ROOT_EXCEPTION] = "delayed-retry-cause-class-name",
            [DIALECT_ROOT_MESSAGE] = "delayed-retry-cause",
            [DIALECT_ATTEMPTS] = "delayed-retry-count",
        },
        .strip = smallrye_strip, .prepends = true, .adjust = adjust_smallrye_retry,
        .retry_header = "delayed-retry-count", .attempts_bias = 1,
    },
    {
        .name = "micronaut", .title = "Micronaut Kafka",
        .signs = LIST("micronaut-kafka-original-topic"),
        .headers = {
            [DIALECT_TOPIC] = "micronaut-kafka-original-topic",
            [DIALECT_PARTITION] = "micronaut-kafka-original-partition",
            [DIALECT_OFFSET] = "micronaut-kafka-original-offset",
            [DIALECT_EXCEPTION] = "micronaut-kafka-exception-class",
            [DIALECT_MESSAGE] = "micronaut-kafka-exception-message",
            [DIALECT_ATTEMPTS] = "micronaut-kafka-retry-attempt",
        },
        .strip = LIST("micronaut-kafka-original-*", "micronaut-kafka-exception-*",
                      "micronaut-kafka-retry-*"),
        .retry_header = "micronaut-kafka-retry-attempt", .attempts_bias = 1, .keeps_time = true,
        .adjust = adjust_hollow,
    },
    {
        .name = "karafka", .title = "Karafka Pro",
        .signs = LIST("source_attempts"),
        .headers = {
            [DIALECT_TOPIC] = "source_topic",
            [DIALECT_PARTITION] = "source_partition",
            [DIALECT_OFFSET] = "source_offset",
            [DIALECT_GROUP] = "source_consumer_group",
            [DIALECT_ATTEMPTS] = "source_attempts",
            [DIALECT_TRACE_ID] = "source_trace_id",
        },
        .strip = LIST("source_topic", "source_partition", "source_offset", "source_consumer_group",
                      "source_attempts", "source_trace_id"),
    },
    {
        .name = "karafka-2.4", .title = "Karafka Pro before 2.5",
        .signs = LIST("original_topic"),
        .headers = {
            [DIALECT_TOPIC] = "original_topic",
            [DIALECT_PARTITION] = "original_partition",
            [DIALECT_OFFSET] = "original_offset",
            [DIALECT_GROUP] = "original_consumer_group",
            [DIALECT_ATTEMPTS] = "original_attempts",
            [DIALECT_KEY] = "original_key",
        },
        .strip = LIST("original_topic", "original_partition", "original_offset",
                      "original_consumer_group", "original_attempts", "original_key"),
        .flaw = flaw_karafka,
    },
    {
        .name = "arroyo", .title = "Sentry Arroyo",
        .signs = LIST("original_offset"), .unless = "original_topic",
        .headers = {
            [DIALECT_PARTITION] = "original_partition",
            [DIALECT_OFFSET] = "original_offset",
        },
        .strip = LIST("original_partition", "original_offset"), .adjust = adjust_arroyo,
    },
    {
        .name = "watermill", .title = "Watermill",
        .signs = LIST("reason_poisoned"),
        .headers = {
            [DIALECT_TOPIC] = "topic_poisoned",
            [DIALECT_MESSAGE] = "reason_poisoned",
        },
        .strip = LIST("reason_poisoned", "topic_poisoned", "handler_poisoned",
                      "subscriber_poisoned", "_watermill_delayed_*", "_watermill_requeuer_retries"),
        .handler_header = "handler_poisoned", .id_header = "_watermill_message_uuid",
    },
    {
        .name = "silverback", .title = "Silverback",
        .signs = LIST("x-source-topic"),
        .headers = {
            [DIALECT_TOPIC] = "x-source-topic",
            [DIALECT_PARTITION] = "x-source-partition",
            [DIALECT_OFFSET] = "x-source-offset",
            [DIALECT_GROUP] = "x-source-consumer-group-id",
            [DIALECT_MADE_AT] = "x-source-timestamp",
            [DIALECT_MESSAGE] = "x-failure-reason",
            [DIALECT_ATTEMPTS] = "x-failed-attempts",
        },
        .strip = LIST("x-source-topic", "x-source-partition", "x-source-offset",
                      "x-source-consumer-group-id", "x-source-timestamp", "x-failure-reason",
                      "x-failed-attempts"),
        .adjust = adjust_silverback,
    },
    {
        .name = "wolverine", .title = "Wolverine",
        .signs = LIST("exception-stack", "original-destination"), .confirms = confirms_wolverine,
        .headers = {
            [DIALECT_TOPIC] = "original-destination",
            [DIALECT_PARTITION] = "original-partition",
            [DIALECT_OFFSET] = "original-offset",
            [DIALECT_EXCEPTION] = "exception-type",
            [DIALECT_MESSAGE] = "exception-message",
            [DIALECT_TRACE] = "exception-stack",
            [DIALECT_FAILED_AT] = "failed-at",
            [DIALECT_ATTEMPTS] = "attempts",
        },
        .strip = LIST("original-destination", "original-partition", "original-offset",
                      "exception-type", "exception-message", "exception-stack", "failed-at",
                      "failure-group", "failure-title", "wolverine.dead-letter.tag", "attempts"),
        .adjust = adjust_wolverine, .restore = restore_amqp,
    },
    {
        .name = "confluent-rule", .title = "Confluent data contract rule",
        .signs = LIST("__rule.name"),
        .headers = {
            [DIALECT_TOPIC] = "__rule.topic",
            [DIALECT_MESSAGE] = "__rule.exception",
        },
        .strip = LIST("__rule.*"), .adjust = adjust_converted,
    },
    {
        .name = "lambda", .title = "AWS Lambda dead-letter queue",
        .signs = LIST(AWS_MESSAGE_ID), .confirms = aws_is_lambda,
        .headers = {
            [DIALECT_MESSAGE] = "ErrorMessage",
            [DIALECT_FAILED_AT] = AWS_SENT_AT,
            [DIALECT_CORRELATION_ID] = "RequestID",
        },
        .strip = LIST(AWS_STRIP, "RequestID", "ErrorCode", "ErrorMessage"), .adjust = aws_adjust,
    },
    {
        .name = "lambda-destination", .title = "AWS Lambda on-failure destination",
        .signs = LIST(AWS_MESSAGE_ID), .confirms = aws_is_destination,
        .paths = {
            [DIALECT_EXCEPTION] = "responsePayload.errorType",
            [DIALECT_MESSAGE] = "responsePayload.errorMessage",
            [DIALECT_ATTEMPTS] = "requestContext.approximateInvokeCount",
            [DIALECT_FAILED_AT] = "timestamp",
            [DIALECT_CORRELATION_ID] = "requestContext.requestId",
            [DIALECT_PAYLOAD] = "requestPayload",
        },
        .strip = LIST(AWS_STRIP), .adjust = aws_adjust_destination,
    },
    {
        .name = "eventbridge", .title = "Amazon EventBridge rule",
        .signs = LIST(AWS_MESSAGE_ID), .confirms = aws_is_eventbridge,
        .headers = {
            [DIALECT_EXCEPTION] = "ERROR_CODE",
            [DIALECT_MESSAGE] = "ERROR_MESSAGE",
            [DIALECT_ATTEMPTS] = "RETRY_ATTEMPTS",
            [DIALECT_FAILED_AT] = AWS_SENT_AT,
        },
        .strip = LIST(AWS_STRIP, "RULE_ARN", "TARGET_ARN", "ERROR_CODE", "ERROR_MESSAGE",
                      "RETRY_ATTEMPTS", "EXHAUSTED_RETRY_CONDITION"),
        .handler_header = "TARGET_ARN", .attempts_bias = 1, .adjust = aws_adjust,
    },
    {
        .name = "sns", .title = "Amazon SNS subscription",
        .signs = LIST(AWS_MESSAGE_ID), .confirms = aws_is_sns,
        .headers = {[DIALECT_FAILED_AT] = AWS_SENT_AT},
        .paths = {[DIALECT_MADE_AT] = "Timestamp"},
        .strip = LIST(AWS_STRIP), .adjust = aws_adjust_sns,
    },
    {
        .name = "redrive", .title = "AWS redrive policy",
        .signs = LIST(AWS_MESSAGE_ID),
        .headers = {[DIALECT_MADE_AT] = AWS_SENT_AT},
        .strip = LIST(AWS_STRIP), .bare = true, .adjust = aws_adjust_redrive,
    },
    {
        .name = "x-death", .title = "RabbitMQ dead-letter exchange",
        .signs = LIST("x-death"), .confirms = confirms_x_death,
        .headers = {[DIALECT_MADE_AT] = "timestamp"},
        .adjust = adjust_x_death, .restore = restore_x_death, .bare = true,
    },
    {
        .name = "spring-amqp", .title = "Spring AMQP",
        .signs = LIST("x-original-routingKey"),
        .headers = {
            [DIALECT_MADE_AT] = "timestamp",
            [DIALECT_MESSAGE] = "x-exception-message",
            [DIALECT_TRACE] = "x-exception-stacktrace",
        },
        .strip = LIST("x-exception-message", "x-exception-stacktrace", "x-original-exchange",
                      "x-original-routingKey"),
        .restore = restore_spring_amqp,
    },
    {
        .name = "masstransit", .title = "MassTransit",
        .signs = LIST("MT-Reason"),
        .headers = {
            [DIALECT_TOPIC] = "MT-Fault-InputAddress",
            [DIALECT_EXCEPTION] = "MT-Fault-ExceptionType",
            [DIALECT_MESSAGE] = "MT-Fault-Message",
            [DIALECT_TRACE] = "MT-Fault-StackTrace",
            [DIALECT_FAILED_AT] = "MT-Fault-Timestamp",
        },
        .fallbacks = {[DIALECT_MESSAGE] = "MT-Reason"},
        .strip = LIST("MT-Reason", "MT-Fault-*", "MT-Redelivery-Count"),
        .adjust = adjust_masstransit, .restore = restore_amqp,
    },
    {
        .name = "nservicebus", .title = "NServiceBus",
        .signs = LIST("NServiceBus.FailedQ"),
        .headers = {
            [DIALECT_TOPIC] = "NServiceBus.FailedQ",
            [DIALECT_EXCEPTION] = "NServiceBus.ExceptionInfo.ExceptionType",
            [DIALECT_MESSAGE] = "NServiceBus.ExceptionInfo.Message",
            [DIALECT_TRACE] = "NServiceBus.ExceptionInfo.StackTrace",
            [DIALECT_MADE_AT] = "NServiceBus.TimeSent",
            [DIALECT_FAILED_AT] = "NServiceBus.TimeOfFailure",
            [DIALECT_CORRELATION_ID] = "NServiceBus.CorrelationId",
        },
        .strip = LIST("NServiceBus.FailedQ", "NServiceBus.ExceptionInfo.*",
                      "NServiceBus.TimeOfFailure", "NServiceBus.Retries*"),
        .adjust = adjust_nservicebus, .restore = restore_amqp,
    },
    {
        .name = "bullmq", .title = "BullMQ",
        .signs = LIST("bullmq-failure-queue"),
        .headers = {
            [DIALECT_TOPIC] = "bullmq-failure-queue",
            [DIALECT_MADE_AT] = "bullmq-failure-made",
            [DIALECT_MESSAGE] = "bullmq-failure-reason",
            [DIALECT_TRACE] = "bullmq-failure-trace",
            [DIALECT_ATTEMPTS] = "bullmq-failure-attempts",
        },
        .strip = LIST("bullmq-failure-*"),
    },
    {
        .name = "ward", .title = "Reported to ward",
        .signs = LIST("ward-failure-route"),
        .headers = {
            [DIALECT_EXCEPTION] = "ward-failure-exception",
            [DIALECT_MESSAGE] = "ward-failure-message",
            [DIALECT_TRACE] = "ward-failure-trace",
            [DIALECT_ATTEMPTS] = "ward-failure-attempts",
            [DIALECT_FAILED_AT] = "ward-failure-failed_at",
            [DIALECT_CORRELATION_ID] = "ward-failure-correlation_id",
            [DIALECT_TRACE_ID] = "ward-failure-trace_id",
        },
        .strip = LIST("ward-failure-*"),
    },
    {0},
};
// clang-format on
