#include "envelope.h"

#include "ward/core/letter/marker.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/span.h"

static GBytes *token_text(JsonToken token)
{
    return token.kind == TOKEN_STRING ? g_string_free_to_bytes(json_scan_unescape(token))
                                      : g_bytes_new(token.start, token.length);
}

/* Python and JavaScript often keep a trace as an array of lines. */
static GBytes *token_lines(JsonToken array)
{
    GString *text = g_string_new(NULL);
    JsonScanner members = json_scan_enter(array);
    for (JsonToken member; json_scan_member(&members, NULL, &member);) {
        g_autoptr(GBytes) bytes = token_text(member);
        Span line = span_of_bytes(bytes);
        g_string_append_len(text, line.data, (gssize)line.size);
        if (!span_ends(line, "\n"))
            g_string_append_c(text, '\n');
    }
    return g_string_free_to_bytes(text);
}

/* GLib skips what is not base64, which would turn a wrong rule into a corrupt replay. */
static GBytes *decode_base64(GBytes *encoded)
{
    Span text = span_trim(span_of_bytes(encoded));
    while (span_ends(text, "="))
        text.size--;
    g_autoptr(GString) digits = g_string_sized_new(text.size + 2);
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (g_ascii_isalnum(byte) || byte == '+' || byte == '/' || byte == '-' || byte == '_')
            g_string_append_c(digits, byte);
        else if (byte != '\r' && byte != '\n')
            return NULL;
    }
    if (digits->len % 4 == 1)
        return NULL;
    while (digits->len % 4)
        g_string_append_c(digits, '=');
    g_strdelimit(g_strdelimit(digits->str, "-", '+'), "_", '/');
    gsize size = 0;
    guchar *data = g_base64_decode(digits->str, &size);
    return g_bytes_new_take(data, size);
}

static Nesting nesting_of(const CustomDialect *dialect, DialectField field)
{
    if (field == DIALECT_PAYLOAD)
        return dialect->payload_nesting;
    return field == DIALECT_KEY ? dialect->key_nesting : NESTED_STRING;
}

static bool read_path(GBytes *document, const char *path, DialectField field, Nesting nesting,
                      GBytes **value)
{
    Span json = span_of_bytes(document);
    JsonToken token;
    if (!json.size || !json_scan_find(json.data, json.size, path, &token))
        return false;
    if (token.kind == TOKEN_NULL)
        *value = NULL;
    else if (nesting == NESTED_JSON)
        *value = g_bytes_new(token.start, token.length);
    else if (field == DIALECT_TRACE && token.kind == TOKEN_ARRAY)
        *value = token_lines(token);
    else
        *value = token_text(token);
    return true;
}

GBytes *envelope_read_path(const Record *record, const char *path, DialectField field)
{
    GBytes *value = NULL;
    if (path)
        read_path(record->value, path, field,
                  field == DIALECT_PAYLOAD ? NESTED_JSON : NESTED_STRING, &value);
    return value;
}

static bool read_place(const Record *record, const FieldPlace *place, DialectField field,
                       Nesting nesting, GBytes **value)
{
    *value = NULL;
    const Header *header = place->header ? record_last_header(record, place->header) : NULL;
    if (place->header && !header)
        return false;
    if (place->path)
        return read_path(header ? header->value : record->value, place->path, field, nesting,
                         value);
    if (header && header->value)
        *value = g_bytes_ref(header->value);
    return header != NULL;
}

bool envelope_read_custom(const Record *record, const CustomDialect *dialect, DialectField field,
                          GBytes **value)
{
    if (!read_place(record, &dialect->fields[field], field, nesting_of(dialect, field), value))
        return false;
    if (!*value || nesting_of(dialect, field) != NESTED_BASE64)
        return true;
    g_autoptr(GBytes) encoded = *value;
    *value = decode_base64(encoded);
    return *value != NULL;
}

static bool find_either(JsonToken within, const char *const *paths, JsonToken *found)
{
    for (; *paths; paths++) {
        if (json_scan_find(within.start, within.length, *paths, found))
            return true;
    }
    return false;
}

static bool add_enveloped(Record *into, JsonToken name, JsonToken value, bool in_base64)
{
    static const char *const names[] = {"key", "Key", "name", "Name", "0", NULL};
    static const char *const values[] = {"value", "Value", "1", NULL};
    const JsonToken pair = value;
    if (name.kind == TOKEN_END &&
        !(find_either(pair, names, &name) && find_either(pair, values, &value)))
        return false;
    if (name.kind != TOKEN_STRING)
        return false;
    g_autoptr(GString) text = json_scan_unescape(name);
    g_autoptr(GBytes) written = value.kind == TOKEN_NULL ? NULL : token_text(value);
    g_autoptr(GBytes) decoded = written && in_base64 ? decode_base64(written) : NULL;
    if (strlen(text->str) != text->len || (written && in_base64 && !decoded))
        return false;
    record_add_header(into, text->str, in_base64 ? decoded : written);
    return true;
}

bool envelope_read_headers(const Record *record, const CustomDialect *dialect, Record *into)
{
    /* As a string, so that JSON inside a JSON string is read too. */
    g_autoptr(GBytes) document = NULL;
    if (!read_place(record, &dialect->headers, DIALECT_PAYLOAD, NESTED_STRING, &document) ||
        !document)
        return true;
    const Span json = span_of_bytes(document);
    JsonToken all;
    if (!json_scan_validate(json.data, json.size, NULL) ||
        !json_scan_find(json.data, json.size, "", &all) ||
        (all.kind != TOKEN_OBJECT && all.kind != TOKEN_ARRAY))
        return false;
    JsonScanner members = json_scan_enter(all);
    for (JsonToken name, value; json_scan_member(&members, &name, &value);) {
        if (!add_enveloped(into, name, value, dialect->headers_in_base64))
            return false;
    }
    return true;
}

static bool has_field(const Record *record, const CustomDialect *dialect, DialectField field)
{
    g_autoptr(GBytes) value = NULL;
    return envelope_read_custom(record, dialect, field, &value);
}

bool envelope_is_custom(const Record *record, const CustomDialect *dialect)
{
    static const DialectField signs[] = {DIALECT_TOPIC, DIALECT_EXCEPTION, DIALECT_MESSAGE,
                                         DIALECT_TRACE};
    bool declared = false;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (has_field(record, dialect, signs[i]))
            return true;
        declared = declared || dialect->fields[signs[i]].header || dialect->fields[signs[i]].path;
    }
    return !declared && has_field(record, dialect, DIALECT_PAYLOAD);
}

/* Embedded headers: byte FF and a count; then for each a byte with the name's size, the name, four
 * big-endian bytes with the value's size, and the value as JSON; then the payload. */

enum { EMBEDDED_PREFIX_SIZE = 2 };

typedef struct {
    Span whole;
    Span name;
    Span json;
} EmbeddedHeader;

static bool take_embedded(Span *rest, EmbeddedHeader *header)
{
    guint32 json_size = 0;
    size_t name_size = rest->size ? (guchar)*rest->data : 0;
    size_t json_at = 1 + name_size + sizeof json_size;
    if (rest->size < json_at)
        return false;
    memcpy(&json_size, rest->data + 1 + name_size, sizeof json_size);
    json_size = GUINT32_FROM_BE(json_size);
    if (json_size > rest->size - json_at)
        return false;
    header->whole = span_head(*rest, json_at + json_size);
    header->name = span_head(span_skip(*rest, 1), name_size);
    header->json = span_skip(header->whole, json_at);
    *rest = span_skip(*rest, header->whole.size);
    return true;
}

static guint embedded_count(Span value)
{
    return value.size >= EMBEDDED_PREFIX_SIZE && span_starts(value, "\xFF") ? (guchar)value.data[1]
                                                                            : 0;
}

Span envelope_embedded_body(GBytes *value)
{
    const Span whole = span_of_bytes(value);
    if (whole.size < EMBEDDED_PREFIX_SIZE || !span_starts(whole, "\xFF"))
        return whole;
    Span rest = span_skip(whole, EMBEDDED_PREFIX_SIZE);
    EmbeddedHeader header;
    for (guint count = embedded_count(whole); count > 0; count--) {
        if (!take_embedded(&rest, &header))
            return whole;
    }
    return rest;
}

GBytes *envelope_embed(GBytes *value, const char *name, GBytes *text)
{
    const Span whole = span_of_bytes(value);
    const Span body = envelope_embedded_body(value);
    if (body.size == whole.size || embedded_count(whole) == G_MAXUINT8)
        return NULL;
    const Span said = span_of_bytes(text);
    const guint32 size = GUINT32_TO_BE((guint32)said.size + 2);
    GString *out = g_string_new_len(whole.data, (gssize)(whole.size - body.size));
    out->str[1] = (char)(embedded_count(whole) + 1);
    g_string_append(g_string_append_c(out, (char)strlen(name)), name);
    g_string_append_len(out, (const char *)&size, sizeof size);
    g_string_append_printf(out, "\"%.*s\"", (int)said.size, said.data);
    return g_string_free_to_bytes(g_string_append_len(out, body.data, (gssize)body.size));
}

GBytes *envelope_without_empty(GBytes *value)
{
    const gsize size = envelope_embedded_body(value).size;
    return size + EMBEDDED_PREFIX_SIZE == span_of_bytes(value).size
               ? g_bytes_new_from_bytes(value, EMBEDDED_PREFIX_SIZE, size)
               : NULL;
}

Record *envelope_read_embedded(GBytes *value)
{
    guint count = embedded_count(span_of_bytes(value));
    if (!count)
        return NULL;
    g_autoptr(Record) record = record_new(NULL, NULL);
    Span rest = span_skip(span_of_bytes(value), EMBEDDED_PREFIX_SIZE);
    for (EmbeddedHeader header; count > 0; count--) {
        if (!take_embedded(&rest, &header))
            return NULL;
        JsonScanner scanner = json_scan_start(header.json.data, header.json.size);
        JsonToken token = json_scan_next(&scanner);
        g_autofree char *name = g_strndup(header.name.data, header.name.size);
        g_autoptr(GBytes) text =
            token.kind == TOKEN_STRING || token.kind == TOKEN_NUMBER ? token_text(token) : NULL;
        record_add_header(record, name, text);
    }
    return g_steal_pointer(&record);
}

GBytes *envelope_strip_embedded(GBytes *value, const char *const *names)
{
    Span rest = span_of_bytes(value);
    guint count = embedded_count(rest);
    if (!count)
        return value ? g_bytes_ref(value) : NULL;
    GString *kept = g_string_new_len("\xFF\0", EMBEDDED_PREFIX_SIZE);
    rest = span_skip(rest, EMBEDDED_PREFIX_SIZE);
    guchar kept_count = 0;
    for (EmbeddedHeader header; count > 0 && take_embedded(&rest, &header); count--) {
        g_autofree char *name = g_strndup(header.name.data, header.name.size);
        if (!g_strv_contains(names, name) && !g_str_equal(name, MARKER_HEADER)) {
            g_string_append_len(kept, header.whole.data, (gssize)header.whole.size);
            kept_count++;
        }
    }
    kept->str[1] = (char)kept_count;
    return g_string_free_to_bytes(g_string_append_len(kept, rest.data, (gssize)rest.size));
}
