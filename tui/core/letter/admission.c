#include "ward/core/letter/admission.h"

#include "ward/core/error.h"
#include "ward/core/letter/failure.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

#define HEADER_PREFIX "ward-failure-"

static const char *const field_names[REPORT_FIELD_COUNT + 1] = {
    [REPORT_ROUTE] = "route",
    [REPORT_KEY] = "key",
    [REPORT_PAYLOAD] = "payload",
    [REPORT_REFERENCE] = "reference",
    [REPORT_EXCEPTION] = "exception",
    [REPORT_MESSAGE] = "message",
    [REPORT_TRACE] = "trace",
    [REPORT_ATTEMPTS] = "attempts",
    [REPORT_HISTORY] = "history",
    [REPORT_FAILED_AT] = "failed_at",
    [REPORT_CORRELATION_ID] = "correlation_id",
    [REPORT_TRACE_ID] = "trace_id",
    [REPORT_CONTEXT] = "context",
    [REPORT_IDEMPOTENCY_KEY] = "idempotency_key",
    [REPORT_WORK] = "work",
    [REPORT_MARKER] = "marker",
};

Report *report_new(void)
{
    return g_new0(Report, 1);
}

void report_free(Report *report)
{
    if (!report)
        return;
    for (ReportField field = 0; field < REPORT_FIELD_COUNT; field++)
        g_bytes_unref(report->fields[field]);
    if (report->extra)
        g_string_free(report->extra, TRUE);
    g_free(report);
}

/* REPORT_FIELD_COUNT when there is none. */
static ReportField field_named(const char *name)
{
    ReportField field = 0;
    while (field_names[field] && g_ascii_strcasecmp(field_names[field], name) != 0)
        field++;
    return field;
}

static Span span_of_field(const Report *report, ReportField field)
{
    return span_of_bytes(report->fields[field]);
}

static void set_field(Report *report, ReportField field, Span value)
{
    g_bytes_unref(report->fields[field]);
    report->fields[field] = value.data ? g_bytes_new(value.data, value.size) : NULL;
}

/* jsonb takes neither NUL nor invalid UTF-8. */
static void append_string(GString *json, Span text)
{
    g_autofree char *clean = text_clean(text.data, (gssize)text.size, REPORT_REST_MOST);
    json_scan_append_string(json, clean, strlen(clean));
}

static GString *start_member(GString *members, const char *name)
{
    if (members->len > 0)
        g_string_append_c(members, ',');
    append_string(members, span_of(name));
    return g_string_append_c(members, ':');
}

void report_set(Report *report, const char *name, Span value)
{
    const ReportField field = field_named(name);
    if (field < REPORT_FIELD_COUNT) {
        set_field(report, field, value);
        return;
    }
    if (!report->extra)
        report->extra = g_string_new(NULL);
    start_member(report->extra, name);
    if (value.data)
        append_string(report->extra, value);
    else
        g_string_append(report->extra, "null");
}

char *report_text(const Report *report, ReportField field)
{
    return span_to_text(span_of_field(report, field), REPORT_REST_MOST);
}

/* In one pass: g_string_replace() moves the rest of the text for each. */
static void drop_line_breaks(GString *text)
{
    gsize kept = 0;
    for (gsize at = 0; at < text->len; at++) {
        if (text->str[at] != '\n')
            text->str[kept++] = text->str[at];
    }
    g_string_truncate(text, kept);
}

/* Parsing */

static bool read_base64(Report *report, JsonToken value, GError **error)
{
    g_autoptr(GString) text = value.kind == TOKEN_STRING ? json_scan_unescape(value) : NULL;
    gsize size = 0;
    guchar *data = g_base64_decode(text ? text->str : "", &size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
    /* GLib passes over what it cannot decode, so only the way back shows that all was read. */
    g_autofree char *again = g_base64_encode(data, size);
    if (text)
        drop_line_breaks(text);
    if (!text || !span_is((Span){text->str, text->len}, again))
        return error_set(error, ERROR_INVALID, "payload_base64 is not padded base64");
    report->fields[REPORT_PAYLOAD] = g_steal_pointer(&bytes);
    return true;
}

static bool read_value(Report *report, ReportField field, JsonToken value, GError **error)
{
    const bool is_json = field == REPORT_HISTORY || field == REPORT_CONTEXT;
    if (field == REPORT_CONTEXT && value.kind != TOKEN_OBJECT)
        return error_set(error, ERROR_INVALID, "context is not an object");
    if (!is_json && field != REPORT_PAYLOAD && field != REPORT_KEY && value.kind < TOKEN_STRING)
        return error_set(error, ERROR_INVALID, "%s is not text or a number", field_names[field]);
    g_autoptr(GString) text = value.kind == TOKEN_STRING && !is_json
                                  ? json_scan_unescape(value)
                                  : g_string_new_len(value.start, (gssize)value.length);
    g_autofree char *clean =
        field == REPORT_PAYLOAD ? NULL : text_clean(text->str, (gssize)text->len, G_MAXSSIZE);
    set_field(report, field, clean ? span_of(clean) : (Span){text->str, text->len});
    return true;
}

static bool read_member(Report *report, JsonToken key, JsonToken value, GError **error)
{
    g_autoptr(GString) name = json_scan_unescape(key);
    const bool encoded = g_ascii_strcasecmp(g_strstrip(name->str), "payload_base64") == 0;
    const ReportField field = encoded ? REPORT_PAYLOAD : field_named(name->str);
    if (field == REPORT_FIELD_COUNT)
        return error_set(error, ERROR_INVALID,
                         "unknown field '%.60s'; fields of your own go in \"context\"", name->str);
    if (value.kind == TOKEN_NULL)
        return true;
    if (report->fields[field])
        return error_set(error, ERROR_INVALID, "%s is given twice", field_names[field]);
    return encoded ? read_base64(report, value, error) : read_value(report, field, value, error);
}

static bool check_attempts(Report *report, GError **error)
{
    g_autofree char *text = report_text(report, REPORT_ATTEMPTS);
    /* As a data frame writes the integers of a column that has gaps. */
    if (text && g_str_has_suffix(text, ".0"))
        text[strlen(text) - 2] = '\0';
    set_field(report, REPORT_ATTEMPTS, span_of(text));
    return !text || g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, NULL, NULL) ||
           error_set(error, ERROR_INVALID, "attempts is not a count; a list goes in \"history\"");
}

/* A time without a zone would mean another instant on each machine. */
static bool check_time(Report *report, GError **error)
{
    g_autofree char *text = report_text(report, REPORT_FAILED_AT);
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    g_autofree char *plain = time ? g_date_time_format_iso8601(time) : NULL;
    set_field(report, REPORT_FAILED_AT, span_of(plain));
    return !text || time ||
           error_set(error, ERROR_INVALID,
                     "failed_at is not a time with a zone, such as 2026-03-01T14:05:00Z");
}

static bool check_sizes(const Report *report, GError **error)
{
    const Span route = span_trim(span_of_field(report, REPORT_ROUTE));
    if (route.size == 0 || route.size > FAILURE_NAME_MAX)
        return error_set(error, ERROR_INVALID, "route is missing, or longer than %d bytes",
                         FAILURE_NAME_MAX);
    size_t rest = 0;
    for (ReportField field = 0; field < REPORT_FIELD_COUNT; field++)
        rest += field == REPORT_PAYLOAD ? 0 : span_of_field(report, field).size;
    if (span_of_field(report, REPORT_PAYLOAD).size > REPORT_PAYLOAD_MOST)
        return error_set(error, ERROR_INVALID, "the payload is over 16 MiB; pass a reference");
    return rest <= REPORT_REST_MOST ||
           error_set(error, ERROR_INVALID, "the fields besides the payload are over 1 MB");
}

Report *report_parse(Span line, GError **error)
{
    JsonToken object;
    if (!json_scan_validate(line.data, line.size, error))
        return NULL;
    if (!json_scan_find(line.data, line.size, "", &object) || object.kind != TOKEN_OBJECT) {
        error_set(error, ERROR_INVALID, "not a JSON object; write one object on each line");
        return NULL;
    }
    g_autoptr(Report) report = report_new();
    JsonScanner members = json_scan_enter(object);
    for (JsonToken key, value; json_scan_member(&members, &key, &value);) {
        if (!read_member(report, key, value, error))
            return NULL;
    }
    const bool good =
        check_sizes(report, error) && check_attempts(report, error) && check_time(report, error);
    return good ? g_steal_pointer(&report) : NULL;
}

/* What intake takes */

Record *report_record(const Report *report)
{
    static const ReportField described[] = {
        REPORT_ROUTE,    REPORT_EXCEPTION, REPORT_MESSAGE,        REPORT_TRACE,
        REPORT_ATTEMPTS, REPORT_FAILED_AT, REPORT_CORRELATION_ID, REPORT_TRACE_ID};
    Record *record = record_new(report->fields[REPORT_KEY], report->fields[REPORT_PAYLOAD]);
    for (size_t i = 0; i < G_N_ELEMENTS(described); i++) {
        g_autofree char *name = g_strconcat(HEADER_PREFIX, field_names[described[i]], NULL);
        if (report->fields[described[i]])
            record_add_header(record, name, report->fields[described[i]]);
    }
    if (report->fields[REPORT_MARKER])
        record_add_header(record, MARKER_HEADER, report->fields[REPORT_MARKER]);
    return record;
}

char *report_context(const Report *report)
{
    g_autoptr(GString) members = g_string_new(NULL);
    const Span given = span_trim(span_of_field(report, REPORT_CONTEXT));
    const Span history = span_of_field(report, REPORT_HISTORY);
    if (span_starts(given, "{")) {
        const Span inside = span_trim((Span){given.data + 1, given.size - 2});
        g_string_append_len(members, inside.data, (gssize)inside.size);
    } else if (given.data) {
        g_string_append_len(start_member(members, "context"), given.data, (gssize)given.size);
    }
    if (history.data)
        g_string_append_len(start_member(members, "history"), history.data, (gssize)history.size);
    if (report->extra)
        g_string_append_printf(members, "%s%s", members->len ? "," : "", report->extra->str);
    return members->len ? g_strdup_printf("{%s}", members->str) : NULL;
}

/* Stored, so it has to give the same result in every version. */
static char *hash_fields(const Report *report, const ReportField *fields, size_t count)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < count; i++) {
        const Span value = span_of_field(report, fields[i]);
        const guint64 size = GUINT64_TO_BE(value.size);
        g_checksum_update(checksum, (const guchar *)&size, sizeof size);
        g_checksum_update(checksum, (const guchar *)value.data, (gssize)value.size);
    }
    return g_strndup(g_checksum_get_string(checksum), 32);
}

/* A key alone is not enough: two updates of one customer are two pieces of work. */
char *report_work(const Report *report)
{
    static const ReportField content[] = {REPORT_KEY, REPORT_PAYLOAD, REPORT_REFERENCE};
    if (report->fields[REPORT_WORK])
        return hash_fields(report, &(ReportField){REPORT_WORK}, 1);
    if (span_of_field(report, REPORT_KEY).size || span_of_field(report, REPORT_REFERENCE).size)
        return hash_fields(report, content, G_N_ELEMENTS(content));
    return NULL;
}

char *report_receipt(const Report *report)
{
    static const ReportField identity[] = {REPORT_ROUTE, REPORT_IDEMPOTENCY_KEY};
    if (!report->fields[REPORT_IDEMPOTENCY_KEY])
        return NULL;
    return hash_fields(report, identity, G_N_ELEMENTS(identity));
}
