#include "ward/store/entries/detail.h"

#include "entry_fields.h"
#include "ward/core/cause/reason.h"
#include "ward/core/rules/links.h"
#include "ward/store/entries/masking.h"
#include "ward/store/query.h"

SHAPE_DEFINE(entry_detail_shape, EntryDetail, ENTRY_FIELDS, FIELD(EntryDetail, dialect, TEXT),
             FIELD(EntryDetail, cluster, TEXT), FIELD(EntryDetail, source_partition, INT),
             FIELD(EntryDetail, source_offset, INT), FIELD(EntryDetail, framework_attempts, INT),
             FIELD(EntryDetail, made_at, INSTANT), FIELD(EntryDetail, admitted_at, INSTANT),
             FIELD(EntryDetail, trace_id, MASKED), FIELD(EntryDetail, reference, MASKED),
             FIELD(EntryDetail, context, MASKED), FIELD(EntryDetail, dropped_at, INSTANT),
             FIELD(EntryDetail, value_sha256, TEXT), FIELD(EntryDetail, title, MASKED),
             FIELD(EntryDetail, outer_exception, MASKED), FIELD(EntryDetail, frame, MASKED),
             FIELD(EntryDetail, template, MASKED), FIELD(EntryDetail, fingerprint_version, INT),
             FIELD(EntryDetail, overflow, BOOL), FIELD(EntryDetail, corrected, BOOL),
             FIELD(EntryDetail, cause_note, MASKED), FIELD(EntryDetail, advice, TEXT),
             FIELD(EntryDetail, runbook, TEXT), FIELD(EntryDetail, due_at, INSTANT),
             FIELD(EntryDetail, policy, TEXT), FIELD(EntryDetail, why, MASKED),
             FIELD(EntryDetail, why_by, TEXT), FIELD(EntryDetail, note_by, TEXT),
             FIELD(EntryDetail, editor, TEXT), FIELD(EntryDetail, linked_to, INT),
             FIELD(EntryDetail, timeline, JSON), FIELD(EntryDetail, content, JSON),
             ENTRY_LAST_FIELDS, FIELD(EntryDetail, cluster_labels, TEXTS),
             FIELD(EntryDetail, looped, BOOL), FIELD(EntryDetail, links, JSON));

static json_t *links_of(const Rules *rules, const EntryDetail *detail)
{
    const EntryRow *entry = &detail->entry;
    json_auto_t *facts = json_pack("{ss?ss?ss?ss?ss?ss?}", "trace_id", detail->trace_id, "key",
                                   entry->key, "correlation_id", entry->correlation_id, "route",
                                   entry->route, "topic", entry->topic, "group", entry->group);
    g_autoptr(Rows) links = links_fill(rules, facts);
    json_t *filled = json_object();
    for (guint i = 0; i < links->len; i++) {
        const Link *link = link_at(links, i);
        if (link->url)
            json_object_set_new(filled, link->name, json_string(link->url));
    }
    return filled;
}

static Rows *load_all(Hospital *hospital, const GArray *ids, bool masked, GError **error)
{
    g_autoptr(PgResult) result =
        query_result(hospital, "entry_details", PG_ARGS(pg_ints(ids)), error);
    if (!result)
        return NULL;
    Rows *rows = masked ? query_read(hospital, result, &entry_detail_shape)
                        : pg_get_rows(result, &entry_detail_shape);
    const Mask *mask = masked ? hospital_rules(hospital)->mask : NULL;
    for (guint i = 0; i < rows->len; i++) {
        EntryDetail *detail = entry_detail_at(rows, i);
        entry_fields_mask(&detail->entry, mask);
        masking_id(mask, &detail->trace_id);
        detail->links = links_of(hospital_rules(hospital), detail);
        const CauseFacts facts = {.exception = detail->entry.exception,
                                  .wording = detail->template};
        detail->advice = g_strdup(reason_advice(detail->entry.reason, &facts));
    }
    return rows;
}

static GArray *only(Id entry)
{
    return g_array_append_val(g_array_new(false, false, sizeof(Id)), entry);
}

static EntryDetail *load(Hospital *hospital, Id entry, bool masked, GError **error)
{
    g_autoptr(GArray) ids = only(entry);
    g_autoptr(Rows) rows = load_all(hospital, ids, masked, error);
    if (rows && rows->len == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "entry %" G_GINT64_FORMAT " does not exist\nhint: see: ward list state:any",
                  entry);
    return rows && rows->len > 0 ? entry_detail_of(g_ptr_array_steal_index(rows, 0)) : NULL;
}

Rows *details_get(Hospital *hospital, const GArray *ids, GError **error)
{
    return load_all(hospital, ids, true, error);
}

EntryDetail *detail_get(Hospital *hospital, Id entry, GError **error)
{
    return load(hospital, entry, true, error);
}

EntryDetail *detail_reveal(Hospital *hospital, Id entry, const char *why, GError **error)
{
    if (!query_run(hospital, "entry_reveal", PG_ARGS(pg_int(entry), pg_text(why)), error))
        return NULL;
    return load(hospital, entry, false, error);
}

static const char *const moment_kind_names[] = {"failure", "attempt", "action",
                                                "batch",   "cause",   NULL};

SHAPE_DEFINE(moment_shape, Moment, FIELD(Moment, entry, INT), FIELD(Moment, at, INSTANT),
             FIELD_OF(Moment, kind, moment_kind_names), FIELD(Moment, action, TEXT),
             FIELD(Moment, actor, TEXT), FIELD(Moment, why, MASKED), FIELD(Moment, n, INT),
             FIELD(Moment, audit, INT), FIELD(Moment, batch, INT), FIELD(Moment, cause, INT),
             FIELD(Moment, place, TEXT), FIELD(Moment, returned_attempt, INT),
             FIELD(Moment, value_sha256, TEXT), FIELD(Moment, detail, JSON));

static Rows *load_moments(Hospital *hospital, const GArray *ids, int64_t failures, GError **error)
{
    Rows *moments = query_rows(hospital, "timelines", PG_ARGS(pg_ints(ids), pg_int(failures)),
                               &moment_shape, error);
    for (guint i = 0; moments && i < moments->len; i++)
        masking_json(hospital_rules(hospital)->mask, moment_at(moments, i)->detail);
    return moments;
}

Rows *timeline_get(Hospital *hospital, Id entry, int64_t failures, GError **error)
{
    g_autoptr(GArray) ids = only(entry);
    return load_moments(hospital, ids, failures, error);
}

Rows *timelines_get(Hospital *hospital, const GArray *ids, GError **error)
{
    return load_moments(hospital, ids, NONE, error);
}
