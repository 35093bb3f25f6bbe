/* The transport's settings, and finding its queues. */
#include "bullmq.h"

#include "retry.h"
#include "ward/core/edit/edit.h"
#include "ward/core/error.h"
#include "ward/core/payload/json_scan.h"

static const IniKey keys[] = {
    {.name = "url"},
    {.name = "password"},
    {.name = "queues", .type = INI_LIST},
    {.name = "prefix", .fallback = "bull"},
    {.name = "ca_file"},
    {.name = "cert_file"},
    {.name = "key_file"},
    {0},
};

Redis *bullmq_connect(const ClusterConfig *cluster, GCancellable *cancellable, GError **error)
{
    return redis_new(config_setting(cluster, "url"), config_setting(cluster, "password"),
                     cluster->tls, cancellable, error);
}

static const char *prefix_of(const ClusterConfig *cluster)
{
    const char *prefix = config_setting(cluster, "prefix");
    return prefix ? prefix : "bull";
}

char *bullmq_base(const ClusterConfig *cluster, const char *queue)
{
    return g_strconcat(prefix_of(cluster), ":", queue, ":", NULL);
}

/* Redis has no id that outlives a restart. No other server has the job that a replay names. */
static char *identify(const Reach *reach, GError **error)
{
    g_autoptr(Redis) redis = bullmq_connect(reach->cluster, reach->cancellable, error);
    g_autoptr(Pipeline) ping = pipeline_new();
    pipeline_add(ping, "PING");
    return redis && redis_run(redis, "", ping, error) ? g_strdup("") : NULL;
}

static char *glob_for_queues(const char *prefix)
{
    GString *glob = g_string_new(NULL);
    for (; *prefix; prefix++)
        g_string_append_printf(glob, "%s%c", strchr("*?[]\\", *prefix) ? "\\" : "", *prefix);
    return g_string_free(g_string_append(glob, ":*:meta"), FALSE);
}

/* Adds to the set each name that may be a queue. Scanning visits every key of the database, so it
 * is done only for a config that needs it. */
static bool find_names(Redis *redis, const ClusterConfig *cluster, GHashTable *names,
                       GError **error)
{
    bool scans = !cluster->topics;
    for (const char *const *wanted = cluster->topics; wanted && *wanted; wanted++) {
        if (**wanted == '^')
            scans = true;
        else
            g_hash_table_add(names, g_strdup(*wanted));
    }
    if (!scans)
        return true;
    g_autofree char *glob = glob_for_queues(prefix_of(cluster));
    g_auto(GStrv) metas = redis_scan(redis, glob, error);
    for (GStrv meta = metas; meta && *meta; meta++) {
        const char *rest = *meta + strlen(prefix_of(cluster)) + 1;
        g_autofree char *name = g_strndup(rest, strlen(rest) - strlen(":meta"));
        if (g_utf8_validate(name, -1, NULL) &&
            (!cluster->topics || survey_matches(cluster->topics, name)))
            g_hash_table_add(names, g_steal_pointer(&name));
    }
    return metas != NULL;
}

static bool survey_queue(Redis *redis, const ClusterConfig *cluster, const char *name, Rows *found,
                         GError **error)
{
    g_autofree char *base = bullmq_base(cluster, name);
    g_autoptr(Pipeline) look = pipeline_new();
    pipeline_add(look, "ZCARD %sfailed", base);
    pipeline_add(look, "EXISTS %smeta %sfailed %sevents", base, base, base);
    /* A job whose id ends in ":meta" is no queue. */
    pipeline_add(look, "HEXISTS %smeta opts", base);
    g_autoptr(GError) trouble = NULL;
    const bool answered = redis_run(redis, base, look, &trouble);
    if (!answered && !pipeline_reply(look, 0)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    if (answered && reply_number(pipeline_reply(look, 2)) == 1)
        return true;

    Surveyed *queue = surveyed_new();
    g_ptr_array_add(found, queue);
    queue->name = g_strdup(name);
    queue->described = answered;
    if (!answered)
        queue->problem = g_strdup(trouble->message);
    else if (reply_number(pipeline_reply(look, 1)) == 0)
        queue->problem = g_strdup_printf(
            "Redis has no key %smeta\nhint: check the name, the prefix and the url's database",
            base);
    else
        queue->records = reply_number(pipeline_reply(look, 0));
    return true;
}

static Rows *survey(const Reach *reach, bool quick G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Redis) redis = bullmq_connect(reach->cluster, reach->cancellable, error);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!redis || !find_names(redis, reach->cluster, names, error))
        return NULL;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)g_strcmp0);
    g_autoptr(Rows) found = rows_new();
    for (const GList *name = sorted; name; name = name->next) {
        if (!survey_queue(redis, reach->cluster, name->data, found, error))
            return NULL;
    }
    return g_steal_pointer(&found);
}

static void examine_server(Redis *redis, const char *base, Examiner *examiner)
{
    g_autoptr(Pipeline) info = pipeline_new();
    g_autoptr(GError) error = NULL;
    pipeline_add(info, "INFO");
    if (!redis_run(redis, base, info, &error)) {
        examiner_find(examiner, HEALTH_WARN, "redis", "its settings are unknown: %s",
                      error->message);
        return;
    }
    const Span text = reply_text(pipeline_reply(info, 0));
    if (span_has(text, "maxmemory_policy:allkeys") && !span_has(text, "\nmaxmemory:0\r"))
        examiner_find(examiner, HEALTH_WARN, "eviction",
                      "when it is full, Redis drops jobs and ward's receipts\n"
                      "hint: set maxmemory-policy to noeviction");
    if (span_has(text, "aof_enabled:0"))
        examiner_find(examiner, HEALTH_WARN, "persistence",
                      "a crash of Redis forgets recent failures and retries\n"
                      "hint: set appendonly to yes");
}

static void examine(const Reach *reach, const Rows *surveyed, Examiner *examiner)
{
    g_autoptr(Redis) redis = bullmq_connect(reach->cluster, reach->cancellable, NULL);
    g_autofree char *base = NULL;
    g_autoptr(GError) error = NULL;
    for (guint i = 0; redis && !error && i < surveyed->len; i++) {
        const Surveyed *queue = surveyed_at(surveyed, i);
        if (queue->problem)
            continue;
        g_free(base);
        base = bullmq_base(reach->cluster, queue->name);
        if (!retry_check(redis, base, &error))
            examiner_find(examiner, HEALTH_WARN, "retry", "jobs of %s cannot be replayed: %s",
                          queue->name, error->message);
    }
    if (base)
        examine_server(redis, base, examiner);
}

static bool changes(const Record *original, const Record *edited, EditPart part)
{
    g_autoptr(GBytes) before = edit_draft(original, part);
    g_autoptr(GBytes) after = edit_draft(edited, part);
    return !g_bytes_equal(before, after);
}

static char *fault_of_edit(const Record *original, const Record *edited)
{
    if (changes(original, edited, EDIT_KEY))
        return g_strdup("another key: that is the job's id, and only its data can be changed");
    if (changes(original, edited, EDIT_HEADERS))
        return g_strdup("other headers: a job keeps its name and options, and only its data can be "
                        "changed");
    const Span data = span_of_bytes(edited->value);
    return data.data && json_scan_validate(data.data, data.size, NULL)
               ? NULL
               : g_strdup("that value: a job's data must be JSON");
}

const Transport bullmq_transport = {
    .name = "bullmq",
    .title = "BullMQ",
    .noun = "queue",
    .traits = SET_OF(TRAIT_CLUSTERS) | SET_OF(TRAIT_DEPTH) | SET_OF(TRAIT_ONE_READER) |
              SET_OF(TRAIT_IN_PLACE),
    .section = {"bullmq", keys, "url", "URL", "the Redis that holds BullMQ's queues"},
    .name_pattern = "[^[:cntrl:]]{1,255}",
    .name_hint = "at most 255 characters",
    .survey_every = 30 * G_TIME_SPAN_SECOND,
    .identify = identify,
    .survey = survey,
    .examine = examine,
    .open_queue = bullmq_open_queue,
    .open_link = bullmq_open_link,
    .fault_of_edit = fault_of_edit,
};
