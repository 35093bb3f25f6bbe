#include "ward/core/letter/marker.h"

#include "envelope.h"

#include <inttypes.h>

GBytes *marker_format(const Marker *marker)
{
    char *text = g_strdup_printf("%s:%" PRId64 ":%" PRId32, marker->hospital, marker->entry,
                                 marker->attempt);
    return g_bytes_new_take(text, strlen(text));
}

static bool parse_positive(Span digits, int64_t max, int64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = g_ascii_digit_value(digits.data[i]);
        if (digit < 0 || *number > (max - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return digits.size > 0 && digits.data[0] != '0';
}

bool marker_parse(GBytes *value, Marker *marker)
{
    Span text = span_of_bytes(value);
    if (text.size <= MARKER_HOSPITAL_LENGTH || text.data[MARKER_HOSPITAL_LENGTH] != ':')
        return false;
    Marker parsed = {0};
    for (size_t i = 0; i < MARKER_HOSPITAL_LENGTH; i++) {
        if (!g_ascii_isxdigit(text.data[i]) || g_ascii_isupper(text.data[i]))
            return false;
        parsed.hospital[i] = text.data[i];
    }
    text = span_skip(text, MARKER_HOSPITAL_LENGTH + 1);
    size_t colon = span_index(text, ':');
    int64_t attempt = 0;
    if (!parse_positive(span_head(text, colon), INT64_MAX, &parsed.entry) ||
        !parse_positive(span_skip(text, colon + 1), INT32_MAX, &attempt))
        return false;
    parsed.attempt = (int32_t)attempt;
    *marker = parsed;
    return true;
}

void marker_add(Record *record, const Marker *marker, bool embed)
{
    g_autoptr(GBytes) text = marker_format(marker);
    const bool alone = record->headers->len == 0;
    GBytes *value = embed && alone ? envelope_embed(record->value, MARKER_HEADER, text) : NULL;
    if (!value)
        record_add_header(record, MARKER_HEADER, text);
    /* The binder wrapped a plain value to say why it failed, and would not unwrap it again. */
    if (embed && !alone)
        value = envelope_without_empty(record->value);
    if (value) {
        g_bytes_unref(record->value);
        record->value = value;
    }
}

Span marker_bare_value(GBytes *value)
{
    return envelope_embedded_body(value);
}

bool marker_find(const Record *record, Marker *marker)
{
    const Header *header = record_last_header(record, MARKER_HEADER);
    g_autoptr(Record) inside = header ? NULL : envelope_read_embedded(record->value);
    if (inside)
        header = record_last_header(inside, MARKER_HEADER);
    return header && marker_parse(header->value, marker);
}
