#include "ward/core/letter/record.h"

#include <string.h>

static GBytes *share(GBytes *bytes)
{
    return bytes ? g_bytes_ref(bytes) : NULL;
}

static gsize size_of(GBytes *bytes)
{
    return bytes ? g_bytes_get_size(bytes) : 0;
}

static void clear_header(gpointer element)
{
    Header *header = element;
    g_free(header->name);
    g_bytes_unref(header->value);
    g_free(header->type);
}

Record *record_new(GBytes *key, GBytes *value)
{
    Record *record = g_new(Record, 1);
    *record = (Record){
        .key = share(key),
        .value = share(value),
        .headers = g_array_new(FALSE, FALSE, sizeof(Header)),
        .time = NONE,
    };
    g_array_set_clear_func(record->headers, clear_header);
    return record;
}

Record *record_with_headers(GBytes *key, GBytes *value, const Record *other)
{
    Record *record = record_new(key, value);
    for (guint i = 0; i < other->headers->len; i++)
        record_copy_header(record, record_header(other, i));
    return record;
}

void record_free(Record *record)
{
    if (!record)
        return;
    g_bytes_unref(record->key);
    g_bytes_unref(record->value);
    g_array_unref(record->headers);
    g_free(record);
}

void record_add_header(Record *record, const char *name, GBytes *value)
{
    record_add_typed_header(record, name, NULL, value);
}

void record_add_typed_header(Record *record, const char *name, const char *type, GBytes *value)
{
    const Header header = {g_strdup(name), share(value), g_strdup(type)};
    g_array_append_vals(record->headers, &header, 1);
}

void record_copy_header(Record *record, const Header *header)
{
    record_add_typed_header(record, header->name, header->type, header->value);
}

const Header *record_header(const Record *record, guint index)
{
    return &g_array_index(record->headers, Header, index);
}

const Header *record_first_header(const Record *record, const char *name)
{
    for (guint i = 0; i < record->headers->len; i++) {
        if (strcmp(record_header(record, i)->name, name) == 0)
            return record_header(record, i);
    }
    return NULL;
}

const Header *record_last_header(const Record *record, const char *name)
{
    for (guint i = record->headers->len; i-- > 0;) {
        if (strcmp(record_header(record, i)->name, name) == 0)
            return record_header(record, i);
    }
    return NULL;
}

const Header *record_last_header_in_any_case(const Record *record, const char *name)
{
    for (guint i = record->headers->len; i-- > 0;) {
        if (g_ascii_strcasecmp(record_header(record, i)->name, name) == 0)
            return record_header(record, i);
    }
    return NULL;
}

gsize record_size(const Record *record)
{
    gsize size = size_of(record->key) + size_of(record->value);
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        size += strlen(header->name) + size_of(header->value);
        size += header->type ? strlen(header->type) : 0;
    }
    return size;
}
