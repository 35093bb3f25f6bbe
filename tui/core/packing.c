/* Both parts are runs of fields, each a base-128 length and that many bytes. For every header the
 * shared part has a kind and the name, then the frames if it is the trace; the record's own part
 * has the value, or the trace's message lines, unless it is null. */
#include "ward/core/packing.h"

#include "ward/core/trace.h"

/* Stored, so never renumbered. */
typedef enum { PACKED_NULL = 0, PACKED_VALUE = 1, PACKED_TRACE = 2 } PackedKind;

enum { DIGIT_BITS = 7, DIGIT_MASK = 0x7f, MORE_DIGITS = 0x80, MOST_BITS = 35 };

static void put_number(GString *out, size_t number)
{
    for (; number > DIGIT_MASK; number >>= DIGIT_BITS)
        g_string_append_c(out, (char)((number & DIGIT_MASK) | MORE_DIGITS));
    g_string_append_c(out, (char)number);
}

static void put_field(GString *out, Span field)
{
    put_number(out, field.size);
    g_string_append_len(out, field.data, (gssize)field.size);
}

static void put_trace(GString *shared, GString *own, GBytes *trace)
{
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) messages = NULL;
    trace_split(trace, &frames, &messages);
    put_field(shared, span_of_bytes(frames));
    put_field(own, span_of_bytes(messages));
}

void packing_split(const Record *record, int64_t trace_header, GBytes **frames, GBytes **headers)
{
    GString *shared = g_string_sized_new(512);
    GString *own = g_string_sized_new(512);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        PackedKind kind = PACKED_NULL;
        if (header->value)
            kind = i == trace_header ? PACKED_TRACE : PACKED_VALUE;
        put_number(shared, kind);
        put_field(shared, span_of(header->name));
        if (kind == PACKED_TRACE)
            put_trace(shared, own, header->value);
        else if (kind == PACKED_VALUE)
            put_field(own, span_of_bytes(header->value));
    }
    *frames = g_string_free_to_bytes(shared);
    *headers = g_string_free_to_bytes(own);
}

static bool take_number(Span *rest, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < MOST_BITS && rest->size > 0; shift += DIGIT_BITS) {
        const unsigned digit = (unsigned char)rest->data[0];
        *rest = span_skip(*rest, 1);
        *number |= (uint64_t)(digit & DIGIT_MASK) << shift;
        if (!(digit & MORE_DIGITS))
            return true;
    }
    return false;
}

static bool take_field(Span *rest, Span *field)
{
    uint64_t size = 0;
    if (!take_number(rest, &size) || size > rest->size)
        return false;
    *field = span_head(*rest, size);
    *rest = span_skip(*rest, size);
    return true;
}

static GBytes *take_value(PackedKind kind, Span *shared, Span *own)
{
    Span value;
    Span lines;
    if (!take_field(own, &value))
        return NULL;
    if (kind == PACKED_VALUE)
        return g_bytes_new(value.data, value.size);
    if (!take_field(shared, &lines))
        return NULL;
    g_autoptr(GBytes) frames = g_bytes_new(lines.data, lines.size);
    g_autoptr(GBytes) messages = g_bytes_new(value.data, value.size);
    return trace_join(frames, messages);
}

bool packing_join(GBytes *frames, GBytes *headers, Record *record)
{
    Span shared = span_of_bytes(frames);
    Span own = span_of_bytes(headers);
    while (shared.size > 0) {
        uint64_t kind = 0;
        Span name;
        if (!take_number(&shared, &kind) || kind > PACKED_TRACE || !take_field(&shared, &name))
            return false;
        g_autoptr(GBytes) value =
            kind == PACKED_NULL ? NULL : take_value((PackedKind)kind, &shared, &own);
        if (!value && kind != PACKED_NULL)
            return false;
        g_autofree char *text = g_strndup(name.data, name.size);
        record_add_header(record, text, value);
    }
    return own.size == 0;
}
