#include "fields.h"

#include "ward/core/payload/json_scan.h"

#include <inttypes.h>

/* For a header whose name holds a NUL: its value is a table of that one entry. */
#define TYPE_ENTRY "entry"

enum { NUMBER_TEXT_MAX = 300, SHORT_STRING_MAX = 255 };

/* The names are stored. */
static const struct {
    const char *name;
    amqp_field_value_kind_t kind;
} types[] = {
    {"string", AMQP_FIELD_KIND_UTF8},  {"bytes", AMQP_FIELD_KIND_BYTES},
    {"bool", AMQP_FIELD_KIND_BOOLEAN}, {"int8", AMQP_FIELD_KIND_I8},
    {"uint8", AMQP_FIELD_KIND_U8},     {"int16", AMQP_FIELD_KIND_I16},
    {"uint16", AMQP_FIELD_KIND_U16},   {"int32", AMQP_FIELD_KIND_I32},
    {"uint32", AMQP_FIELD_KIND_U32},   {"int64", AMQP_FIELD_KIND_I64},
    {"uint64", AMQP_FIELD_KIND_U64},   {"float", AMQP_FIELD_KIND_F32},
    {"double", AMQP_FIELD_KIND_F64},   {"decimal", AMQP_FIELD_KIND_DECIMAL},
    {"array", AMQP_FIELD_KIND_ARRAY},  {"timestamp", AMQP_FIELD_KIND_TIMESTAMP},
    {"table", AMQP_FIELD_KIND_TABLE},
};

static const char *type_name(const amqp_field_value_t *field)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (types[i].kind == field->kind)
            return types[i].name;
    }
    return NULL;
}

static bool set_kind(amqp_field_value_t *field, Span name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (span_is(name, types[i].name)) {
            field->kind = (uint8_t)types[i].kind;
            return true;
        }
    }
    return false;
}

static bool holds_bytes(const amqp_field_value_t *field)
{
    return field->kind == AMQP_FIELD_KIND_UTF8 || field->kind == AMQP_FIELD_KIND_BYTES;
}

/* Writing */

/* With the fewest digits that read back as the same number. */
static void append_real(GString *out, double real, bool single)
{
    static const char *const formats[] = {"%.6g", "%.9g", "%.15g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const double read =
            g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], real), NULL);
        if (single ? (float)read == (float)real : read == real)
            break;
    }
    g_string_append(out, text);
}

static void append_decimal(GString *out, amqp_decimal_t decimal)
{
    const int64_t digits = (int32_t)decimal.value;
    g_string_append_printf(out, "%s%0*" PRId64, digits < 0 ? "-" : "", decimal.decimals + 1,
                           ABS(digits));
    if (decimal.decimals)
        g_string_insert_c(out, (gssize)(out->len - decimal.decimals), '.');
}

static void append_json(GString *out, const amqp_field_value_t *field);

/* Escaped only where it is not text, or could be taken for a tag or an escape. */
static void append_key(GString *out, Span key)
{
    g_autofree char *escaped = NULL;
    if (span_starts(key, "$") || span_has(key, "%") ||
        !g_utf8_validate_len(key.data, key.size, NULL)) {
        escaped = g_uri_escape_bytes((const guint8 *)key.data, key.size, NULL);
        key = span_of(escaped);
    }
    json_scan_append_string(out, key.data, key.size);
}

static void append_table(GString *out, const amqp_table_entry_t *entries, int count)
{
    g_string_append_c(out, '{');
    for (int i = 0; i < count; i++) {
        g_string_append(out, i ? "," : "");
        append_key(out, span_of_amqp(entries[i].key));
        append_json(g_string_append_c(out, ':'), &entries[i].value);
    }
    g_string_append_c(out, '}');
}

static void append_array(GString *out, const amqp_array_t *array)
{
    g_string_append_c(out, '[');
    for (int i = 0; i < array->num_entries; i++)
        append_json(g_string_append(out, i ? "," : ""), &array->entries[i]);
    g_string_append_c(out, ']');
}

/* For all that does not hold bytes. */
static void append_text(GString *out, const amqp_field_value_t *field)
{
    // clang-format off
    switch (field->kind) {
    case AMQP_FIELD_KIND_BOOLEAN: g_string_append(out, field->value.boolean ? "true" : "false"); break;
    case AMQP_FIELD_KIND_I8: g_string_append_printf(out, "%d", field->value.i8); break;
    case AMQP_FIELD_KIND_U8: g_string_append_printf(out, "%u", field->value.u8); break;
    case AMQP_FIELD_KIND_I16: g_string_append_printf(out, "%d", field->value.i16); break;
    case AMQP_FIELD_KIND_U16: g_string_append_printf(out, "%u", field->value.u16); break;
    case AMQP_FIELD_KIND_I32: g_string_append_printf(out, "%" PRId32, field->value.i32); break;
    case AMQP_FIELD_KIND_U32: g_string_append_printf(out, "%" PRIu32, field->value.u32); break;
    case AMQP_FIELD_KIND_I64: g_string_append_printf(out, "%" PRId64, field->value.i64); break;
    case AMQP_FIELD_KIND_U64:
    case AMQP_FIELD_KIND_TIMESTAMP: g_string_append_printf(out, "%" PRIu64, field->value.u64); break;
    case AMQP_FIELD_KIND_F32: append_real(out, field->value.f32, true); break;
    case AMQP_FIELD_KIND_F64: append_real(out, field->value.f64, false); break;
    case AMQP_FIELD_KIND_DECIMAL: append_decimal(out, field->value.decimal); break;
    case AMQP_FIELD_KIND_ARRAY: append_array(out, &field->value.array); break;
    case AMQP_FIELD_KIND_TABLE: append_table(out, field->value.table.entries, field->value.table.num_entries); break;
    default: g_string_append(out, "null");
    }
    // clang-format on
}

static void append_json(GString *out, const amqp_field_value_t *field)
{
    const Span bytes = holds_bytes(field) ? span_of_amqp(field->value.bytes) : (Span){0};
    if (field->kind == AMQP_FIELD_KIND_UTF8 && g_utf8_validate_len(bytes.data, bytes.size, NULL)) {
        json_scan_append_string(out, bytes.data, bytes.size);
    } else if (bytes.data) {
        g_autofree char *base64 = g_base64_encode((const guchar *)bytes.data, bytes.size);
        g_string_append_printf(out, "{\"$%s\":\"%s\"}", type_name(field), base64);
    } else if (field->kind == AMQP_FIELD_KIND_BOOLEAN || field->kind == AMQP_FIELD_KIND_I64 ||
               field->kind == AMQP_FIELD_KIND_ARRAY || field->kind == AMQP_FIELD_KIND_TABLE ||
               field->kind == AMQP_FIELD_KIND_VOID) {
        append_text(out, field);
    } else {
        /* Infinity is no JSON number. */
        const char *quote =
            field->kind == AMQP_FIELD_KIND_F32 || field->kind == AMQP_FIELD_KIND_F64 ? "\"" : "";
        g_string_append_printf(out, "{\"$%s\":%s", type_name(field), quote);
        append_text(out, field);
        g_string_append_c(g_string_append(out, quote), '}');
    }
}

void fields_add_header(Record *record, const amqp_table_entry_t *entry)
{
    const amqp_field_value_t *field = &entry->value;
    const Span key = span_of_amqp(entry->key);
    g_autofree char *name = g_strndup(key.data, key.size);
    const char *type = field->kind == AMQP_FIELD_KIND_UTF8 ? NULL : type_name(field);
    g_autoptr(GBytes) value = NULL;
    if (strlen(name) < key.size) {
        GString *text = g_string_new(NULL);
        append_table(text, entry, 1);
        value = g_string_free_to_bytes(text);
        type = TYPE_ENTRY;
    } else if (holds_bytes(field)) {
        value = g_bytes_new(field->value.bytes.bytes, field->value.bytes.len);
    } else if (field->kind != AMQP_FIELD_KIND_VOID) {
        GString *text = g_string_new(NULL);
        append_text(text, field);
        value = g_string_free_to_bytes(text);
    }
    record_add_typed_header(record, name, type, value);
}

/* Reading */

bool fields_parse_count(Span text, uint64_t most, uint64_t *count)
{
    *count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const int digit = g_ascii_digit_value(text.data[i]);
        if (digit < 0 || *count > (most - (uint64_t)digit) / 10)
            return false;
        *count = *count * 10 + (uint64_t)digit;
    }
    return text.size > 0;
}

static bool parse_signed(Span text, uint64_t most, uint64_t *bits)
{
    const bool negative = span_starts(text, "-");
    const bool parsed = fields_parse_count(span_skip(text, negative), most + negative, bits);
    *bits = negative ? 0 - *bits : *bits;
    return parsed;
}

static bool parse_integer(Span text, amqp_field_value_t *field)
{
    uint64_t bits = 0;
    bool parsed = false;
    switch (field->kind) {
    case AMQP_FIELD_KIND_I8:
    case AMQP_FIELD_KIND_U8:
        parsed = field->kind == AMQP_FIELD_KIND_I8 ? parse_signed(text, INT8_MAX, &bits)
                                                   : fields_parse_count(text, UINT8_MAX, &bits);
        field->value.u8 = (uint8_t)bits;
        return parsed;
    case AMQP_FIELD_KIND_I16:
    case AMQP_FIELD_KIND_U16:
        parsed = field->kind == AMQP_FIELD_KIND_I16 ? parse_signed(text, INT16_MAX, &bits)
                                                    : fields_parse_count(text, UINT16_MAX, &bits);
        field->value.u16 = (uint16_t)bits;
        return parsed;
    case AMQP_FIELD_KIND_I32:
    case AMQP_FIELD_KIND_U32:
        parsed = field->kind == AMQP_FIELD_KIND_I32 ? parse_signed(text, INT32_MAX, &bits)
                                                    : fields_parse_count(text, UINT32_MAX, &bits);
        field->value.u32 = (uint32_t)bits;
        return parsed;
    case AMQP_FIELD_KIND_I64:
        return parse_signed(text, INT64_MAX, &field->value.u64);
    default:
        return fields_parse_count(text, UINT64_MAX, &field->value.u64);
    }
}

static bool parse_real(Span text, amqp_field_value_t *field)
{
    g_autofree char *copy = g_strndup(text.data, MIN(text.size, NUMBER_TEXT_MAX));
    char *end = NULL;
    const double real = g_ascii_strtod(copy, &end);
    if (field->kind == AMQP_FIELD_KIND_F32)
        field->value.f32 = (float)real;
    else
        field->value.f64 = real;
    return text.size > 0 && end == copy + text.size;
}

static bool parse_decimal(Span text, amqp_decimal_t *decimal)
{
    const size_t point = span_index(text, '.');
    const Span fraction = span_skip(text, point + 1);
    g_autoptr(GString) digits = g_string_new_len(text.data, (gssize)point);
    g_string_append_len(digits, fraction.data, (gssize)fraction.size);
    uint64_t bits = 0;
    const bool parsed = parse_signed((Span){digits->str, digits->len}, INT32_MAX, &bits);
    *decimal = (amqp_decimal_t){(uint8_t)fraction.size, (uint32_t)bits};
    return parsed && fraction.size <= UINT8_MAX;
}

static bool parse_scalar(Span text, amqp_field_value_t *field)
{
    switch (field->kind) {
    case AMQP_FIELD_KIND_BOOLEAN:
        field->value.boolean = span_is(text, "true");
        return field->value.boolean || span_is(text, "false");
    case AMQP_FIELD_KIND_F32:
    case AMQP_FIELD_KIND_F64:
        return parse_real(text, field);
    case AMQP_FIELD_KIND_DECIMAL:
        return parse_decimal(text, &field->value.decimal);
    case AMQP_FIELD_KIND_ARRAY:
    case AMQP_FIELD_KIND_TABLE:
        return false;
    default:
        return parse_integer(text, field);
    }
}

static amqp_bytes_t pooled(amqp_pool_t *pool, Span bytes)
{
    amqp_bytes_t copy = amqp_empty_bytes;
    if (bytes.size) {
        amqp_pool_alloc_bytes(pool, bytes.size, &copy);
        memcpy(copy.bytes, bytes.data, bytes.size);
    }
    return copy;
}

static Span token_text(JsonToken token, amqp_pool_t *pool)
{
    if (token.kind != TOKEN_STRING)
        return (Span){token.start, token.length};
    g_autoptr(GString) text = json_scan_unescape(token);
    return span_of_amqp(pooled(pool, (Span){text->str, text->len}));
}

static bool parse_tagged(Span tag, Span text, amqp_pool_t *pool, amqp_field_value_t *field)
{
    if (!set_kind(field, span_skip(tag, 1)))
        return false;
    if (!holds_bytes(field))
        return parse_scalar(text, field);
    g_autofree char *base64 = g_strndup(text.data, text.size);
    gsize size = 0;
    g_autofree guchar *data = g_base64_decode(base64, &size);
    g_autofree char *again = g_base64_encode(data, size);
    field->value.bytes = pooled(pool, (Span){(const char *)data, size});
    return span_is(text, again);
}

static bool parse_json(JsonToken token, amqp_pool_t *pool, amqp_field_value_t *field);

static int count_members(JsonToken container)
{
    JsonScanner members = json_scan_enter(container);
    JsonToken value;
    int count = 0;
    while (json_scan_member(&members, NULL, &value))
        count++;
    return count;
}

static bool parse_array(JsonToken array, amqp_pool_t *pool, amqp_field_value_t *field)
{
    const int count = count_members(array);
    amqp_field_value_t *entries = amqp_pool_alloc(pool, (size_t)count * sizeof *entries);
    *field = (amqp_field_value_t){AMQP_FIELD_KIND_ARRAY, .value.array = {count, entries}};
    JsonScanner members = json_scan_enter(array);
    for (JsonToken value; json_scan_member(&members, NULL, &value); entries++) {
        if (!parse_json(value, pool, entries))
            return false;
    }
    return true;
}

static bool parse_object(JsonToken object, amqp_pool_t *pool, amqp_field_value_t *field)
{
    const int count = count_members(object);
    amqp_table_entry_t *entries = amqp_pool_alloc(pool, (size_t)count * sizeof *entries);
    *field = (amqp_field_value_t){AMQP_FIELD_KIND_TABLE, .value.table = {count, entries}};
    JsonScanner members = json_scan_enter(object);
    for (JsonToken key, value; json_scan_member(&members, &key, &value); entries++) {
        const Span name = token_text(key, pool);
        if (span_starts(name, "$"))
            return count == 1 && parse_tagged(name, token_text(value, pool), pool, field);
        g_autoptr(GBytes) plain = g_uri_unescape_bytes(name.data, (gssize)name.size, NULL, NULL);
        entries->key = pooled(pool, span_of_bytes(plain));
        if (!plain || entries->key.len > SHORT_STRING_MAX ||
            !parse_json(value, pool, &entries->value))
            return false;
    }
    return true;
}

static bool parse_json(JsonToken token, amqp_pool_t *pool, amqp_field_value_t *field)
{
    const Span text = token_text(token, pool);
    switch (token.kind) {
    case TOKEN_OBJECT:
        return parse_object(token, pool, field);
    case TOKEN_ARRAY:
        return parse_array(token, pool, field);
    case TOKEN_STRING:
        *field = (amqp_field_value_t){AMQP_FIELD_KIND_UTF8, .value.bytes = span_to_amqp(text)};
        return true;
    case TOKEN_NUMBER:
        field->kind = span_has(text, ".") ? AMQP_FIELD_KIND_F64 : AMQP_FIELD_KIND_I64;
        return parse_scalar(text, field);
    case TOKEN_NULL:
        field->kind = AMQP_FIELD_KIND_VOID;
        return true;
    default:
        field->kind = AMQP_FIELD_KIND_BOOLEAN;
        return parse_scalar(text, field);
    }
}

static bool parse_container(Span text, uint8_t kind, amqp_pool_t *pool, amqp_field_value_t *field)
{
    JsonToken whole;
    return json_scan_validate(text.data, text.size, NULL) &&
           json_scan_find(text.data, text.size, "", &whole) && parse_json(whole, pool, field) &&
           field->kind == kind;
}

bool fields_from_header(const Header *header, amqp_pool_t *pool, amqp_table_entry_t *entry)
{
    const Span text = span_of_bytes(header->value);
    *entry = (amqp_table_entry_t){amqp_cstring_bytes(header->name), {.kind = AMQP_FIELD_KIND_VOID}};
    amqp_field_value_t *field = &entry->value;
    if (entry->key.len > SHORT_STRING_MAX)
        return false;
    if (!header->value)
        return true;
    if (g_strcmp0(header->type, TYPE_ENTRY) == 0) {
        const bool parsed = parse_container(text, AMQP_FIELD_KIND_TABLE, pool, field) &&
                            field->value.table.num_entries == 1;
        if (parsed)
            *entry = field->value.table.entries[0];
        return parsed;
    }
    if (!set_kind(field, span_of(header->type ? header->type : "string")))
        return false;
    if (field->kind == AMQP_FIELD_KIND_ARRAY || field->kind == AMQP_FIELD_KIND_TABLE)
        return parse_container(text, field->kind, pool, field);
    field->value.bytes = span_to_amqp(text);
    return holds_bytes(field) || parse_scalar(text, field);
}
