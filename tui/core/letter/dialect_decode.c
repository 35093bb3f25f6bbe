#include "dialect_decode.h"

#include "ward/core/cause/effect.h"

#include "ward/core/cause/trace.h"
#include "ward/core/letter/dialect.h"
#include "ward/core/times.h"

/* 2000-01-01. Anything earlier is an unset clock, or seconds read as milliseconds. */
#define EARLIEST_INSTANT (INT64_C(946684800) * G_TIME_SPAN_SECOND)
#define CLOCK_SKEW (5 * G_TIME_SPAN_MINUTE)
/* 9999-12-31, the last day that can be shown. */
#define LATEST_MILLISECOND INT64_C(253402214400000)

enum { TIME_TEXT_MAX = 64, WRAPPERS_MAX = 16 };

/* Numbers and times. A negative or malformed one is NONE. */

static int64_t read_big_endian(Span bytes)
{
    if (bytes.size < 1 || bytes.size > sizeof(int64_t) || (guchar)*bytes.data > INT8_MAX)
        return NONE;
    int64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number * 256 + (guchar)bytes.data[i];
    return number;
}

static int64_t read_decimal(Span text)
{
    text = span_trim(text);
    int64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = g_ascii_digit_value(text.data[i]);
        if (digit < 0 || number > (INT64_MAX - digit) / 10)
            return NONE;
        number = number * 10 + digit;
    }
    return text.size ? number : NONE;
}

/* Hand-written publishers put text under Spring's names; a wrong width is no number at all. */
static int64_t read_number(GBytes *bytes, Numbers numbers, size_t width)
{
    Span span = span_of_bytes(bytes);
    if (numbers == NUMBERS_DECIMAL)
        return read_decimal(span);
    return span.size == width ? read_big_endian(span) : NONE;
}

static int64_t within_32_bits(int64_t number)
{
    return number >= 0 && number <= INT32_MAX ? number : NONE;
}

static int64_t read_attempts(GBytes *bytes, const Dialect *dialect)
{
    /* Spring Kafka 2.7 wrote its counter in one byte. */
    size_t width = span_of_bytes(bytes).size == 1 ? 1 : sizeof(int32_t);
    int64_t counter = within_32_bits(read_number(bytes, dialect->numbers, width));
    return counter == NONE ? NONE : within_32_bits(counter + dialect->attempts_bias);
}

static Instant from_milliseconds(int64_t count)
{
    return count >= 0 && count <= LATEST_MILLISECOND ? count * G_TIME_SPAN_MILLISECOND : NONE;
}

/* Since 2000, counts of seconds, milli-, micro- and nanoseconds have not overlapped. */
static Instant from_epoch_count(int64_t count)
{
    if (count / 1000 >= EARLIEST_INSTANT)
        return count / 1000;
    while (count > 0 && count < EARLIEST_INSTANT)
        count *= 1000;
    return count;
}

static Instant read_time(GBytes *bytes, Numbers numbers)
{
    if (!bytes || numbers == NUMBERS_BIG_ENDIAN)
        return from_milliseconds(read_number(bytes, numbers, sizeof(int64_t)));
    Span span = span_of_bytes(bytes);
    int64_t count = read_decimal(span_head(span, span_index(span, '.')));
    if (count != NONE)
        return count < EARLIEST_INSTANT / G_TIME_SPAN_SECOND ? NONE : from_epoch_count(count);
    g_autofree char *text = span_to_text(span, TIME_TEXT_MAX);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, utc) : NULL;
    if (!time)
        return NONE;
    return g_date_time_to_unix(time) * G_TIME_SPAN_SECOND + g_date_time_get_microsecond(time);
}

static Instant believable(Instant instant, Instant now)
{
    return instant < EARLIEST_INSTANT || instant - CLOCK_SKEW > now ? NONE : MIN(instant, now);
}

static void decode_times(Failure *failure, const Dialect *dialect, const Findings *findings,
                         Instant written, Instant now)
{
    failure->made_at =
        believable(read_time(findings->fields[DIALECT_MADE_AT], dialect->numbers), now);
    failure->failed_at =
        believable(read_time(findings->fields[DIALECT_FAILED_AT], dialect->numbers), now);
    Instant *meant = dialect->keeps_time ? &failure->made_at : &failure->failed_at;
    if (*meant == NONE)
        *meant = believable(written, now);
}

char *dialect_decode_header(const Header *header)
{
    static const struct {
        const char *name;
        size_t width; /* 0 for any */
        bool is_time;
    } known[] = {
        {"kafka_dlt-original-partition", 4, false},  {"kafka_dlt-original-offset", 8, false},
        {"kafka_dlt-original-timestamp", 8, true},   {"kafka_original-partition", 4, false},
        {"kafka_original-offset", 8, false},         {"kafka_original-timestamp", 8, true},
        {"kafka_deliveryAttempt", 4, false},         {"retry_topic-attempts", 0, false},
        {"retry_topic-original-timestamp", 0, true}, {"retry_topic-backoff-timestamp", 0, true},
        {"x-original-partition", 4, false},          {"x-original-offset", 8, false},
        {"x-original-timestamp", 8, true},
    };
    Span bytes = span_of_bytes(header->value);
    int64_t number = read_big_endian(bytes);
    for (size_t i = 0; number != NONE && i < G_N_ELEMENTS(known); i++) {
        if (strcmp(header->name, known[i].name) != 0 ||
            (known[i].width && known[i].width != bytes.size))
            continue;
        if (known[i].is_time && from_milliseconds(number) != NONE)
            return times_format_iso(from_milliseconds(number));
        return g_strdup_printf("%" G_GINT64_FORMAT, number);
    }
    return NULL;
}

/* The exception */

static Span field(const Findings *findings, DialectField which)
{
    return span_trim(span_of_bytes(findings->fields[which]));
}

static Span either(Span first, Span second)
{
    return first.size ? first : second;
}

/* A wrapper's message often names its cause: "a.B: message", "...; nested exception is a.B". */
static void unwrap_message(TraceSummary *summary)
{
    static const char nested[] = "nested exception is ";
    for (int depth = 0; depth < WRAPPERS_MAX; depth++) {
        Span text = span_trim(span_head(summary->root_message, FAILURE_MESSAGE_MAX));
        if (span_has(text, nested))
            text = span_skip(text, span_find(text, nested) + strlen(nested));
        if (!trace_read_exception(text, &summary->root_exception, &summary->root_message))
            return;
    }
}

/* The trace goes deepest, but a cause header outranks a trace that was cut before its causes. */
static TraceSummary find_root(const Findings *findings, Span trace)
{
    Span exception = field(findings, DIALECT_EXCEPTION);
    Span message = field(findings, DIALECT_MESSAGE);
    Span cause = field(findings, DIALECT_ROOT_EXCEPTION);
    /* Early Kafka Streams and many home-grown formats put class and message in one field. */
    Span inline_message = {0};
    if (trace_read_exception(exception, &exception, &inline_message))
        message = either(message, inline_message);

    TraceSummary summary = trace_parse(trace.size || exception.size ? trace : message);
    bool has_causes = summary.root_exception.data != summary.exception.data;
    if (!summary.root_exception.size ||
        (!has_causes && cause.size && !span_equal(cause, summary.root_exception))) {
        summary.root_exception = either(cause, exception);
        summary.root_message =
            either(field(findings, DIALECT_ROOT_MESSAGE), either(message, summary.root_message));
        unwrap_message(&summary);
    }
    summary.exception = either(exception, either(summary.exception, summary.root_exception));
    return summary;
}

static int64_t index_of_value(const Record *record, const GBytes *value)
{
    for (guint i = record->headers->len; value && i-- > 0;) {
        if (record_header(record, i)->value == value)
            return i;
    }
    return NONE;
}

static char *text_if_longer(Span text, size_t limit)
{
    /* An invalid byte is cleaned into three. */
    return text.size * 3 > limit &&
                   (text.size > limit || !g_utf8_validate_len(text.data, text.size, NULL))
               ? span_to_text(text, FAILURE_LONG_MAX)
               : NULL;
}

static Effect find_effect(const Findings *findings)
{
    const Span chain[] = {field(findings, DIALECT_EXCEPTION), field(findings, DIALECT_MESSAGE),
                          field(findings, DIALECT_ROOT_EXCEPTION),
                          field(findings, DIALECT_ROOT_MESSAGE), field(findings, DIALECT_TRACE)};
    return effect_of(chain, G_N_ELEMENTS(chain));
}

static void decode_root(Failure *failure, TraceSummary summary)
{
    failure->exception = span_to_text(summary.exception, FAILURE_NAME_MAX);
    failure->root_exception = span_to_text(summary.root_exception, FAILURE_NAME_MAX);
    failure->root_message = span_to_text(summary.root_message, FAILURE_MESSAGE_MAX);
    failure->long_exception = text_if_longer(summary.root_exception, FAILURE_NAME_MAX);
    failure->long_message = text_if_longer(summary.root_message, FAILURE_MESSAGE_MAX);
    failure->frame = frame_name(&summary.frame, FAILURE_NAME_MAX);
}

static void decode_exception(Failure *failure, const Findings *findings, const Record *record)
{
    const Span text = span_of_bytes(findings->fields[DIALECT_TRACE]);
    const Span lines = trace_whole_lines(text);
    const TraceSummary first = find_root(findings, text);
    failure->trace_cut = lines.size < text.size;
    TraceSummary summary = failure->trace_cut ? find_root(findings, lines) : first;
    const bool amended = trace_amend(either(lines, field(findings, DIALECT_MESSAGE)), &summary);
    /* Python's trace does not show where a message with an empty line ends. */
    const Span told = field(findings, DIALECT_MESSAGE);
    const bool goes_on =
        summary.root_message.size &&
        span_equal(summary.root_message, span_head(told, summary.root_message.size)) &&
        span_starts(span_skip(told, summary.root_message.size), "\n\n");
    if (goes_on)
        summary.root_message = told;
    if (amended || goes_on || failure->trace_cut) {
        failure->unamended = failure_new();
        decode_root(failure->unamended, first);
    }
    decode_root(failure, summary);
    Span outer = either(field(findings, DIALECT_MESSAGE), lines);
    failure->outer_message = span_to_text(span_take_line(&outer), FAILURE_MESSAGE_MAX);
    failure->effect = find_effect(findings);
    GBytes *trace = findings->fields[DIALECT_TRACE];
    failure->trace = trace ? g_bytes_ref(trace) : NULL;
    failure->trace_header = index_of_value(record, trace);
}

/* Correlation and trace ids */

typedef struct {
    const char *name;
    DialectField field;
    char separator; /* where the id is one part of the value */
    int part;
    const char *label; /* where the value has named parts: the name of the id's */
} IdHeader;

static const IdHeader id_headers[] = {
    {"traceparent", DIALECT_TRACE_ID, '-', 1, NULL},
    {"b3", DIALECT_TRACE_ID, '-', 0, NULL},
    {"x-b3-traceid", DIALECT_TRACE_ID, 0, 0, NULL},
    {"uber-trace-id", DIALECT_TRACE_ID, ':', 0, NULL},
    {"sentry-trace", DIALECT_TRACE_ID, '-', 0, NULL},
    {"x-datadog-trace-id", DIALECT_TRACE_ID, 0, 0, NULL},
    {"x-trace-id", DIALECT_TRACE_ID, 0, 0, NULL},
    {"trace_id", DIALECT_TRACE_ID, 0, 0, NULL},
    {"traceid", DIALECT_TRACE_ID, 0, 0, NULL},
    {"x-amzn-trace-id", DIALECT_TRACE_ID, ';', 0, "Root="},
    {"awstraceheader", DIALECT_TRACE_ID, ';', 0, "Root="},
    {"_datadog", DIALECT_TRACE_ID, '"', 0, "\"x-datadog-trace-id\""},
    {"correlationid", DIALECT_CORRELATION_ID, 0, 0, NULL},
    {"correlation_id", DIALECT_CORRELATION_ID, 0, 0, NULL},
    {"correlation-id", DIALECT_CORRELATION_ID, 0, 0, NULL},
    {"x-correlation-id", DIALECT_CORRELATION_ID, 0, 0, NULL},
    {"kafka_correlationid", DIALECT_CORRELATION_ID, 0, 0, NULL},
    {"x-request-id", DIALECT_CORRELATION_ID, 0, 0, NULL},
};

const char *dialect_id_header(guint index)
{
    return index < G_N_ELEMENTS(id_headers) ? id_headers[index].name : NULL;
}

/* Spring's request-reply ids are 16 raw bytes. */
static char *id_text(Span id)
{
    id = span_head(id, FAILURE_LONG_MAX);
    if (id.size != 16 || g_utf8_validate_len(id.data, id.size, NULL))
        return span_to_text(id, FAILURE_LONG_MAX);
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < id.size; i++)
        g_string_append_printf(hex, "%02x", (guchar)id.data[i]);
    return g_string_free(hex, FALSE);
}

static char *id_in_header(const IdHeader *known, GBytes *value)
{
    Span id = span_of_bytes(value);
    if (!known->separator)
        return id_text(id);
    if (known->label) {
        id = span_skip(id, span_find(id, known->label) + strlen(known->label));
        while (id.size && strchr(": \"", *id.data))
            id = span_skip(id, 1);
        return id_text(span_head(id, span_index(id, known->separator)));
    }
    for (int part = 0; part < known->part; part++)
        id = span_skip(id, span_index(id, known->separator) + 1);
    /* A lone "0" or "1" is B3's sampling decision. */
    size_t end = span_index(id, known->separator);
    return end < id.size ? id_text(span_head(id, end)) : NULL;
}

/* An application that is asked for a trace id often gives a whole header. Takes `text`. */
static char *bare_trace_id(char *text)
{
    enum { VERSION = 2, HALF = 16, WHOLE = 32 };
    static const char HEX[] = "0123456789abcdefABCDEF";
    if (!text)
        return NULL;
    g_autofree char *whole = text;
    const char *root = strstr(whole, "Root=1-");
    if (root) {
        root += strlen("Root=");
        return g_strndup(root, strcspn(root, ";"));
    }
    /* W3C's and B3's have the trace, a dash and the span; W3C's has a version before them. */
    const bool has_version = strspn(whole, HEX) == VERSION && whole[VERSION] == '-';
    const char *id = whole + (has_version ? VERSION + 1 : 0);
    const size_t length = strspn(id, HEX);
    const bool has_span = (length == HALF || length == WHOLE) && id[length] == '-' &&
                          strspn(id + length + 1, HEX) == HALF;
    return has_span ? g_strndup(id, length) : g_steal_pointer(&whole);
}

static char *find_id(const Findings *findings, const Record *record, DialectField which)
{
    char *id = id_text(field(findings, which));
    for (size_t k = 0; !id && k < G_N_ELEMENTS(id_headers); k++) {
        const IdHeader *known = &id_headers[k];
        for (guint i = record->headers->len; !id && known->field == which && i-- > 0;) {
            const Header *header = record_header(record, i);
            if ((*header->name | ('a' - 'A')) == (*known->name | ('a' - 'A')) &&
                g_ascii_strcasecmp(header->name, known->name) == 0)
                id = id_in_header(known, header->value);
            /* An id of zeros is a tracer's way to say that there is no trace. */
            if (id && which == DIALECT_TRACE_ID && !id[strspn(id, "0")])
                g_clear_pointer(&id, g_free);
        }
    }
    return id;
}

Failure *dialect_decode(const Dialect *dialect, const Findings *findings, const Record *record,
                        Instant now)
{
    GBytes *const *fields = findings->fields;
    Failure *failure = failure_new();
    failure->topic = span_to_text(field(findings, DIALECT_TOPIC), FAILURE_NAME_MAX);
    failure->group = span_to_text(field(findings, DIALECT_GROUP), FAILURE_NAME_MAX);
    failure->partition =
        within_32_bits(read_number(fields[DIALECT_PARTITION], dialect->numbers, sizeof(int32_t)));
    failure->offset = read_number(fields[DIALECT_OFFSET], dialect->numbers, sizeof(int64_t));
    failure->attempts = read_attempts(fields[DIALECT_ATTEMPTS], dialect);
    failure->correlation_id = find_id(findings, record, DIALECT_CORRELATION_ID);
    failure->trace_id = bare_trace_id(find_id(findings, record, DIALECT_TRACE_ID));
    failure->retry_topics =
        dialect->retry_header && record_last_header(record, dialect->retry_header);
    failure->death = span_to_text(span_of_bytes(findings->death), FAILURE_NAME_MAX);
    failure->payload_missing = findings->payload_missing;
    decode_times(failure, dialect, findings, record->time, now);
    decode_exception(failure, findings, record);
    return failure;
}
