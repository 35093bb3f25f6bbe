/* The config's dead-letter tables as queues, and their requeue statements as targets. A row stays
 * where it is, so receipts alone make its admission exactly once. */
#include "table.h"
#include "ward/store/intake/admissions.h"
#include "ward/transport/hook/hook_target.h"
#include "ward/transport/transport.h"

typedef struct {
    QueueSource queue;
    Hospital *hospital;
    DeadTable *table;
    GHashTable *admitted; /* the receipts of the last whole read, which the hospital has */
    GHashTable *listed;   /* those of this read so far; NULL between two reads */
    Instant listed_at;    /* monotonic */
    int64_t to_come;
} TableQueue;

static GStrv new_receipts(const TableQueue *self, GError **error)
{
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->listed);
    for (gpointer receipt = NULL; g_hash_table_iter_next(&each, &receipt, NULL);) {
        if (!g_hash_table_contains(self->admitted, receipt))
            g_ptr_array_add(unseen, receipt);
    }
    g_ptr_array_add(unseen, NULL);
    return admissions_unknown(self->hospital, self->queue.source,
                              (const char *const *)unseen->pdata, error);
}

static bool begin_read(TableQueue *self, GError **error)
{
    self->listed_at = g_get_monotonic_time();
    self->listed = dead_table_list(self->table, error);
    g_auto(GStrv) fresh = self->listed ? new_receipts(self, error) : NULL;
    if (!fresh || (*fresh && !dead_table_open(self->table, (const char *const *)fresh, error)))
        return false;
    self->to_come = g_strv_length(fresh);
    /* A row may leave the query between the two reads, and come back later. */
    for (GStrv receipt = fresh; *receipt; receipt++)
        g_hash_table_remove(self->listed, *receipt);
    return true;
}

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    TableQueue *self = (TableQueue *)queue;
    if ((!self->listed && !begin_read(self, error)) ||
        !dead_table_next(self->table, &taken->report, &taken->receipt, error))
        return TAKE_FAILED;
    if (taken->report) {
        g_hash_table_add(self->listed, g_strdup(taken->receipt));
        self->to_come--;
        return TAKE_LETTER;
    }
    g_hash_table_unref(self->admitted);
    self->admitted = g_steal_pointer(&self->listed);
    self->to_come = 0;
    queue->drained_at = self->listed_at;
    return TAKE_IDLE;
}

static void pause_read(QueueSource *queue)
{
    dead_table_pause(((TableQueue *)queue)->table);
}

static bool count_unread(QueueSource *queue, int64_t *depth, GError **error G_GNUC_UNUSED)
{
    *depth = ((TableQueue *)queue)->to_come;
    return true;
}

static void free_queue(QueueSource *queue)
{
    TableQueue *self = (TableQueue *)queue;
    dead_table_free(self->table);
    g_hash_table_unref(self->admitted);
    g_clear_pointer(&self->listed, g_hash_table_unref);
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
                         .table = open_table(reach, config),
                         .admitted = g_hash_table_new(g_str_hash, g_str_equal)};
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
