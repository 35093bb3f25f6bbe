#include "ward/store/intake/admissions.h"

#include "ward/store/query.h"

enum { RECEIPTS_AT_ONCE = 20000 };

bool admissions_report(Hospital *hospital, Report *const *reports, guint count, GError **error)
{
    g_autoptr(GPtrArray) columns =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    PgValue args[REPORT_FIELD_COUNT + 1] = {0};
    for (ReportField field = 0; field < REPORT_FIELD_COUNT; field++) {
        GPtrArray *column = g_ptr_array_sized_new(count);
        for (guint i = 0; i < count; i++)
            g_ptr_array_add(column, reports[i]->fields[field]);
        g_ptr_array_add(columns, column);
        args[field] = pg_blobs(column);
    }
    return query_run(hospital, "report_failures", args, error);
}

Report *admissions_read_row(const PgResult *result, int row)
{
    Report *report = report_new();
    for (int column = 1; column < pg_column_count(result); column++) {
        g_autoptr(GBytes) value = pg_get_bytes(result, row, column);
        report_set(report, pg_column_name(result, column), span_of_bytes(value));
    }
    return report;
}

GPtrArray *admissions_read_inbox(Hospital *hospital, GArray *ids, GError **error)
{
    g_autoptr(PgResult) result = query_result(hospital, "read_inbox", NULL, error);
    if (!result)
        return NULL;
    GPtrArray *reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    for (int row = 0; row < pg_row_count(result); row++) {
        const Id id = pg_get_int(result, row, 0);
        g_array_append_vals(ids, &id, 1);
        g_ptr_array_add(reports, admissions_read_row(result, row));
    }
    return reports;
}

bool admissions_clear_inbox(Hospital *hospital, const GArray *ids, GError **error)
{
    return query_run(hospital, "clear_inbox", PG_ARGS(pg_ints(ids)), error);
}

static GStrv sift_receipts(Hospital *hospital, const char *query, Id source,
                           const char *const *receipts, GError **error)
{
    g_autoptr(GStrvBuilder) unknown = g_strv_builder_new();
    g_autofree const char **some = g_new(const char *, RECEIPTS_AT_ONCE + 1);
    while (*receipts) {
        size_t count = 0;
        while (*receipts && count < RECEIPTS_AT_ONCE)
            some[count++] = *receipts++;
        some[count] = NULL;
        g_autoptr(PgResult) result =
            query_result(hospital, query, PG_ARGS(pg_int(source), pg_texts(some)), error);
        if (!result)
            return NULL;
        for (int row = 0; row < pg_row_count(result); row++)
            g_strv_builder_add(unknown, pg_get_text(result, row, 0));
    }
    return g_strv_builder_end(unknown);
}

GStrv admissions_unknown(Hospital *hospital, Id source, const char *const *receipts, GError **error)
{
    return sift_receipts(hospital, "unknown_receipts", source, receipts, error);
}

GStrv admissions_unseen(Hospital *hospital, Id source, const char *const *starts, GError **error)
{
    return sift_receipts(hospital, "unseen_receipts", source, starts, error);
}

void admissions_add(Chunk *chunk, const Report *report, Letter place)
{
    g_autofree char *route = report_text(report, REPORT_ROUTE);
    g_autofree char *reference = report_text(report, REPORT_REFERENCE);
    g_autofree char *context = report_context(report);
    g_autofree char *work = report_work(report);
    g_autoptr(Record) record = report_record(report);
    place.source_name = route ? route : "unknown";
    place.lane = place.position = NONE;
    place.record = record;
    place.reported = true;
    place.work = work;
    place.reference = reference;
    place.context = context;
    chunk_add(chunk, &place);
}

bool admissions_commit(Hospital *hospital, const Chunk *chunk, GError **error)
{
    g_autoptr(Admission) admission =
        chunk_stage(chunk, hospital, error) ? chunk_admit(chunk, hospital, error) : NULL;
    if (admission && admission->stale && chunk_letters(chunk) > 0)
        return error_set(error, ERROR_UNAVAILABLE, "another worker has moved the source's cursor");
    return admission != NULL;
}
