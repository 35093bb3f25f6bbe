#include "envelope.h"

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

static bool read_path(const Record *record, const char *path, DialectField field, Nesting nesting,
                      GBytes **value)
{
    Span json = span_of_bytes(record->value);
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
        read_path(record, path, field, field == DIALECT_PAYLOAD ? NESTED_JSON : NESTED_STRING,
                  &value);
    return value;
}

bool envelope_read_custom(const Record *record, const CustomDialect *dialect, DialectField field,
                          GBytes **value)
{
    const FieldPlace *place = &dialect->fields[field];
    const Header *header = place->header ? record_last_header(record, place->header) : NULL;
    *value = header && header->value ? g_bytes_ref(header->value) : NULL;
    if (!header &&
        !(place->path && read_path(record, place->path, field, nesting_of(dialect, field), value)))
        return false;
    if (!*value || nesting_of(dialect, field) != NESTED_BASE64)
        return true;
    g_autoptr(GBytes) encoded = *value;
    *value = decode_base64(encoded);
    return *value != NULL;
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
        if (!g_strv_contains(names, name)) {
            g_string_append_len(kept, header.whole.data, (gssize)header.whole.size);
            kept_count++;
        }
    }
    kept->str[1] = (char)kept_count;
    return g_string_free_to_bytes(g_string_append_len(kept, rest.data, (gssize)rest.size));
}
