/* Both parts are runs of fields, each a base-128 length and that many bytes. For every header the
 * shared part has a kind, the name, any type, then the frames if it is the trace; the record's own
 * part has the value, or the trace's message lines, unless it is null.
 *
 * Those lines mostly repeat the exception's class and message from earlier headers. So they are
 * stored in pieces, each a field of new bytes and then a copy: its length and, unless that is 0 for
 * the last piece, its place in the own part. */
#include "ward/core/letter/packing.h"

#include "ward/core/cause/trace.h"
#include "ward/core/span.h"

/* Stored, so never renumbered. */
typedef enum { PACKED_NULL = 0, PACKED_VALUE = 1, PACKED_TRACE = 2 } PackedKind;
enum { PACKED_TYPED = 4 }; /* added to the kind */

enum { DIGIT_BITS = 7, DIGIT_MASK = 0x7f, MORE_DIGITS = 0x80, MOST_BITS = 35 };
enum { LEAST_COPY = sizeof(uint64_t), SLOT_BITS = 10 };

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

static guint slot_of(const char *window)
{
    uint64_t bytes = 0;
    memcpy(&bytes, window, sizeof bytes);
    return (guint)((bytes * UINT64_C(0x9e3779b97f4a7c15)) >> (64U - SLOT_BITS));
}

static size_t common_size(Span one, Span other)
{
    size_t size = 0;
    while (size < one.size && size < other.size && one.data[size] == other.data[size])
        size++;
    return size;
}

static void put_lines(GString *own, Span lines)
{
    const size_t earlier = MIN(own->len, UINT16_MAX);
    uint16_t places[1U << SLOT_BITS] = {0};
    for (size_t at = 0; at + LEAST_COPY <= earlier; at++)
        places[slot_of(own->str + at)] = (uint16_t)at;

    for (size_t at = 0; at + LEAST_COPY <= lines.size;) {
        const size_t place = places[slot_of(lines.data + at)];
        const size_t size =
            common_size(span_skip((Span){own->str, earlier}, place), span_skip(lines, at));
        if (size < LEAST_COPY) {
            at++;
            continue;
        }
        put_field(own, span_head(lines, at));
        put_number(own, size);
        put_number(own, place);
        lines = span_skip(lines, at + size);
        at = 0;
    }
    put_field(own, lines);
    put_number(own, 0);
}

static void put_trace(GString *shared, GString *own, GBytes *trace)
{
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) messages = NULL;
    trace_split(trace, &frames, &messages);
    put_field(shared, span_of_bytes(frames));
    put_lines(own, span_of_bytes(messages));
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
        put_number(shared, header->type ? kind + PACKED_TYPED : kind);
        put_field(shared, span_of(header->name));
        if (header->type)
            put_field(shared, span_of(header->type));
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

static GBytes *take_lines(Span whole, Span *own)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    Span fresh;
    uint64_t size = 0;
    while (take_field(own, &fresh) && take_number(own, &size)) {
        g_string_append_len(lines, fresh.data, (gssize)fresh.size);
        if (size == 0)
            return g_string_free_to_bytes(g_steal_pointer(&lines));
        uint64_t place = 0;
        if (!take_number(own, &place) || place + size > whole.size)
            break;
        g_string_append_len(lines, whole.data + place, (gssize)size);
    }
    return NULL;
}

static GBytes *take_value(PackedKind kind, Span *shared, Span whole, Span *own)
{
    Span field;
    if (!take_field(kind == PACKED_VALUE ? own : shared, &field))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new(field.data, field.size);
    if (kind == PACKED_VALUE)
        return g_steal_pointer(&bytes);
    g_autoptr(GBytes) lines = take_lines(whole, own);
    return lines ? trace_join(bytes, lines) : NULL;
}

bool packing_join(GBytes *frames, GBytes *headers, Record *record)
{
    Span shared = span_of_bytes(frames);
    Span own = span_of_bytes(headers);
    while (shared.size > 0) {
        uint64_t kind = 0;
        Span name;
        Span type = {0};
        if (!take_number(&shared, &kind) || !take_field(&shared, &name))
            return false;
        if (kind >= PACKED_TYPED && take_field(&shared, &type))
            kind -= PACKED_TYPED;
        if (kind > PACKED_TRACE)
            return false;
        g_autoptr(GBytes) value = kind == PACKED_NULL ? NULL
                                                      : take_value((PackedKind)kind, &shared,
                                                                   span_of_bytes(headers), &own);
        if (!value && kind != PACKED_NULL)
            return false;
        g_autofree char *text = g_strndup(name.data, name.size);
        g_autofree char *type_text = g_strndup(type.data, type.size);
        record_add_typed_header(record, text, type_text, value);
    }
    return own.size == 0;
}

GBytes *packing_hash(const Record *record)
{
    const guint64 time = GUINT64_TO_BE((guint64)record->time);
    g_autoptr(GBytes) names = NULL;
    g_autoptr(GBytes) values = NULL;
    packing_split(record, NONE, &names, &values);
    const Span parts[] = {{(const char *)&time, sizeof time},
                          span_of_bytes(record->key),
                          span_of_bytes(names),
                          span_of_bytes(values),
                          span_of_bytes(record->value)};
    return span_sha256(parts, G_N_ELEMENTS(parts));
}
