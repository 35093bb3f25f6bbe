#include "ward/store/audit/retention.h"

#include "ward/store/entries/payloads.h"
#include "ward/store/query.h"

#include <stdlib.h>

typedef struct {
    Row row;
    Id id;
    json_t *story;
} Story;
ROW_DECLARE(Story, story)
SHAPE_DEFINE(story_shape, Story, FIELD(Story, id, INT), FIELD(Story, story, JSON));

GPtrArray *retention_due(Hospital *hospital, Expiry expiry, bool archived, GError **error)
{
    g_autoptr(PgResult) result = query_result(
        hospital, "expiring", PG_ARGS(pg_bool(expiry == EXPIRE_ENTRIES), pg_bool(archived)), error);
    if (!result)
        return NULL;
    enum { ID, VERSION, STEP };
    GPtrArray *steps = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    for (int row = 0; row < pg_row_count(result); row++) {
        if (row == 0 || pg_get_int(result, row, STEP) != pg_get_int(result, row - 1, STEP))
            g_ptr_array_add(steps, selection_new());
        selection_add(steps->pdata[steps->len - 1], pg_get_int(result, row, ID),
                      pg_get_int(result, row, VERSION));
    }
    return steps;
}

bool retention_expire(Hospital *hospital, Expiry expiry, const Selection *due, const char *archive,
                      int64_t *expired, GError **error)
{
    return query_int(hospital, "expire",
                     PG_ARGS(pg_ints(due->ids), pg_ints(due->versions),
                             pg_bool(expiry == EXPIRE_ENTRIES), pg_text(archive)),
                     expired, error);
}

static json_t *base64(GBytes *bytes)
{
    if (!bytes)
        return json_null();
    gsize length;
    const guchar *data = g_bytes_get_data(bytes, &length);
    g_autofree char *text = g_base64_encode(data, length);
    return json_string(text);
}

static json_t *record_to_json(const Record *record)
{
    json_t *headers = json_array();
    for (guint i = 0; i < record->headers->len; i++) {
        const Header *header = record_header(record, i);
        g_autofree char *name =
            g_uri_escape_string(header->name, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, TRUE);
        g_autofree char *type = header->type ? g_uri_escape_string(header->type, NULL, TRUE) : NULL;
        json_array_append_new(headers, json_pack("{ss so ss*}", "name", name, "value",
                                                 base64(header->value), "type", type));
    }
    return json_pack("{so so so}", "key", base64(record->key), "value", base64(record->value),
                     "headers", headers);
}

/* Failures and edits are numbered from 1 without gaps, so n gives the place in the story's list. */
static bool add_record(json_t *story, const PgResult *records, int row, GError **error)
{
    g_autoptr(Record) record = packed_record(records, row, error);
    if (!record)
        return false;
    const json_t *list = json_object_get(story, pg_get_text(records, row, 1));
    json_object_set_new(json_array_get(list, (size_t)pg_get_int(records, row, 2) - 1), "record",
                        record_to_json(record));
    return true;
}

GBytes *retention_archive(Hospital *hospital, const Selection *entries, GError **error)
{
    const PgValue *ids = PG_ARGS(pg_ints(entries->ids));
    g_autoptr(Rows) stories = query_rows(hospital, "archive_entries", ids, &story_shape, error);
    g_autoptr(PgResult) records =
        stories ? query_result(hospital, "archive_records", ids, error) : NULL;
    if (!records)
        return NULL;
    g_autoptr(GString) lines = g_string_new(NULL);
    int row = 0;
    for (guint i = 0; i < stories->len; i++) {
        const Story *story = story_at(stories, i);
        for (; row < pg_row_count(records) && pg_get_int(records, row, 0) == story->id; row++) {
            if (!add_record(story->story, records, row, error))
                return NULL;
        }
        char *line = json_dumps(story->story, JSON_COMPACT);
        g_string_append_c(g_string_append(lines, line), '\n');
        free(line);
    }
    return g_string_free_to_bytes(g_steal_pointer(&lines));
}

bool retention_sweep(Hospital *hospital, GError **error)
{
    return query_run(hospital, "sweep", NULL, error);
}

Change *retention_erase(Hospital *hospital, const Selection *entries, const char *why,
                        GError **error)
{
    return change_of(query_row(
        hospital, "erase", PG_ARGS(pg_ints(entries->ids), pg_ints(entries->versions), pg_text(why)),
        &change_shape, error));
}
