#include "ward/core/edit/edit.h"

#include "ward/core/error.h"
#include "ward/core/letter/marker.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/percent.h"
#include "ward/core/span.h"
#include "ward/core/text.h"

#include <string.h>

#define BOM "\uFEFF"
#define PLAIN_IN_NAME "!\"#$&'()*+,/:;<>?@[\\]^`{|}"
#define PLAIN_IN_VALUE PLAIN_IN_NAME " ="

const char *const edit_part_names[] = {"value", "key", "headers", NULL};

static GString *string_of(GBytes *bytes)
{
    gsize length = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &length) : NULL;
    return g_string_new_len(data, (gssize)length);
}

static GBytes *draft_headers(const Record *record)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_string_append_uri_escaped(text, header->name, PLAIN_IN_NAME, FALSE);
        if (header->type) {
            g_autofree char *type = g_uri_escape_string(header->type, NULL, FALSE);
            g_string_append_printf(text, " (%s)", type);
        }
        if (header->value) {
            g_autofree char *escaped = percent_encode(span_of_bytes(header->value), PLAIN_IN_VALUE);
            g_string_append_printf(text, "=%s", escaped);
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free_to_bytes(text);
}

GBytes *edit_draft(const Record *record, EditPart part)
{
    if (part == EDIT_HEADERS)
        return draft_headers(record);
    return g_string_free_to_bytes(string_of(part == EDIT_KEY ? record->key : record->value));
}

static void undo_editor_habits(const GString *original, GString *saved)
{
    if (g_str_has_prefix(saved->str, BOM) && !g_str_has_prefix(original->str, BOM))
        g_string_erase(saved, 0, (gssize)strlen(BOM));
    if (!strchr(original->str, '\r')) {
        gsize kept = 0;
        for (gsize i = 0; i < saved->len; i++) {
            if (saved->str[i] != '\r' || saved->str[i + 1] != '\n')
                saved->str[kept++] = saved->str[i];
        }
        g_string_truncate(saved, kept);
    }
    if (g_str_has_suffix(saved->str, "\n") && !g_str_has_suffix(original->str, "\n"))
        g_string_truncate(saved, saved->len - (g_str_has_suffix(saved->str, "\r\n") ? 2 : 1));
}

static bool add_header(Record *record, const char *line, guint number, GError **error)
{
    const char *equals = strchr(line, '=');
    const Span label = {line, strcspn(line, "=")};
    const size_t name_size = span_ends(label, ")") ? span_find(label, " (") : label.size;
    const bool typed = name_size < label.size;
    g_autofree char *name = g_uri_unescape_segment(line, line + name_size, NULL);
    g_autofree char *type =
        typed ? g_uri_unescape_segment(line + name_size + 2, line + label.size - 1, NULL) : NULL;
    g_autoptr(GBytes) value = equals ? g_uri_unescape_bytes(equals + 1, -1, NULL, NULL) : NULL;
    if (!name || (typed && !type) || (equals && !value))
        return error_set(
            error, ERROR_INVALID,
            "headers, line %u: a %% is not followed by two hex digits\nhint: write %%25 for a percent sign",
            number);
    if (strcspn(line, " \t") < name_size)
        return error_set(
            error, ERROR_INVALID,
            "headers, line %u: the name has a space in it\nhint: write NAME=VALUE or NAME (TYPE)=VALUE, and %%20 for a space that belongs to the name",
            number);
    if (g_str_equal(name, MARKER_HEADER))
        return error_set(
            error, ERROR_INVALID,
            "headers, line %u: %s is ward's own header\nhint: remove the line; a replay adds it",
            number, name);
    record_add_typed_header(record, name, type && *type ? type : NULL, value);
    return true;
}

static Record *with_headers(const Record *record, const GString *text, GError **error)
{
    g_autoptr(Record) edited = record_new(record->key, record->value);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        if (*lines[i] && !add_header(edited, lines[i], i + 1, error))
            return NULL;
    }
    return g_steal_pointer(&edited);
}

static Record *with_part(const Record *record, EditPart part, const GString *content)
{
    g_autoptr(GBytes) bytes = g_bytes_new(content->str, content->len);
    return part == EDIT_KEY ? record_with_headers(bytes, record->value, record)
                            : record_with_headers(record->key, bytes, record);
}

/* A bare number or word is JSON too, but more likely an id. */
static bool is_json_document(Span text)
{
    JsonScanner scanner = json_scan_start(text.data, text.size);
    const JsonTokenKind first = json_scan_next(&scanner).kind;
    return (first == TOKEN_OBJECT || first == TOKEN_ARRAY) &&
           json_scan_validate(text.data, text.size, NULL);
}

bool edit_json(const Record *record, RecordPart part, Span *json, GError **error)
{
    Framing framing;
    const bool framed = framing_detect(record, part, &framing);
    *json = span_skip(span_of_bytes(framing_part(record, part)), framed ? framing.body : 0);
    if (framed ? is_json_document(*json) : json_scan_validate(json->data, json->size, NULL))
        return true;
    const char *name = part == PART_KEY ? "key" : "value";
    g_autofree char *schema = framed ? framing_name(&framing) : NULL;
    if (span_starts(*json, "\x1f\x8b"))
        return error_set(error, ERROR_INVALID, "the %s is gzip, which ward cannot write back",
                         name);
    if (framed)
        return error_set(error, ERROR_INVALID,
                         "the %s is Avro or Protobuf (%s), which ward cannot write back", name,
                         schema);
    if (json->size == 0)
        return error_set(error, ERROR_INVALID, "the %s is %s", name, json->data ? "empty" : "null");
    return error_set(error, ERROR_INVALID, "the %s is %s", name,
                     text_is_binary(json->data, json->size) ? "binary, which ward cannot write back"
                                                            : "text that is not valid JSON");
}

Record *edit_apply(const Record *record, EditPart part, GBytes *saved, bool must_change,
                   GError **error)
{
    g_autoptr(GBytes) draft = edit_draft(record, part);
    g_autoptr(GString) before = string_of(draft);
    g_autoptr(GString) after = string_of(saved);
    const bool is_text = !text_is_binary(after->str, after->len);
    if (is_text && !text_is_binary(before->str, before->len))
        undo_editor_habits(before, after);

    if (must_change && g_string_equal(before, after)) {
        error_set(error, ERROR_INVALID, "nothing was changed in the %s", edit_part_names[part]);
        return NULL;
    }
    if (part == EDIT_HEADERS && !is_text) {
        error_set(error, ERROR_INVALID,
                  "the headers are not UTF-8 text\nhint: write other bytes as %%XX");
        return NULL;
    }
    if (part == EDIT_HEADERS)
        return with_headers(record, after, error);
    if (is_json_document((Span){before->str, before->len}) &&
        !json_scan_validate(after->str, after->len, error)) {
        g_prefix_error(error, "the %s is no longer JSON: ", edit_part_names[part]);
        return NULL;
    }
    return with_part(record, part, after);
}
