#include "ward/store/edits.h"

#include "packed.h"
#include "ward/core/packing.h"
#include "ward/store/payloads.h"
#include "ward/store/query.h"

SHAPE_DEFINE(saved_edit_shape, SavedEdit, FIELD_NAMED(SavedEdit, n, INT, "edit"),
             FIELD(SavedEdit, overtaken_by, TEXT));

bool edits_in_effect(Hospital *hospital, Id entry, int64_t *n, GError **error)
{
    if (!query_int(hospital, "edit_in_effect", PG_ARGS(pg_int(entry)), n, error))
        return false;
    return *n != NONE ||
           error_set(error, ERROR_NOT_FOUND, "entry %" G_GINT64_FORMAT " does not exist", entry);
}

static Record *load_original(Hospital *hospital, Id entry, GError **error)
{
    g_autoptr(GArray) ids = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Id)), &entry, 1);
    g_autoptr(GPtrArray) records = payloads_replayable(hospital, ids, true, error);
    Record *record = records ? g_ptr_array_steal_index(records, 0) : NULL;
    if (records && !record)
        error_set(error, ERROR_NOT_FOUND, "entry %" G_GINT64_FORMAT " has no stored payload",
                  entry);
    return record;
}

Record *edits_load(Hospital *hospital, Id entry, int64_t n, GError **error)
{
    if (n == 0)
        return load_original(hospital, entry, error);
    g_autoptr(PgResult) result =
        query_result(hospital, "edit_record", PG_ARGS(pg_int(entry), pg_int(n)), error);
    if (!result)
        return NULL;
    if (pg_row_count(result) > 0)
        return packed_record(result, 0, error);
    error_set(error, ERROR_NOT_FOUND,
              "entry %" G_GINT64_FORMAT " has no stored edit %" G_GINT64_FORMAT, entry, n);
    return NULL;
}

SavedEdit *edits_save(Hospital *hospital, Id entry, int64_t replaces, const Record *record,
                      const char *why, GError **error)
{
    g_autoptr(GBytes) frames = NULL;
    g_autoptr(GBytes) headers = NULL;
    packing_split(record, NONE, &frames, &headers);
    return saved_edit_of(
        query_row(hospital, "edit",
                  PG_ARGS(pg_int(entry), pg_int(replaces), pg_bytes(record->key),
                          pg_bytes(record->value), pg_bytes(frames), pg_bytes(headers),
                          pg_int((int64_t)record_size(record)), pg_text(why)),
                  &saved_edit_shape, error));
}
