#include "ward/core/payload/mask.h"

#include "mask_scan.h"
#include "ward/core/error.h"
#include "ward/core/format/gzip.h"
#include "ward/core/payload/json_scan.h"
#include "ward/core/text.h"

#include <string.h>

struct Mask {
    GHashTable *fields; /* sets of folded names */
    GHashTable *headers;
    GPtrArray *patterns; /* of GRegex */
};

static GHashTable *name_set(const char *const *names)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; names && *names; names++)
        g_hash_table_add(set, mask_scan_fold(*names, -1));
    return set;
}

Mask *mask_new(const char *const *fields, const char *const *headers, const char *const *patterns,
               GError **error)
{
    g_autoptr(Mask) mask = g_new0(Mask, 1);
    mask->fields = name_set(fields);
    mask->headers = name_set(headers);
    mask->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (; patterns && *patterns; patterns++) {
        g_autoptr(GError) cause = NULL;
        GRegex *regex = g_regex_new(*patterns, G_REGEX_OPTIMIZE, 0, &cause);
        if (!regex) {
            error_set(error, ERROR_INVALID, "mask pattern is not valid: %s", cause->message);
            return NULL;
        }
        g_ptr_array_add(mask->patterns, regex);
    }
    return g_steal_pointer(&mask);
}

void mask_free(Mask *mask)
{
    if (!mask)
        return;
    g_hash_table_unref(mask->fields);
    g_hash_table_unref(mask->headers);
    g_ptr_array_unref(mask->patterns);
    g_free(mask);
}

bool mask_has_fields(const Mask *mask)
{
    return mask && g_hash_table_size(mask->fields) > 0;
}

static bool looks_inside(const Mask *mask)
{
    return mask_has_fields(mask) || (mask && mask->patterns->len > 0);
}

bool mask_is_empty(const Mask *mask)
{
    return !looks_inside(mask) && (!mask || g_hash_table_size(mask->headers) == 0);
}

bool mask_hides_header(const Mask *mask, const char *name)
{
    if (!mask)
        return false;
    g_autofree char *folded = mask_scan_fold(name, -1);
    return g_hash_table_contains(mask->headers, folded);
}

bool mask_hides_path(const Mask *mask, const char *path)
{
    g_autofree char *folded = mask_scan_fold(path, -1);
    g_auto(GStrv) names = g_strsplit(folded, ".", -1);
    for (GStrv name = names; mask && *name; name++) {
        if (g_hash_table_contains(mask->fields, *name))
            return true;
    }
    return false;
}

/* True also of JSON that is cut short or in a legacy character set. */
static bool starts_like_json(const char *data, gsize length)
{
    JsonScanner scanner = json_scan_start(data, length);
    JsonToken token = json_scan_next(&scanner);
    while (token.kind == TOKEN_ARRAY)
        token = json_scan_next(&scanner);
    return token.kind == TOKEN_OBJECT && json_scan_next(&scanner).kind == TOKEN_STRING &&
           json_scan_next(&scanner).kind == TOKEN_COLON;
}

static bool finds_inside_gzip(const Mask *mask, GBytes *bytes)
{
    g_autoptr(GBytes) inside = gzip_inflate(bytes, NULL);
    if (!inside || g_bytes_get_size(inside) == 0)
        return !inside;
    g_autoptr(GArray) found = mask_scan(mask->fields, mask->patterns,
                                        g_bytes_get_data(inside, NULL), g_bytes_get_size(inside));
    return found->len > 0;
}

static bool hides(const Mask *mask, GBytes *bytes, const Framing *framing)
{
    if (looks_inside(mask) && !mask_has_fields(mask) && gzip_detect(bytes))
        return finds_inside_gzip(mask, bytes);
    if (!mask_has_fields(mask) || !bytes || g_bytes_get_size(bytes) == 0)
        return false;
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (framing)
        return !starts_like_json(data + framing->body, size - framing->body);
    /* A bare 64-bit key has no fields. */
    return size > sizeof(int64_t) && text_is_binary(data, size) && !starts_like_json(data, size);
}

bool mask_hides_whole(const Mask *mask, GBytes *bytes)
{
    Framing framing;
    return hides(mask, bytes, framing_parse(bytes, &framing) ? &framing : NULL);
}

bool mask_hides_part(const Mask *mask, const Record *record, RecordPart part)
{
    Framing framing;
    return hides(mask, framing_part(record, part),
                 framing_detect(record, part, &framing) ? &framing : NULL);
}

static void append_range(GString *out, const char *data, ByteRange range)
{
    g_string_append_len(out, data + range.start, (gssize)(range.end - range.start));
}

static GString *replace(const Mask *mask, const char *data, gsize length)
{
    g_autoptr(GArray) found = mask_scan(mask->fields, mask->patterns, data, length);
    GString *out = g_string_sized_new(length);
    gsize done = 0;
    for (guint i = 0; i < found->len; i++) {
        const Hidden *hidden = &g_array_index(found, Hidden, i);
        append_range(out, data, (ByteRange){done, hidden->range.start});
        append_range(out, data, hidden->quote);
        g_string_append(out, MASK_TEXT);
        append_range(out, data, hidden->quote);
        done = hidden->range.end;
    }
    append_range(out, data, (ByteRange){done, length});
    return out;
}

static GBytes *replace_bytes(const Mask *mask, GBytes *bytes, bool whole)
{
    if (!bytes)
        return NULL;
    if (whole)
        return g_bytes_new_static(MASK_TEXT, strlen(MASK_TEXT));
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0 || !looks_inside(mask))
        return g_bytes_ref(bytes);
    return g_string_free_to_bytes(replace(mask, data, size));
}

char *mask_text(const Mask *mask, const char *text)
{
    if (!text || !looks_inside(mask))
        return g_strdup(text);
    return g_string_free(replace(mask, text, strlen(text)), false);
}

GBytes *mask_bytes(const Mask *mask, GBytes *bytes)
{
    return replace_bytes(mask, bytes, mask_hides_whole(mask, bytes));
}

GBytes *mask_header(const Mask *mask, const char *name, GBytes *value)
{
    return replace_bytes(mask, value, mask_hides_header(mask, name));
}

Record *mask_record(const Mask *mask, const Record *record)
{
    if (!record)
        return NULL;
    g_autoptr(GBytes) key =
        replace_bytes(mask, record->key, mask_hides_part(mask, record, PART_KEY));
    g_autoptr(GBytes) value =
        replace_bytes(mask, record->value, mask_hides_part(mask, record, PART_VALUE));
    Record *masked = record_new(key, value);
    masked->time = record->time;
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_autoptr(GBytes) shown = mask_header(mask, header->name, header->value);
        record_add_typed_header(masked, header->name, header->type, shown);
    }
    return masked;
}

GBytes *mask_blank(const Mask *mask, GBytes *bytes)
{
    if (!bytes)
        return NULL;
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0 || !looks_inside(mask))
        return g_bytes_ref(bytes);
    if (mask_hides_whole(mask, bytes))
        return g_bytes_new_take(g_strnfill(size, '*'), size);

    g_autoptr(GArray) found = mask_scan(mask->fields, mask->patterns, data, size);
    char *copy = g_memdup2(data, size);
    for (guint i = 0; i < found->len; i++) {
        ByteRange range = g_array_index(found, Hidden, i).range;
        memset(copy + range.start, '*', range.end - range.start);
    }
    return g_bytes_new_take(copy, size);
}

GBytes *mask_head(const Mask *mask, GBytes *whole, gsize limit)
{
    limit = MIN(limit, g_bytes_get_size(whole));
    g_autoptr(GBytes) head = g_bytes_new_from_bytes(whole, 0, limit);
    g_autoptr(GBytes) blanked = mask_blank(mask, whole);
    g_autoptr(GBytes) wanted = g_bytes_new_from_bytes(blanked, 0, limit);
    g_autoptr(GBytes) found = mask_blank(mask, head);
    return g_bytes_ref(g_bytes_equal(found, wanted) ? head : wanted);
}
