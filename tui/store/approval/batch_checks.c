#include "ward/store/approval/batch_checks.h"

#include "ward/store/query.h"

#include <string.h>

/* Keys are compared by their start, which bounds a page of candidates. */
enum { KEY_PREFIX = 1024, CANDIDATES_PAGE = 10000 };

enum {
    COLUMN_ENTRY,
    COLUMN_ROUTE,
    COLUMN_LANE,
    COLUMN_POSITION,
    COLUMN_SIZE,
    COLUMN_EDITED,
    COLUMN_KEY,
    COLUMN_FLAW,
};

guint64 batch_checks_hash(GBytes *key)
{
    gsize size = 0;
    const guchar *data = g_bytes_get_data(key, &size);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, data, (gssize)MIN(size, KEY_PREFIX));
    guint64 digest[2];
    g_checksum_get_digest(checksum, (guint8 *)digest, &(gsize){sizeof digest});
    return digest[0];
}

bool batch_checks_expire(Hospital *hospital, bool *expired, GError **error)
{
    int64_t found = 0;
    const bool ok = query_int(hospital, "batch_expire", NULL, &found, error);
    *expired = found == 1;
    return ok;
}

Rows *batch_checks_due(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "batches_to_check", NULL, &batch_row_shape, error);
}

Rows *batch_checks_routes(Hospital *hospital, Id batch, GError **error)
{
    return query_rows(hospital, "batch_routes", PG_ARGS(pg_int(batch)), &batch_route_shape, error);
}

typedef struct {
    Row row;
    GArray *ids;
} Claim;
static SHAPE_DEFINE(claim_shape, Claim, FIELD(Claim, ids, INTS));

GArray *batch_checks_claim(Hospital *hospital, Id batch, bool insist, GError **error)
{
    g_autoptr(Row) row =
        query_row(hospital, "batch_claim_checks",
                  PG_ARGS(pg_int(batch), pg_bool(insist), pg_int(hospital_worker(hospital))),
                  &claim_shape, error);
    if (!row)
        return NULL;
    GArray *ids = ((Claim *)row)->ids;
    return ids ? g_array_ref(ids) : g_array_new(false, false, sizeof(Id));
}

static void add_candidates(GArray *candidates, const PgResult *result, GHashTable *routes)
{
    for (int row = 0; row < pg_row_count(result); row++) {
        g_autoptr(GBytes) key = pg_get_bytes(result, row, COLUMN_KEY);
        const Candidate candidate = {
            .entry = pg_get_int(result, row, COLUMN_ENTRY),
            .route = g_hash_table_lookup(routes, &(Id){pg_get_int(result, row, COLUMN_ROUTE)}),
            .lane = pg_get_int(result, row, COLUMN_LANE),
            .position = pg_get_int(result, row, COLUMN_POSITION),
            .size = pg_get_int(result, row, COLUMN_SIZE),
            .flaw = g_intern_string(pg_get_text(result, row, COLUMN_FLAW)),
            .key = key ? batch_checks_hash(key) : 0,
            .has_key = key != NULL,
            .edited = pg_get_bool(result, row, COLUMN_EDITED),
        };
        if (candidate.route)
            g_array_append_val(candidates, candidate);
    }
}

GArray *batch_checks_candidates(Hospital *hospital, const GArray *ids, const Rows *routes,
                                GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < routes->len; i++)
        g_hash_table_insert(by_id, &batch_route_at(routes, i)->route, rows_at(routes, i));

    g_autoptr(GArray) candidates = g_array_sized_new(false, false, sizeof(Candidate), ids->len);
    for (guint first = 0; first < ids->len; first += CANDIDATES_PAGE) {
        g_autoptr(GArray) page = g_array_new(false, false, sizeof(Id));
        g_array_append_vals(page, &g_array_index(ids, Id, first),
                            MIN(CANDIDATES_PAGE, ids->len - first));
        g_autoptr(PgResult) result = query_result(
            hospital, "batch_candidates", PG_ARGS(pg_ints(page), pg_int(KEY_PREFIX)), error);
        if (!result)
            return NULL;
        add_candidates(candidates, result, by_id);
    }
    return g_steal_pointer(&candidates);
}

bool batch_checks_claim_health(Hospital *hospital, Id batch, bool insist, bool *claimed,
                               GError **error)
{
    int64_t found = 0;
    const bool ok = query_int(
        hospital, "batch_claim_health",
        PG_ARGS(pg_int(batch), pg_bool(insist), pg_int(hospital_worker(hospital))), &found, error);
    *claimed = found == 1;
    return ok;
}

bool batch_checks_postpone(Hospital *hospital, Id batch, const char *waiting_for, Duration delay,
                           GError **error)
{
    return query_run(hospital, "batch_postpone_checks",
                     PG_ARGS(pg_int(batch), pg_text(waiting_for), pg_duration(delay)), error);
}

static char *join_lines(const GPtrArray *items)
{
    GString *lines = g_string_new(NULL);
    for (guint i = 0; i < items->len; i++)
        g_string_append_printf(lines, "%s%s", i ? "\n" : "", (const char *)items->pdata[i]);
    return g_string_free(lines, false);
}

bool batch_checks_record(Hospital *hospital, const BatchRow *batch, const GPtrArray *findings,
                         const GArray *read_routes, GError **error)
{
    g_autofree const char **names = g_new0(const char *, findings->len + 1);
    g_autofree const char **verdicts = g_new0(const char *, findings->len + 1);
    g_autofree const char **sentences = g_new0(const char *, findings->len + 1);
    g_auto(GStrv) items = g_new0(char *, findings->len + 1);
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        names[i] = finding->name;
        verdicts[i] = verdict_names[finding->verdict];
        sentences[i] = finding->sentence->str;
        items[i] = join_lines(finding->items);
        g_array_append_vals(sizes, &(int64_t){finding->ids->len}, 1);
        g_array_append_vals(ids, finding->ids->data, finding->ids->len);
    }
    const int round = batch->state == BATCH_CHECKING ? 1 : 2;
    return query_run(hospital, "batch_record_checks",
                     PG_ARGS(pg_int(batch->id), pg_int(round), pg_texts(names), pg_texts(verdicts),
                             pg_texts(sentences), pg_texts((const char *const *)items),
                             pg_ints(sizes), pg_ints(ids), pg_ints(read_routes)),
                     error);
}
