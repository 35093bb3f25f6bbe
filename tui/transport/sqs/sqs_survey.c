/* Which queues hold dead letters, and how they can lose them. Nothing here receives a message. */
#include "sqs_parts.h"
#include "sqs_queue.h"
#include "ward/core/times.h"

static const Duration LONGEST_RETENTION = 14 * G_TIME_SPAN_DAY;

static bool is_pattern(const char *wanted)
{
    return *wanted == '^';
}

/* A login that may use only its own queues need not be allowed to list them all. */
static bool needs_list(const char *const *wanted)
{
    while (wanted && *wanted && !is_pattern(*wanted))
        wanted++;
    return !wanted || *wanted;
}

static bool is_about_one_queue(const GError *error)
{
    return error_is(error, ERROR_NOT_FOUND) || strstr(error->message, "AccessDenied");
}

char *sqs_identify(const Reach *reach, GError **error)
{
    ClusterConfig any = *reach->cluster;
    any.identity = NULL;
    g_autoptr(SqsClient) client = sqs_client_new(&any);
    if (needs_list(any.topics)) {
        g_auto(GStrv) urls = sqs_queue_list(client, reach->cancellable, error);
        if (!urls)
            return NULL;
        return *urls ? sqs_queue_owner(client, *urls) : g_strdup("");
    }
    for (const char *const *name = any.topics; *name; name++) {
        g_autoptr(GError) trouble = NULL;
        g_autofree char *url = sqs_queue_url(client, *name, reach->cancellable, &trouble);
        if (url)
            return sqs_queue_owner(client, url);
        if (!is_about_one_queue(trouble)) {
            g_propagate_error(error, g_steal_pointer(&trouble));
            return NULL;
        }
    }
    return g_strdup("");
}

static char *warning_of(const SqsFacts *facts)
{
    if (facts->dead_letter_queue)
        return g_strdup_printf("this looks like a work queue, since it has a redrive policy, under "
                               "which ward's receives count too\nhint: did you mean %s?",
                               facts->dead_letter_queue);
    if (facts->retention == NONE || facts->retention >= LONGEST_RETENTION)
        return NULL;
    g_autofree char *retention = times_format_age(facts->retention);
    return g_strdup_printf("it drops a message, without a trace, %s after that was first sent\n"
                           "hint: set MessageRetentionPeriod to 14 days",
                           retention);
}

static Surveyed *add_row(Rows *rows, const char *name)
{
    Surveyed *row = surveyed_new();
    row->name = g_strdup(name);
    g_ptr_array_add(rows, row);
    return row;
}

static Surveyed *add_described(Rows *rows, const char *name, const SqsFacts *facts)
{
    Surveyed *row = add_row(rows, name);
    row->records = facts->waiting == NONE ? NONE : facts->waiting + MAX(facts->in_flight, 0);
    row->retention = facts->retention;
    row->described = true;
    row->warning = warning_of(facts);
    row->like_work = facts->dead_letter_queue != NULL;
    return row;
}

static void leave_out(Surveyed *row, const char *why)
{
    g_free(row->warning);
    row->warning = g_strdup_printf("left out: %s\nhint: to drain it, name it in `queues`", why);
    row->left_out = true;
    row->like_work = false;
}

/* Since intake removes the only copy, a name alone is not reason enough to take a queue. */
static void add_discovered(Rows *rows, const char *name, const SqsFacts *facts, bool redriven_to)
{
    if (redriven_to && !facts->dead_letter_queue)
        add_described(rows, name, facts);
    else if (redriven_to)
        leave_out(add_described(rows, name, facts),
                  "it has a redrive policy of its own, so a consumer may be retrying from it");
    else if (g_regex_match_simple("dlq|dead.?letter", name, G_REGEX_CASELESS, 0))
        leave_out(add_described(rows, name, facts), "no queue's redrive policy names it");
}

/* Adds the URLs of the queues that `wanted` means, or of all; and a row for each bad name. */
static bool find_urls(SqsClient *client, const Reach *reach, GPtrArray *urls, Rows *rows,
                      GError **error)
{
    const char *const *wanted = reach->cluster->topics;
    g_auto(GStrv) listed =
        needs_list(wanted) ? sqs_queue_list(client, reach->cancellable, error) : NULL;
    if (needs_list(wanted) && !listed)
        return false;
    for (char **url = listed; url && *url; url++) {
        if (!wanted || survey_matches(wanted, sqs_queue_name(*url)))
            g_ptr_array_add(urls, g_strdup(*url));
    }
    for (; wanted && *wanted; wanted++) {
        if (is_pattern(*wanted))
            continue;
        g_autoptr(GError) trouble = NULL;
        g_autofree char *url = sqs_queue_url(client, *wanted, reach->cancellable, &trouble);
        if (url && !g_ptr_array_find_with_equal_func(urls, url, g_str_equal, NULL))
            g_ptr_array_add(urls, g_steal_pointer(&url));
        else if (trouble && is_about_one_queue(trouble))
            add_row(rows, *wanted)->problem = g_strdup(trouble->message);
        else if (trouble) {
            g_propagate_error(error, g_steal_pointer(&trouble));
            return false;
        }
    }
    return true;
}

static int by_name(gconstpointer one, gconstpointer other)
{
    return strcmp((*(Surveyed *const *)one)->name, (*(Surveyed *const *)other)->name);
}

Rows *sqs_survey(const Reach *reach, bool quick G_GNUC_UNUSED, GError **error)
{
    g_autoptr(SqsClient) client = sqs_client_new(reach->cluster);
    g_autoptr(Rows) rows = rows_new();
    g_autoptr(GPtrArray) urls = g_ptr_array_new_with_free_func(g_free);
    if (!find_urls(client, reach, urls, rows, error))
        return NULL;
    g_autoptr(GArray) calls = sqs_calls_new();
    for (guint i = 0; i < urls->len; i++)
        g_array_append_vals(calls, &(SqsCall){.request = sqs_facts_request(urls->pdata[i])}, 1);
    sqs_call_all(client, "GetQueueAttributes", calls, NONE, reach->cancellable);

    g_autoptr(GHashTable) redriven_to = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < calls->len; i++) {
        SqsCall *call = &g_array_index(calls, SqsCall, i);
        if (call->error && !is_about_one_queue(call->error)) {
            g_propagate_error(error, g_steal_pointer(&call->error));
            return NULL;
        }
        const char *target = sqs_facts_of(call->answer).dead_letter_queue;
        if (target)
            g_hash_table_add(redriven_to, (gpointer)target);
    }
    for (guint i = 0; i < calls->len; i++) {
        const SqsCall *call = &g_array_index(calls, SqsCall, i);
        const char *name = sqs_queue_name(urls->pdata[i]);
        const SqsFacts facts = sqs_facts_of(call->answer);
        const bool is_target = g_hash_table_contains(redriven_to, name);
        if (call->error && (reach->cluster->topics || is_target))
            add_row(rows, name)->problem = g_strdup(call->error->message);
        else if (reach->cluster->topics)
            add_described(rows, name, &facts);
        else if (!call->error)
            add_discovered(rows, name, &facts, is_target);
    }
    g_ptr_array_sort(rows, by_name);
    return g_steal_pointer(&rows);
}

static void examine_origins(SqsClient *client, const Reach *reach, const char *name,
                            Examiner *examiner)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *url = sqs_queue_url(client, name, reach->cancellable, &error);
    g_auto(GStrv) sources = url ? sqs_queue_sources(client, url, reach->cancellable, &error) : NULL;
    if (!sources) {
        examiner_find(examiner, HEALTH_WARN, "origins", "%s: %s", name, error->message);
    } else if (!*sources) {
        examiner_find(examiner, HEALTH_WARN, "origins",
                      "no queue is redriven to %1$s, so its letters name no origin\n"
                      "hint: in the rules, give [route %1$s] a target or a target_hook",
                      name);
    } else {
        g_autoptr(GString) names = g_string_new(NULL);
        for (char **source = sources; *source; source++)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", sqs_queue_name(*source));
        examiner_find(examiner, HEALTH_OK, "origins", "%s takes from %s", name, names->str);
    }
}

void sqs_examine(const Reach *reach, const Rows *surveyed, Examiner *examiner)
{
    g_autoptr(SqsClient) client = sqs_client_new(reach->cluster);
    g_auto(SqsCredentials) credentials = {0};
    if (sqs_credentials_get(sqs_client_login(client), &credentials, reach->cancellable, NULL)) {
        g_autofree char *left = times_format_age(credentials.expires - g_get_real_time());
        const bool lasting = credentials.expires == NONE;
        examiner_find(examiner, HEALTH_OK, "credentials", "from %s%s%s", credentials.origin,
                      lasting ? "" : ", good for ", lasting ? "" : left);
    }
    for (guint i = 0; i < surveyed->len; i++) {
        const Surveyed *queue = surveyed_at(surveyed, i);
        if (!queue->problem && !queue->left_out && !queue->like_work)
            examine_origins(client, reach, queue->name, examiner);
    }
}
