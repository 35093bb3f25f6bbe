#include "ward/core/letter/dialect_amqp.h"

#include "dialect_table.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"

bool dialect_amqp_counts_deliveries(const Header *header)
{
    return g_str_equal(header->name, "x-delivery-count") ||
           g_str_equal(header->name, "x-acquired-count");
}

bool dialect_amqp_drops(const Header *header)
{
    const char *name = header->name;
    if (g_strcmp0(header->type, HEADER_PROPERTY) == 0)
        return g_str_equal(name, "expiration") || g_str_equal(name, "user_id");
    return g_strcmp0(header->type, HEADER_ENVELOPE) == 0 || g_str_equal(name, "CC") ||
           g_str_equal(name, "x-death") || g_str_has_prefix(name, "x-first-death-") ||
           g_str_has_prefix(name, "x-last-death-") || dialect_amqp_counts_deliveries(header);
}

static GBytes *value_of(const Record *record, const char *name)
{
    const Header *header = record_last_header(record, name);
    return header ? header->value : NULL;
}

static GBytes *member_of(JsonToken death, const char *path)
{
    JsonToken value;
    if (!death.start || !json_scan_find(death.start, death.length, path, &value))
        return NULL;
    if (value.kind == TOKEN_STRING)
        return g_string_free_to_bytes(json_scan_unescape(value));
    return value.kind == TOKEN_NUMBER ? g_bytes_new(value.start, value.length) : NULL;
}

/* The newest that is no expiry, since a retry loop ends in its waiting queue; else the newest. */
static JsonToken telling_death(const Record *record)
{
    const Span text = span_of_bytes(value_of(record, "x-death"));
    JsonToken newest = {0};
    JsonToken deaths;
    if (!text.data || !json_scan_find(text.data, text.size, "", &deaths) ||
        deaths.kind != TOKEN_ARRAY)
        return newest;
    JsonScanner members = json_scan_enter(deaths);
    for (JsonToken death; json_scan_member(&members, NULL, &death);) {
        g_autoptr(GBytes) reason = member_of(death, "reason");
        if (!span_is(span_of_bytes(reason), "expired"))
            return death;
        newest = newest.start ? newest : death;
    }
    return newest;
}

/* A framework's own headers say more, and a header without a type is only a bridge's copy. */
bool confirms_x_death(const Record *record)
{
    return record_last_header(record, "x-death")->type &&
           !record_last_header(record, "x-original-routingKey") &&
           !record_last_header(record, "MT-Reason") &&
           !record_last_header(record, "NServiceBus.FailedQ");
}

void adjust_x_death(const Record *record, Findings *findings)
{
    const JsonToken death = telling_death(record);
    findings->death = member_of(death, "reason");
    findings_set(findings, DIALECT_TOPIC, member_of(death, "queue"));
    findings_set(findings, DIALECT_FAILED_AT, member_of(death, "time.$timestamp"));
    if (span_is(span_of_bytes(findings->death), "rejected"))
        findings_set(findings, DIALECT_ATTEMPTS, member_of(death, "count"));
}

/* The queue is the last part of an address, which may have a query. */
void adjust_masstransit(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    Span address = span_of_bytes(findings->fields[DIALECT_TOPIC]);
    address = span_after_last(span_head(address, span_index(address, '?')), '/');
    if (address.size)
        findings_set(findings, DIALECT_TOPIC,
                     g_uri_unescape_bytes(address.data, (gssize)address.size, NULL, NULL));
}

/* Its times are written "2026-03-01 14:05:09:123456 Z". */
void adjust_nservicebus(const Record *record G_GNUC_UNUSED, Findings *findings)
{
    static const DialectField times[] = {DIALECT_MADE_AT, DIALECT_FAILED_AT};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        const Span time = span_of_bytes(findings->fields[times[i]]);
        if (time.size != strlen("2026-03-01 14:05:09:123456 Z"))
            continue;
        char *iso = g_strdup_printf("%.10sT%.8s.%.6sZ", time.data, time.data + 11, time.data + 20);
        findings_set(findings, times[i], g_bytes_new_take(iso, strlen(iso)));
    }
}

void restore_amqp(const Record *record G_GNUC_UNUSED, Record *restored)
{
    for (guint i = restored->headers->len; i-- > 0;) {
        if (dialect_amqp_drops(record_header(restored, i)))
            g_array_remove_index(restored->headers, i);
    }
}

/* Returns the key that the work first had, borrowed: an earlier replay's outranks `latest`. */
static GBytes *keep_key(Record *restored, GBytes *latest)
{
    if (latest && !value_of(restored, ORIGINAL_KEY_HEADER))
        record_add_header(restored, ORIGINAL_KEY_HEADER, latest);
    return value_of(restored, ORIGINAL_KEY_HEADER);
}

static bool same(GBytes *one, GBytes *other)
{
    return one && other && g_bytes_equal(one, other);
}

void restore_x_death(const Record *record, Record *restored)
{
    restore_amqp(record, restored);
    const JsonToken death = telling_death(record);
    g_autoptr(GBytes) queue = member_of(death, "queue");
    g_autoptr(GBytes) latest = member_of(death, "routing-keys.0");
    const Span key = span_of_bytes(keep_key(restored, same(latest, queue) ? NULL : latest));
    /* A letter that came under another key shows that its queue gives dead letters their own. */
    if (!key.data || !same(latest, value_of(record, DELIVERED_KEY_HEADER)))
        return;
    GString *keys = g_string_new("[");
    json_scan_append_string(keys, key.data, key.size);
    g_autoptr(GBytes) bcc = g_string_free_to_bytes(g_string_append_c(keys, ']'));
    record_add_typed_header(restored, BCC_HEADER, "array", bcc);
}

void restore_spring_amqp(const Record *record, Record *restored)
{
    restore_amqp(record, restored);
    if (span_of_bytes(value_of(record, "x-original-exchange")).size)
        keep_key(restored, value_of(record, "x-original-routingKey"));
}
