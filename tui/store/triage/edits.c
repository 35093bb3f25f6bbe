#include "ward/store/triage/edits.h"

#include "ward/core/letter/packing.h"
#include "ward/store/entries/payloads.h"
#include "ward/store/query.h"
#include "ward/store/teams/teams.h"

/* A page is unpacked whole, and small headers then take twenty times their size. */
enum { EDITS_PAGE = 2000, EDITS_PAGE_BYTES = 1024 * 1024 };

SHAPE_DEFINE(saved_edit_shape, SavedEdit, FIELD_NAMED(SavedEdit, n, INT, "edit"),
             FIELD(SavedEdit, overtaken_by, TEXT));

SHAPE_DEFINE(editable_shape, Editable, FIELD(Editable, transport, TEXT), FIELD(Editable, ids, INTS),
             FIELD(Editable, versions, INTS), FIELD(Editable, sizes, INTS));

Rows *edits_possible(Hospital *hospital, const GArray *ids, bool with_originals, GError **error)
{
    return query_rows(hospital, "edit_candidates", PG_ARGS(pg_ints(ids), pg_bool(with_originals)),
                      &editable_shape, error);
}

bool edits_reveal(Hospital *hospital, const GArray *ids, const char *why, GError **error)
{
    return query_run(hospital, "reveal_entries", PG_ARGS(pg_ints(ids), pg_text(why)), error);
}

bool edits_in_effect(Hospital *hospital, Id entry, int64_t *n, GError **error)
{
    if (!query_int(hospital, "edit_in_effect", PG_ARGS(pg_int(entry)), n, error))
        return false;
    return *n != NONE ||
           error_set(error, ERROR_NOT_FOUND, "entry %" G_GINT64_FORMAT " does not exist", entry);
}

char *edits_transport(Hospital *hospital, Id entry, GError **error)
{
    g_autoptr(PgResult) result =
        query_result(hospital, "edit_transport", PG_ARGS(pg_int(entry)), error);
    return result ? g_strdup(pg_get_text(result, 0, 0)) : NULL;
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
    if (!teams_require_entry(hospital, entry, error))
        return NULL;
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

static GArray *query_ids(Hospital *hospital, const char *name, PgValue argument, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, name, PG_ARGS(argument), error);
    GArray *ids = result ? g_array_new(false, false, sizeof(Id)) : NULL;
    for (int row = 0; ids && row < pg_row_count(result); row++)
        g_array_append_vals(ids, &(Id){pg_get_int(result, row, 0)}, 1);
    return ids;
}

GArray *edits_of_batch(Hospital *hospital, Id batch, GError **error)
{
    return query_ids(hospital, "batch_edited", pg_int(batch), error);
}

GArray *edits_among(Hospital *hospital, const GArray *ids, GError **error)
{
    /* In parts, since a result takes five times the memory of the ids in it. */
    enum { PART = 100000 };
    g_autoptr(GArray) edited = g_array_new(false, false, sizeof(Id));
    for (guint first = 0; first < ids->len; first += PART) {
        g_autoptr(GArray) part = g_array_new(false, false, sizeof(Id));
        g_array_append_vals(part, &g_array_index(ids, Id, first), MIN(PART, ids->len - first));
        g_autoptr(GArray) found = query_ids(hospital, "batch_draft_edited", pg_ints(part), error);
        if (!found)
            return NULL;
        g_array_append_vals(edited, found->data, found->len);
    }
    return g_steal_pointer(&edited);
}

static void clear_edit(Edit *edit)
{
    record_free(edit->before);
    record_free(edit->after);
}

GArray *edits_page(Hospital *hospital, const GArray *ids, guint first, GError **error)
{
    g_autoptr(GArray) page = g_array_new(false, false, sizeof(Id));
    g_array_append_vals(page, &g_array_index(ids, Id, first), MIN(EDITS_PAGE, ids->len - first));
    int64_t fit = 0;
    if (!query_int(hospital, "edits_that_fit", PG_ARGS(pg_ints(page), pg_int(EDITS_PAGE_BYTES)),
                   &fit, error))
        return NULL;
    g_array_set_size(page, (guint)fit);
    g_autoptr(GPtrArray) before = payloads_replayable(hospital, page, true, error);
    g_autoptr(GPtrArray) after = before ? payloads_replayable(hospital, page, false, error) : NULL;
    if (!after)
        return NULL;
    GArray *edits = g_array_new(false, false, sizeof(Edit));
    g_array_set_clear_func(edits, (GDestroyNotify)clear_edit);
    for (guint i = 0; i < page->len; i++) {
        const Edit edit = {g_array_index(page, Id, i), g_steal_pointer(&before->pdata[i]),
                           g_steal_pointer(&after->pdata[i])};
        g_array_append_val(edits, edit);
    }
    return edits;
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
