#include "dialect_aws.h"

#include "envelope.h"
#include "ward/core/letter/failure.h"
#include "ward/core/span.h"

static Span header_text(const Record *record, const char *name)
{
    const Header *header = record_last_header(record, name);
    return span_of_bytes(header ? header->value : NULL);
}

static bool has_path(const Record *record, const char *path)
{
    g_autoptr(GBytes) value = envelope_read_path(record, path, DIALECT_MESSAGE);
    return value != NULL;
}

/* What a redrive policy moved is its queue's own message, whoever wrote that. */
static bool came_directly(const Record *record)
{
    return !record_last_header(record, AWS_SOURCE_ARN);
}

bool aws_is_lambda(const Record *record)
{
    return came_directly(record) && record_last_header(record, "RequestID") &&
           record_last_header(record, "ErrorCode");
}

bool aws_is_destination(const Record *record)
{
    return came_directly(record) && has_path(record, "requestContext.functionArn") &&
           has_path(record, "requestContext.condition");
}

bool aws_is_eventbridge(const Record *record)
{
    return came_directly(record) && record_last_header(record, "RULE_ARN");
}

bool aws_is_sns(const Record *record)
{
    return came_directly(record) && has_path(record, "TopicArn") && has_path(record, "Message");
}

char *aws_origin(const Record *record)
{
    if (aws_is_lambda(record) || aws_is_destination(record) || aws_is_eventbridge(record) ||
        aws_is_sns(record))
        return NULL;
    const Span named =
        header_text(record, came_directly(record) ? AWS_SOLE_SOURCE : AWS_SOURCE_ARN);
    return named.size ? span_to_text(span_after_last(named, ':'), FAILURE_NAME_MAX) : NULL;
}

/* X-Ray's header is "Root=ID;Parent=...". */
void aws_adjust(const Record *record, Findings *findings)
{
    static const char root[] = "Root=";
    const Span trace = header_text(record, AWS_TRACE);
    const Span id = span_skip(trace, span_find(trace, root) + strlen(root));
    if (id.size && !record_last_header(record, "traceparent"))
        findings_set(findings, DIALECT_TRACE_ID, g_bytes_new(id.data, span_index(id, ';')));
}

static GBytes *bytes_of(const char *text)
{
    return g_bytes_new(text, strlen(text));
}

void aws_adjust_redrive(const Record *record, Findings *findings)
{
    aws_adjust(record, findings);
    g_autofree char *origin = aws_origin(record);
    if (origin)
        findings_set(findings, DIALECT_TOPIC, bytes_of(origin));
    findings->death = bytes_of(origin ? "received too often" : "origin unknown");
}

/* Each runtime lists its frames in its own way, and only Node's is a trace as it stands. */
static GBytes *runtime_trace(const Record *record, const Findings *findings)
{
    g_autoptr(GBytes) listed =
        envelope_read_path(record, "responsePayload.stackTrace", DIALECT_TRACE);
    Span frames = span_of_bytes(listed);
    const Span type = span_of_bytes(findings->fields[DIALECT_EXCEPTION]);
    const Span message = span_of_bytes(findings->fields[DIALECT_MESSAGE]);
    if (!frames.size || !type.size)
        return envelope_read_path(record, "responsePayload.trace", DIALECT_TRACE);

    g_autofree char *error = g_strdup_printf("%.*s: %.*s\n", (int)type.size, type.data,
                                             (int)message.size, message.data ? message.data : "");
    if (span_starts(frames, "  File \"")) {
        GString *trace = g_string_new("Traceback (most recent call last):\n");
        g_string_append_len(trace, frames.data, (gssize)frames.size);
        return g_string_free_to_bytes(g_string_append(trace, error));
    }
    GString *trace = g_string_new(error);
    while (frames.size) {
        const Span frame = span_trim(span_take_line(&frames));
        g_string_append_printf(trace, "\t%s%.*s\n", span_starts(frame, "at ") ? "" : "at ",
                               (int)frame.size, frame.data);
    }
    return g_string_free_to_bytes(trace);
}

void aws_adjust_destination(const Record *record, Findings *findings)
{
    aws_adjust(record, findings);
    findings_set(findings, DIALECT_TRACE, runtime_trace(record, findings));
    findings->death = envelope_read_path(record, "requestContext.condition", DIALECT_MESSAGE);
    findings->payload_missing = !findings->fields[DIALECT_PAYLOAD];
}

void aws_adjust_sns(const Record *record, Findings *findings)
{
    aws_adjust(record, findings);
    g_autoptr(GBytes) arn = envelope_read_path(record, "TopicArn", DIALECT_TOPIC);
    const Span topic = span_after_last(span_of_bytes(arn), ':');
    GString *death = g_string_new("not delivered from ");
    findings->death =
        g_string_free_to_bytes(g_string_append_len(death, topic.data, (gssize)topic.size));
}
