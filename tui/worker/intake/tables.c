/* The tables job: admits the rows of the config's dead-letter tables. Receipts make that exactly
 * once. Each table also has one lane, which shares the tables out among the workers and says how
 * recently all of it was read; its position is 0 until the first whole read, and then 1. */
#include "ward/io/log.h"
#include "ward/store/intake/admissions.h"
#include "ward/store/intake/intake.h"
#include "ward/transport/table/table.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

static const SourceHome HOME = {"table", ""};

typedef struct {
    const TableConfig *config;
    DeadTable *table;
    GHashTable *admitted; /* the receipts of the last whole read, which the hospital has */
    gint64 due;           /* monotonic */
    char *problem;
} Reader;

static void reader_free(Reader *reader)
{
    dead_table_free(reader->table);
    g_hash_table_unref(reader->admitted);
    g_free(reader->problem);
    g_free(reader);
}

static GStrv new_receipts(Hospital *hospital, const Reader *reader, GHashTable *listed, Id source,
                          GError **error)
{
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, listed);
    for (gpointer receipt = NULL; g_hash_table_iter_next(&each, &receipt, NULL);) {
        if (!g_hash_table_contains(reader->admitted, receipt))
            g_ptr_array_add(unseen, receipt);
    }
    g_ptr_array_add(unseen, NULL);
    return admissions_unknown(hospital, source, (const char *const *)unseen->pdata, error);
}

/* Puts the receipt of each row that it takes into `listed`. */
static bool admit_chunk(Hospital *hospital, const Reader *reader, const CursorRow *cursor,
                        GHashTable *listed, bool *more, GError **error)
{
    g_autoptr(Chunk) chunk = chunk_new(hospital);
    while (*more && !chunk_is_full(chunk)) {
        g_autoptr(Report) report = NULL;
        char *receipt = NULL;
        if (!dead_table_next(reader->table, &report, &receipt, error))
            return false;
        *more = report != NULL;
        if (!report)
            break;
        const Letter place = {
            .source = cursor->source_id, .receipt = receipt, .historic = cursor->position == 0};
        admissions_add(chunk, report, place, hospital_now(hospital));
        g_hash_table_add(listed, receipt);
    }
    dead_table_pause(reader->table);
    if (!admissions_commit(hospital, chunk, error))
        return false;
    fault_point("table-admitted");
    return true;
}

static bool read_table(Hospital *hospital, Reader *reader, const CursorRow *cursor, GError **error)
{
    g_autoptr(GHashTable) listed = dead_table_list(reader->table, error);
    g_auto(GStrv) fresh =
        listed ? new_receipts(hospital, reader, listed, cursor->source_id, error) : NULL;
    if (!fresh || (*fresh && !dead_table_open(reader->table, (const char *const *)fresh, error)))
        return false;
    /* A row may leave the query between the two reads, and come back later. */
    for (GStrv receipt = fresh; *receipt; receipt++)
        g_hash_table_remove(listed, *receipt);
    for (bool more = *fresh != NULL; more;) {
        if (!admit_chunk(hospital, reader, cursor, listed, &more, error))
            return false;
    }
    g_hash_table_unref(reader->admitted);
    reader->admitted = g_steal_pointer(&listed);
    return true;
}

/* A table that cannot be read is that source's problem, and does not hold up the others. */
static bool visit(Job *job, Reader *reader, const CursorRow *cursor, GError **error)
{
    Hospital *hospital = job_hospital(job);
    const Instant started = hospital_now(hospital);
    g_autoptr(GError) failure = NULL;
    const bool read = read_table(hospital, reader, cursor, &failure);
    if (error_is(failure, ERROR_CANCELLED))
        return true;
    g_free(reader->problem);
    reader->problem = read ? NULL : log_redact(failure->message);
    reader->due = g_get_monotonic_time() + reader->config->every;

    const Cursor to = {cursor->epoch, read ? 1 : cursor->position, NONE, NULL};
    g_autoptr(Chunk) chunk = chunk_new(hospital);
    chunk_add_step(chunk, &(CursorStep){.source = cursor->source_id,
                                        .from_epoch = cursor->epoch,
                                        .from_position = cursor->position,
                                        .to = &to,
                                        .end = to.position,
                                        .drained_at = read ? started : NONE,
                                        .recreated_lanes = NONE,
                                        .problem = reader->problem,
                                        .next_in = reader->config->every});
    return admissions_commit(hospital, chunk, error);
}

static bool visit_due(Job *job, GHashTable *readers, GError **error)
{
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(readers, NULL);
    g_autoptr(Rows) cursors =
        intake_share_lanes(job_hospital(job), HOME, names, !job_once(job), error);
    g_autofree char *problem = NULL;
    for (guint i = 0; cursors && i < cursors->len; i++) {
        const CursorRow *cursor = cursor_row_at(cursors, i);
        Reader *reader = g_hash_table_lookup(readers, cursor->name);
        if (!cursor->mine)
            continue;
        if (g_get_monotonic_time() >= reader->due && !visit(job, reader, cursor, error))
            return false;
        if (reader->problem && !problem)
            problem = g_strdup_printf("table %s: %s", cursor->name, reader->problem);
    }
    job_report(job, problem);
    return cursors != NULL;
}

bool tables_job(Job *job, GError **error)
{
    const GArray *tables = job_config(job)->tables;
    Hospital *hospital = job_hospital(job);
    g_autoptr(GHashTable) readers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)reader_free);
    Duration pause = G_TIME_SPAN_SECOND;
    for (guint i = 0; i < tables->len; i++) {
        const TableConfig *config = &g_array_index(tables, TableConfig, i);
        if (!intake_add_lanes(hospital, HOME, config->name, &(NewLane){0}, 1, error))
            return false;
        Reader *reader = g_new(Reader, 1);
        *reader = (Reader){
            .config = config,
            .table = dead_table_new(config, hospital_conninfo(hospital), job_stopping(job)),
            .admitted = g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(readers, g_strdup(config->name), reader);
        pause = MIN(pause, config->every);
    }
    for (Duration wait = 0; tables->len > 0 && job_next(job, wait); wait = pause) {
        if (!visit_due(job, readers, error))
            return false;
    }
    return true;
}
