/* The one driver of queues: finds them, shares them out among the workers, and visits each in
 * turn. */
#include "queues.h"

#include "queue_reader.h"
#include "ward/io/log.h"
#include "ward/worker/meeting.h"

static const Duration ROUND_TIME = G_TIME_SPAN_SECOND;
static const Duration SURVEY_TIME = 10 * G_TIME_SPAN_SECOND;

typedef struct {
    Job *job;
    const Transport *transport;
    Reach reach;
    SourceHome home;
    GTree *readers;    /* from a queue's name to its QueueReader */
    char *problem;     /* of the latest survey */
    bool out_of_reach; /* that survey failed */
} Queues;

static void queues_clear(Queues *queues)
{
    g_tree_unref(queues->readers);
    g_free(queues->problem);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Queues, queues_clear)

#define EACH_READER(node, queues)                                      \
    for (GTreeNode *node = g_tree_node_first((queues)->readers); node; \
         node = g_tree_node_next(node))

static int compare_names(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static GTree *readers_new(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)queue_reader_free);
}

static bool has_lanes(const Queues *queues)
{
    return !SET_HAS(queues->transport->traits, TRAIT_INBOX);
}

static bool report_unusable(Queues *queues, const Surveyed *queue, GError **error)
{
    Hospital *hospital = job_hospital(queues->job);
    g_autofree char *problem = log_redact(queue->problem);
    if (!queues->problem)
        queues->problem =
            g_strdup_printf("%s %s: %s", queues->transport->noun, queue->name, problem);
    Id source = NONE;
    return intake_add_source(hospital, queues->home, queue->name, &source, error) &&
           intake_report(hospital, queues->home, queue->name, problem, error);
}

static bool add_reader(Queues *queues, const char *name, GError **error)
{
    if (has_lanes(queues) &&
        !intake_add_lanes(job_hospital(queues->job), queues->home, name, &(NewLane){0}, 1, error))
        return false;
    g_tree_insert(queues->readers, g_strdup(name),
                  queue_reader_new(queues->job, &queues->reach, queues->home, name));
    return true;
}

/* Queues that are being read go on while a survey fails. */
static bool discover(Queues *queues, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    g_autoptr(Rows) found = queues->transport->survey(&queues->reach, true, &trouble);
    g_clear_pointer(&queues->problem, g_free);
    queues->out_of_reach = !found;
    if (!found) {
        queues->problem = error_is(trouble, ERROR_CANCELLED) ? NULL : log_redact(trouble->message);
        return true;
    }
    g_autoptr(GHashTable) usable = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < found->len; i++) {
        const Surveyed *queue = surveyed_at(found, i);
        if (queue->problem && !report_unusable(queues, queue, error))
            return false;
        if (queue->problem || queue->left_out)
            continue;
        g_hash_table_add(usable, queue->name);
        if (!g_tree_lookup(queues->readers, queue->name) && !add_reader(queues, queue->name, error))
            return false;
    }
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    EACH_READER(node, queues)
    {
        if (!g_hash_table_contains(usable, g_tree_node_key(node)))
            g_ptr_array_add(gone, g_tree_node_key(node));
    }
    for (guint i = 0; i < gone->len; i++)
        g_tree_remove(queues->readers, gone->pdata[i]);
    return true;
}

static bool share(const Queues *queues, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    EACH_READER(node, queues)
    g_ptr_array_add(names, g_tree_node_key(node));
    if (!has_lanes(queues) || names->len == 0)
        return true;
    g_autoptr(Rows) lanes =
        intake_share_lanes(job_hospital(queues->job), queues->home,
                           (const char *const *)names->pdata, !job_once(queues->job), error);
    for (guint i = 0; lanes && i < lanes->len; i++) {
        const CursorRow *lane = cursor_row_at(lanes, i);
        const bool mine = lane->mine || !SET_HAS(queues->transport->traits, TRAIT_ONE_READER);
        queue_reader_assign(g_tree_lookup(queues->readers, lane->name), mine ? lane : NULL);
    }
    return lanes != NULL;
}

static bool any_is_open(const Queues *queues)
{
    bool open = false;
    EACH_READER(node, queues)
    open |= queue_reader_is_open(g_tree_node_value(node));
    return open;
}

/* Lowers *due to when the next visit is. */
static bool visit_all(const Queues *queues, Instant *due, GError **error)
{
    g_autofree char *problem = g_strdup(queues->problem);
    EACH_READER(node, queues)
    {
        QueueReader *reader = g_tree_node_value(node);
        if (job_sleep(queues->job, 0) && !queue_reader_visit(reader, error))
            return false;
        *due = MIN(*due, queue_reader_due(reader));
        if (!problem && queue_reader_problem(reader))
            problem =
                g_strdup_printf("%s %s: %s", queues->transport->noun,
                                (const char *)g_tree_node_key(node), queue_reader_problem(reader));
    }
    job_report(queues->job, problem);
    return true;
}

bool queues_read(Job *job, const ClusterConfig *cluster, const char *name, GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_auto(Queues) queues = {
        .job = job,
        .transport = job_transport(job),
        .reach = {job_config(job), cluster, hospital, job_stopping(job), job_overdue(job)},
        .home = {job_transport(job)->name, name},
        .readers = readers_new()};
    Instant next_round = 0;
    Instant next_survey = 0;
    for (Duration wait = 0; job_next(job, wait);) {
        if (g_get_monotonic_time() >= next_survey) {
            if (!discover(&queues, error))
                return false;
            next_survey =
                cluster ? g_get_monotonic_time() + MAX(SURVEY_TIME, queues.transport->survey_every)
                        : INT64_MAX;
            next_round = 0;
        }
        if (queues.out_of_reach && !any_is_open(&queues)) {
            job_report(job, queues.problem);
            return !queues.problem ||
                   intake_report(hospital, queues.home, NULL, queues.problem, error);
        }
        if (!cluster && g_tree_nnodes(queues.readers) == 0)
            return true;
        if (g_get_monotonic_time() >= next_round) {
            next_round = g_get_monotonic_time() + ROUND_TIME;
            g_autoptr(Meeting) meeting = cluster ? meeting_renew(job, cluster, error) : NULL;
            if (cluster && (!meeting || meeting->problem))
                return meeting != NULL;
            if (!share(&queues, error))
                return false;
        }
        Instant due = INT64_MAX;
        if (!visit_all(&queues, &due, error))
            return false;
        wait = MAX(0, MIN(due, next_round) - g_get_monotonic_time());
        if (job_once(job) && (due == INT64_MAX || !job_sleep(job, wait)))
            break;
        wait = job_once(job) ? 0 : wait;
    }
    return true;
}
