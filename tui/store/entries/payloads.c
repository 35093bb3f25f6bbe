#include "ward/store/entries/payloads.h"

#include "ward/core/letter/dialect.h"
#include "ward/store/query.h"
#include "ward/store/teams/teams.h"

#include "ward/core/letter/packing.h"
#include <inttypes.h>

/* The first columns of payloads_of_entries; packed.h reads the others. */
enum { COLUMN_INDEX, COLUMN_DIALECT, COLUMN_HASH, COLUMN_RULES, COLUMN_SOURCE, COLUMN_WRITTEN_IN };

/* Of an outgoing run's own bytes, and again of its frames. An entry's size does not bound them: it
 * leaves out the failure's headers. */
enum { OUTGOING_BYTES = 16 << 20 };

static bool check_role(const Hospital *hospital, GError **error)
{
    const char *login = hospital_info(hospital)->login;
    return (hospital_roles(hospital) & (SET_OF(ROLE_OPERATOR) | SET_OF(ROLE_WORKER))) ||
           error_set(error, ERROR_REFUSED,
                     "login %s may not read payloads\n"
                     "hint: an admin can run: ward user add %s operator",
                     login, login);
}

Record *payloads_failure(Hospital *hospital, Id entry, int64_t n, GError **error)
{
    if (!check_role(hospital, error))
        return NULL;
    g_autoptr(PgResult) result =
        query_result(hospital, "payload_of_failure", PG_ARGS(pg_int(entry), pg_int(n)), error);
    if (!result)
        return NULL;
    if (pg_row_count(result) == 0) {
        if (teams_require_entry(hospital, entry, error))
            error_set(error, ERROR_NOT_FOUND, "entry %" PRId64 " has no stored payload", entry);
        return NULL;
    }
    return packed_record(result, 0, error);
}

/* From hash to data. Many records share their frames, so these are read apart, once each. */
static GHashTable *read_frames(Hospital *hospital, const PgResult *records, bool outgoing,
                               GError **error)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GPtrArray) hashes = g_ptr_array_new();
    for (int row = 0; row < pg_row_count(records); row++) {
        GBytes *hash = pg_get_bytes(records, row, COLUMN_HASH);
        if (hash && g_hash_table_insert(frames, hash, NULL))
            g_ptr_array_add(hashes, hash);
    }
    if (hashes->len == 0)
        return g_steal_pointer(&frames);
    g_autoptr(PgResult) result =
        outgoing ? query_result(hospital, "payload_frames_within",
                                PG_ARGS(pg_blobs(hashes), pg_int(OUTGOING_BYTES)), error)
                 : query_result(hospital, "payload_frames", PG_ARGS(pg_blobs(hashes)), error);
    if (!result)
        return NULL;
    for (int row = 0; row < pg_row_count(result); row++)
        g_hash_table_insert(frames, pg_get_bytes(result, row, 0), pg_get_bytes(result, row, 1));
    return g_steal_pointer(&frames);
}

/* From a version to its Rules: a queued entry goes by those that its batch was planned under. */
static GHashTable *read_planned(Hospital *hospital, const PgResult *records, GError **error)
{
    g_autoptr(GHashTable) planned =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)rules_unref);
    for (int row = 0; row < pg_row_count(records); row++) {
        const int64_t version = pg_get_int(records, row, COLUMN_RULES);
        if (version == NONE || g_hash_table_contains(planned, &version))
            continue;
        g_autoptr(PgResult) result =
            query_result(hospital, "frozen_rules_text", PG_ARGS(pg_int(version)), error);
        Rules *rules =
            result ? rules_parse("the batch's rules", pg_get_text(result, 0, 0), -1, error) : NULL;
        if (!rules)
            return NULL;
        g_hash_table_insert(planned, g_memdup2(&version, sizeof version), rules);
    }
    return g_steal_pointer(&planned);
}

struct PayloadRun {
    Hospital *hospital;
    PgResult *result;
    int *rows; /* for each id, its row of the result counted from 1; 0 for none */
    GHashTable *frames;
    GHashTable *planned;
    guint length;
};

static PayloadRun *load_run(Hospital *hospital, const GArray *ids, bool unedited, bool outgoing,
                            GError **error)
{
    if (!check_role(hospital, error))
        return NULL;
    g_autoptr(PgResult) result =
        outgoing ? query_result(hospital, "payloads_outgoing",
                                PG_ARGS(pg_ints(ids), pg_int(OUTGOING_BYTES)), error)
                 : query_result(hospital, "payloads_of_entries",
                                PG_ARGS(pg_ints(ids), pg_bool(unedited), pg_bool(false)), error);
    g_autoptr(GHashTable) frames = result ? read_frames(hospital, result, outgoing, error) : NULL;
    GHashTable *planned = frames ? read_planned(hospital, result, error) : NULL;
    if (!planned)
        return NULL;
    PayloadRun *run = g_new(PayloadRun, 1);
    *run = (PayloadRun){hospital,
                        g_steal_pointer(&result),
                        g_new0(int, ids->len),
                        g_steal_pointer(&frames),
                        planned,
                        ids->len};
    for (int row = 0; row < pg_row_count(run->result); row++)
        run->rows[pg_get_int(run->result, row, COLUMN_INDEX)] = row + 1;
    return run;
}

PayloadRun *payload_run_load(Hospital *hospital, const GArray *ids, bool unedited, GError **error)
{
    return load_run(hospital, ids, unedited, false, error);
}

/* Ends the run after the row that filled it, or before the first whose frames did not fit. */
static void cut_run(PayloadRun *run)
{
    const PgResult *result = run->result;
    const int bytes = pg_column(result, "bytes");
    for (int row = 0; row < pg_row_count(result); row++) {
        const guint index = (guint)pg_get_int(result, row, COLUMN_INDEX);
        g_autoptr(GBytes) hash = pg_get_bytes(result, row, COLUMN_HASH);
        if (row > 0 && hash && !g_hash_table_lookup(run->frames, hash))
            run->length = MIN(run->length, index);
        else if (pg_get_int(result, row, bytes) >= OUTGOING_BYTES)
            run->length = MIN(run->length, index + 1);
    }
}

PayloadRun *payload_run_outgoing(Hospital *hospital, const GArray *ids, GError **error)
{
    PayloadRun *run = load_run(hospital, ids, false, true, error);
    if (run)
        cut_run(run);
    return run;
}

guint payload_run_length(const PayloadRun *run)
{
    return run->length;
}

bool payload_run_embeds(const PayloadRun *run, guint index)
{
    return run->rows[index] &&
           dialect_embeds(pg_get_text(run->result, run->rows[index] - 1, COLUMN_WRITTEN_IN));
}

void payload_run_free(PayloadRun *run)
{
    if (!run)
        return;
    pg_result_free(run->result);
    g_free(run->rows);
    g_hash_table_unref(run->frames);
    g_hash_table_unref(run->planned);
    g_free(run);
}

bool payload_run_unpack(PayloadRun *run, guint index, Record **record, GError **error)
{
    const PgResult *result = run->result;
    const int row = run->rows[index] - 1;
    *record = NULL;
    if (row < 0)
        return true;
    const char *dialect = pg_get_text(result, row, COLUMN_DIALECT);
    g_autoptr(GBytes) hash = pg_get_bytes(result, row, COLUMN_HASH);
    g_autoptr(Record) stored =
        hash ? packed_record_with(result, row, g_hash_table_lookup(run->frames, hash), error)
             : packed_record(result, row, error);
    if (!stored)
        return false;
    const int64_t version = pg_get_int(result, row, COLUMN_RULES);
    const Rules *rules = version == NONE ? hospital_rules(run->hospital)
                                         : g_hash_table_lookup(run->planned, &version);
    *record = dialect ? dialect_replay(stored, dialect, rules->dialects) : g_steal_pointer(&stored);
    if (dialect && *record)
        dialect_strip_more(*record, pg_get_text(result, row, COLUMN_SOURCE), rules->dialects);
    return true;
}

GPtrArray *payloads_replayable(Hospital *hospital, const GArray *ids, bool unedited, GError **error)
{
    g_autoptr(PayloadRun) run = load_run(hospital, ids, unedited, false, error);
    if (!run)
        return NULL;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    for (guint i = 0; i < ids->len; i++) {
        Record *record = NULL;
        if (!payload_run_unpack(run, i, &record, error))
            return NULL;
        g_ptr_array_add(records, record);
    }
    return g_steal_pointer(&records);
}

Record *packed_record(const PgResult *result, int row, GError **error)
{
    g_autoptr(GBytes) frames = pg_get_bytes(result, row, pg_column(result, "frames"));
    return packed_record_with(result, row, frames, error);
}

Record *packed_record_with(const PgResult *result, int row, GBytes *frames, GError **error)
{
    g_autoptr(GBytes) key = pg_get_bytes(result, row, pg_column(result, "key_bytes"));
    g_autoptr(GBytes) value = pg_get_bytes(result, row, pg_column(result, "value"));
    g_autoptr(GBytes) headers = pg_get_bytes(result, row, pg_column(result, "headers"));
    g_autoptr(Record) record = record_new(key, value);
    if (packing_join(frames, headers, record))
        return g_steal_pointer(&record);
    error_set(error, ERROR_FAILED, "the stored headers of entry %" G_GINT64_FORMAT " are damaged",
              pg_get_int(result, row, pg_column(result, "entry_id")));
    return NULL;
}
