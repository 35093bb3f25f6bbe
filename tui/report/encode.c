#include "ward/report/encode.h"

#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"
#include "ward/core/times.h"

#include <math.h>
#include <string.h>

static json_t *string_of(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *take_string(char *text)
{
    g_autofree char *owned = text;
    return json_string(owned);
}

static json_t *list_of(FieldType type, FieldValue value)
{
    json_t *list = json_array();
    for (guint i = 0; type == FIELD_TEXTS && value.texts[i]; i++)
        json_array_append_new(list, string_of(value.texts[i]));
    for (guint i = 0; type == FIELD_INTS && i < value.numbers->len; i++)
        json_array_append_new(list, json_integer(g_array_index(value.numbers, int64_t, i)));
    return list;
}

static json_t *encode_field(const Row *row, const Field *field)
{
    if (row_is_null(row, field))
        return json_null();
    FieldValue value = row_get(row, field);
    switch (field->type) {
    case FIELD_REAL:
        return isfinite(value.real) ? json_real(value.real) : json_null();
    case FIELD_BOOL:
        return json_boolean(value.flag);
    case FIELD_INSTANT:
        return take_string(times_format_iso(value.number));
    case FIELD_DURATION:
        return json_integer(value.number / G_TIME_SPAN_SECOND);
    case FIELD_ENUM:
        return json_string(field->names[value.number]);
    case FIELD_TEXT:
    case FIELD_MASKED:
        return string_of(value.text);
    case FIELD_TEXTS:
    case FIELD_INTS:
        return list_of(field->type, value);
    case FIELD_BYTES:
        return take_string(
            g_base64_encode(g_bytes_get_data(value.bytes, NULL), g_bytes_get_size(value.bytes)));
    case FIELD_JSON:
        return json_incref(value.json);
    default:
        return json_integer(value.number);
    }
}

json_t *encode_row(const Row *row)
{
    json_t *object = json_object();
    for (const Field *field = row->shape->fields; field->name; field++)
        json_object_set_new(object, field->name, encode_field(row, field));
    return object;
}

static bool is_invisible(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* jansson gives whole characters. */
static int append_visibly(const char *text, size_t size, void *data)
{
    GString *out = data;
    for (const char *at = text; at < text + size; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character < 0x7f || !is_invisible(character)) {
            g_string_append_unichar(out, character);
            continue;
        }
        g_autofree gunichar2 *units = g_ucs4_to_utf16(&character, 1, NULL, NULL, NULL);
        for (const gunichar2 *unit = units; *unit; unit++)
            g_string_append_printf(out, "\\u%04x", *unit);
    }
    return 0;
}

char *encode_json(const json_t *json)
{
    GString *out = g_string_new(NULL);
    json_dump_callback(json, append_visibly, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return g_string_free(out, false);
}

/* Spreadsheets skip leading blanks, and some take the full-width signs too. */
static bool looks_like_formula(const char *text)
{
    while (g_unichar_isspace(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    return *text && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(text));
}

/* Text is always quoted: empty differs from null, and no locale's separator can split it. */
static void append_text(GString *out, const char *text)
{
    g_autofree char *safe = text_escape(text, -1, TEXT_MULTI_LINE);
    g_string_append(out, looks_like_formula(safe) ? "\"'" : "\"");
    /* Not g_string_replace(), which moves the rest of the text for each quote. */
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append_c(out, '"');
}

static bool holds_members(const Field *field)
{
    return field->type == FIELD_JSON && g_str_equal(field->name, "fields");
}

/* A number stays bare, or a spreadsheet could not sum a negative one. */
static void append_figure(GString *out, const char *text)
{
    JsonScanner scanner = json_scan_start(text, strlen(text));
    const JsonToken token = json_scan_next(&scanner);
    if (token.kind == TOKEN_NUMBER && token.length == strlen(text))
        g_string_append(out, text);
    else
        append_text(out, text);
}

static char *encode_csv_header(const Shape *shape)
{
    GString *out = g_string_new(NULL);
    for (const Field *field = shape->fields; field->name; field++) {
        if (!holds_members(field))
            g_string_append_printf(out, "%s%s", out->len ? "," : "", field->name);
    }
    return g_string_free(out, false);
}

char *encode_csv(const Row *row)
{
    GString *out = g_string_new(NULL);
    for (const Field *field = row->shape->fields; field->name; field++) {
        if (holds_members(field))
            continue;
        if (field != row->shape->fields)
            g_string_append_c(out, ',');
        json_t *value = encode_field(row, field);
        if (json_is_string(value) && g_str_equal(field->name, "sum")) {
            append_figure(out, json_string_value(value));
        } else if (json_is_string(value)) {
            append_text(out, json_string_value(value));
        } else if (!json_is_null(value)) {
            g_autofree char *text = encode_json(value);
            if (json_is_array(value) || json_is_object(value))
                append_text(out, text);
            else
                g_string_append(out, text);
        }
        json_decref(value);
    }
    return g_string_free(out, false);
}

char *encode_csv_in(const Layout *layout, const Row *row)
{
    g_autofree char *usual = row ? encode_csv(row) : encode_csv_header(layout->shape);
    GString *out = g_string_new(usual);
    for (const Column *column = layout->columns; column && column->field; column++) {
        if (column->format < CELL_MEMBER)
            continue;
        g_string_append_c(out, ',');
        if (!row) {
            g_autofree char *name = g_strconcat(
                shape_field(layout->shape, column->title) ? "field:" : "", column->title, NULL);
            append_text(out, name);
            continue;
        }
        const json_t *members = row_get(row, shape_field(row->shape, column->field)).json;
        const json_t *member = json_object_get(members, column->title);
        if (members && !json_is_null(member))
            append_figure(out, member ? json_string_value(member) : "?");
    }
    return g_string_free(out, false);
}
