#include "ward/store/entries/export.h"

#include "entry_fields.h"
#include "ward/core/text.h"

SHAPE_DEFINE(export_row_shape, ExportRow, ENTRY_FIELDS, FIELD(ExportRow, has_payload, BOOL),
             FIELD(ExportRow, record_key, TEXT), FIELD(ExportRow, record_key_encoding, TEXT),
             FIELD(ExportRow, value, TEXT), FIELD(ExportRow, value_encoding, TEXT),
             FIELD(ExportRow, headers, JSON), ENTRY_LAST_FIELDS);

static bool survives_escaping(const char *text)
{
    g_autofree char *escaped = text_escape(text, -1, TEXT_MULTI_LINE);
    return g_str_equal(escaped, text);
}

static char *encode(GBytes *bytes, bool plain, char **encoding)
{
    if (!bytes)
        return NULL;
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = g_strndup(size ? data : "", size);
    const bool is_text = !text_is_binary(text, size) && (!plain || survives_escaping(text));
    *encoding = g_strdup(is_text ? "text" : "base64");
    return is_text ? g_steal_pointer(&text) : g_base64_encode((const guchar *)data, size);
}

static json_t *encode_headers(const Record *record)
{
    json_t *headers = json_array();
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_autofree char *name = g_utf8_make_valid(header->name, -1);
        g_autofree char *encoding = NULL;
        g_autofree char *value = encode(header->value, false, &encoding);
        g_autofree char *type = header->type ? g_utf8_make_valid(header->type, -1) : NULL;
        json_array_append_new(headers, json_pack("{s:s, s:s?, s:s?, s:s*}", "name", name, "value",
                                                 value, "encoding", encoding, "type", type));
    }
    return headers;
}

ExportRow *export_row_for(const EntryRow *entry, const Record *stored, const Mask *mask, bool plain)
{
    g_autoptr(Record) record = mask_record(mask, stored);
    ExportRow *row = export_row_new();
    g_autoptr(Row) copy = row_copy(&entry->row);
    /* The copy's fields move into the row, which begins with the same ones. */
    row->entry = *entry_row_of(copy);
    row->entry.row.shape = &export_row_shape;
    *entry_row_of(copy) = (EntryRow){.row = {&entry_row_shape}};
    if (record) {
        row->has_payload = true;
        row->record_key = encode(record->key, plain, &row->record_key_encoding);
        row->value = encode(record->value, plain, &row->value_encoding);
        row->headers = encode_headers(record);
    }
    return row;
}
