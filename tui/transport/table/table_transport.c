/* The config's dead-letter tables as queues, and their requeue statements as targets. A row stays
 * where it is, so receipts alone make its admission exactly once. */
#include "table.h"
#include "ward/store/intake/admissions.h"
#include "ward/transport/hook/hook_target.h"
#include "ward/transport/transport.h"

/* With `late`, the table is summed up as often as costs each read so many rows. */
enum { SUMMED_ROWS_A_READ = 5000 };

/* A read lists the recent rows, and then the buckets whose sums those do not account for. */
typedef enum { STAGE_BETWEEN, STAGE_RECENT, STAGE_BUCKETS } Stage;

typedef struct {
    QueueSource queue;
    Hospital *hospital;
    const TableConfig *config;
    DeadTable *table;

    Digests had;    /* of rows that the hospital has, or that were taken for it */
    Digests found;  /* of the table, when it was last summed up */
    bool is_summed; /* in this read */
    int64_t owed;   /* for that: rows that reads have yet to pay off */
    char *recent;   /* the time after which the next read looks first */

    Stage stage;
    TablePass pass;
    int64_t unlisted; /* rows of the pass's buckets */
    Instant began_at; /* monotonic */
} TableQueue;

static bool differs(const TableQueue *self, int64_t bucket)
{
    const Digest *had = &self->had.of[bucket];
    const Digest *found = &self->found.of[bucket];
    return had->rows != found->rows || had->sum != found->sum;
}

static bool begin_read(TableQueue *self, GError **error)
{
    const Duration late = self->config->late;
    self->began_at = g_get_monotonic_time();
    self->stage = STAGE_RECENT;
    table_pass_clear(&self->pass);
    self->pass = (TablePass){.after = self->recent, .done = !self->recent};
    self->recent = NULL;
    if (dead_table_check(self->table, error))
        self->recent = dead_table_time(self->table, late == NONE ? 0 : late, error);
    if (!self->recent)
        return false;
    self->owed -= SUMMED_ROWS_A_READ;
    self->is_summed = late == NONE || self->owed <= 0;
    if (!self->is_summed)
        return true;
    if (!dead_table_digest(self->table, &self->found, error))
        return false;
    bool changed = false;
    self->owed = 0;
    for (int64_t bucket = 0; bucket < TABLE_BUCKETS; bucket++) {
        self->owed += self->found.of[bucket].rows;
        changed = changed || differs(self, bucket);
    }
    self->pass.done = self->pass.done || !changed;
    return true;
}

static void begin_buckets(TableQueue *self)
{
    GArray *buckets = g_array_new(false, false, sizeof(int64_t));
    for (int64_t bucket = 0; self->is_summed && bucket < TABLE_BUCKETS; bucket++) {
        if (!differs(self, bucket))
            continue;
        g_array_append_val(buckets, bucket);
        self->had.of[bucket] = (Digest){0};
        self->unlisted += self->found.of[bucket].rows;
    }
    self->stage = STAGE_BUCKETS;
    table_pass_clear(&self->pass);
    self->pass = (TablePass){.buckets = buckets, .done = self->unlisted == 0};
}

/* A row that the hospital lacks counts as had only when it is taken: it may leave the query before
 * that, and come back later. */
static bool turn_page(TableQueue *self, GError **error)
{
    const GArray *page = dead_table_list(self->table, &self->pass, error);
    if (!page)
        return false;
    self->unlisted = self->pass.done ? 0 : MAX(0, self->unlisted - page->len);
    g_autofree const char **receipts = g_new0(const char *, page->len + 1);
    for (guint i = 0; i < page->len; i++)
        receipts[i] = g_array_index(page, TableRow, i).receipt;
    g_auto(GStrv) unknown = admissions_unknown(self->hospital, self->queue.source, receipts, error);
    if (!unknown)
        return false;
    g_autoptr(GHashTable) lacking = g_hash_table_new(g_str_hash, g_str_equal);
    for (GStrv receipt = unknown; *receipt; receipt++)
        g_hash_table_add(lacking, *receipt);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    for (guint i = 0; i < page->len; i++) {
        TableRow *row = &g_array_index(page, TableRow, i);
        if (g_hash_table_contains(lacking, row->receipt))
            g_ptr_array_add(fresh, row);
        else if (self->stage == STAGE_BUCKETS)
            digests_add(&self->had, row);
    }
    return fresh->len == 0 || dead_table_open(self->table, fresh, error);
}

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    TableQueue *self = (TableQueue *)queue;
    if (self->stage == STAGE_BETWEEN && !begin_read(self, error))
        return TAKE_FAILED;
    for (const TableRow *row = NULL; dead_table_next(self->table, &taken->report, &row, error);) {
        if (taken->report) {
            taken->receipt = g_strdup(row->receipt);
            digests_add(&self->had, row);
            return TAKE_LETTER;
        }
        dead_table_pause(self->table);
        if (self->pass.done && self->stage == STAGE_RECENT)
            begin_buckets(self);
        if (self->pass.done) {
            self->stage = STAGE_BETWEEN;
            queue->drained_at = self->began_at;
            return TAKE_IDLE;
        }
        if (!turn_page(self, error))
            break;
    }
    return TAKE_FAILED;
}

static void pause_read(QueueSource *queue)
{
    dead_table_pause(((TableQueue *)queue)->table);
}

static bool count_unread(QueueSource *queue, int64_t *depth, GError **error G_GNUC_UNUSED)
{
    const TableQueue *self = (TableQueue *)queue;
    *depth = dead_table_pending(self->table) + self->unlisted;
    return true;
}

static void free_queue(QueueSource *queue)
{
    TableQueue *self = (TableQueue *)queue;
    dead_table_free(self->table);
    table_pass_clear(&self->pass);
    g_free(self->recent);
    g_free(self);
}

static const TableConfig *table_at(const Config *config, guint index)
{
    return index < config->tables->len ? &g_array_index(config->tables, TableConfig, index) : NULL;
}

static DeadTable *open_table(const Reach *reach, const TableConfig *config)
{
    return dead_table_new(config, hospital_conninfo(reach->hospital), reach->cancellable);
}

static QueueSource *open_queue(const Reach *reach, const char *name, GError **error G_GNUC_UNUSED)
{
    static const QueueOps ops = {
        .take = take, .pause = pause_read, .depth = count_unread, .free = free_queue};
    guint index = 0;
    while (!g_str_equal(table_at(reach->config, index)->name, name))
        index++;
    const TableConfig *config = table_at(reach->config, index);
    TableQueue *self = g_new(TableQueue, 1);
    *self = (TableQueue){.queue = {.ops = &ops, .rest = config->every},
                         .hospital = reach->hospital,
                         .config = config,
                         .table = open_table(reach, config)};
    return &self->queue;
}

static Rows *survey(const Reach *reach, bool quick G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Rows *found = rows_new();
    for (guint i = 0; table_at(reach->config, i); i++) {
        Surveyed *table = surveyed_new();
        table->name = g_strdup(table_at(reach->config, i)->name);
        g_ptr_array_add(found, table);
    }
    return found;
}

static void examine(const Reach *reach, const Rows *surveyed G_GNUC_UNUSED, Examiner *examiner)
{
    for (guint i = 0; table_at(reach->config, i); i++) {
        const TableConfig *config = table_at(reach->config, i);
        g_autoptr(GError) error = NULL;
        DeadTable *table = open_table(reach, config);
        if (dead_table_check(table, &error))
            examiner_find(examiner, HEALTH_OK, "tables", "%s: its query runs", config->name);
        else
            examiner_find(examiner, HEALTH_FAIL, "tables", "%s: %s", config->name, error->message);
        dead_table_free(table);
    }
}

static HookSpec *requeue_of(const Config *config, const char *route)
{
    for (guint i = 0; table_at(config, i); i++) {
        const TableConfig *table = table_at(config, i);
        if (!table->requeue || !g_str_equal(table->route, route))
            continue;
        HookSpec *spec = hook_spec_new(table->name);
        spec->problem = g_strdup(table->problem);
        spec->sql = g_strdup(table->requeue);
        spec->database = g_strdup(table->database);
        return spec;
    }
    return NULL;
}

static Target *open_requeue(Link *link, const char *route)
{
    const Reach *reach = &((HookLink *)link)->reach;
    g_autoptr(HookSpec) requeue = requeue_of(reach->config, route);
    return hook_target_new(reach, requeue, route);
}

static Link *open_link(const Reach *reach)
{
    return hook_link_new(reach, open_requeue);
}

const Transport table_transport = {
    .name = "table",
    .title = "PostgreSQL",
    .noun = "table",
    .traits = SET_OF(TRAIT_ONE_READER) | SET_OF(TRAIT_CALLS) | SET_OF(TRAIT_REQUEUES),
    .survey = survey,
    .examine = examine,
    .open_queue = open_queue,
    .open_link = open_link,
};
