/* Which queues hold dead letters. Intake removes what it takes, and a retry loop or a delay makes a
 * queue of live work the end of a dead-letter exchange too. So discovery takes a queue only where
 * its name and its bindings agree. */
#include "connection.h"
#include "management.h"
#include "rabbitmq.h"
#include "ward/core/error.h"

#define DEAD_NAME "(^|[^a-z])(dl[qxt]|dead|deadletters?|parking|parkinglot|poison)([^a-z]|$)"

/* Frameworks that publish their own dead letters name the queue after the one that failed. */
static const char *const framework_suffixes[] = {".dlq", "_error"};

typedef struct {
    Connection *connection;
    Topology topology; /* empty unless the management API was asked */
    GTree *found;      /* from a name to its Surveyed */
} Survey;

/* Whether a quorum queue has a delivery limit unless it is told not to. */
static bool limits_deliveries(const Connection *connection)
{
    return g_ascii_strtoll(connection->version, NULL, 10) >= 4;
}

static Surveyed *add(Survey *survey, const char *name)
{
    Surveyed *surveyed = g_tree_lookup(survey->found, name);
    if (!surveyed) {
        surveyed = surveyed_new();
        surveyed->name = g_strdup(name);
        g_tree_insert(survey->found, surveyed->name, surveyed);
    }
    return surveyed;
}

static bool is_named_after_another(const Topology *topology, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(framework_suffixes); i++) {
        if (!g_str_has_suffix(name, framework_suffixes[i]))
            continue;
        g_autofree char *stem = g_strndup(name, strlen(name) - strlen(framework_suffixes[i]));
        return topology_queue(topology, stem) != NULL;
    }
    return false;
}

/* NULL if nothing speaks against taking from it unasked. */
static const char *doubt_about(const Topology *topology, const json_t *queue, bool by_framework)
{
    const char *name = member_text(queue, "name");
    if (topology_setting(topology, queue, "dead-letter-exchange"))
        return "it passes messages on, as a queue of work or of retries does";
    if (topology_has_other_consumer(topology, name))
        return "something else consumes it";
    if (!by_framework && !g_regex_match_simple(DEAD_NAME, name, G_REGEX_CASELESS, 0))
        return "dead letters can reach it, but by its name it may hold live work";
    return NULL;
}

static void discover(Survey *survey)
{
    const Topology *topology = &survey->topology;
    g_autoptr(GHashTable) reached = topology_dead_letter_queues(topology);
    for (size_t i = 0; i < json_array_size(topology->queues); i++) {
        const json_t *queue = json_array_get(topology->queues, i);
        const char *name = member_text(queue, "name");
        const bool by_framework = is_named_after_another(topology, name);
        if (!by_framework && !g_hash_table_contains(reached, name))
            continue;
        Surveyed *surveyed = add(survey, name);
        const char *doubt = doubt_about(topology, queue, by_framework);
        surveyed->left_out = doubt != NULL;
        if (doubt)
            surveyed->warning = g_strconcat("left out, since ", doubt,
                                            "\nhint: to take from it, name it in `queues`", NULL);
    }
}

static void find_wanted(Survey *survey, const char *const *wanted)
{
    for (const char *const *name = wanted; *name; name++) {
        if (**name != '^')
            add(survey, *name);
    }
    for (size_t i = 0; i < json_array_size(survey->topology.queues); i++) {
        const char *name = member_text(json_array_get(survey->topology.queues, i), "name");
        if (survey_matches(wanted, name))
            add(survey, name);
    }
}

static const char *risk_of(const Survey *survey, const json_t *queue)
{
    const Topology *topology = &survey->topology;
    const json_t *limit = topology_setting(topology, queue, "delivery-limit");
    const bool quorum = g_str_equal(member_text(queue, "type"), "quorum");
    if (quorum && limits_deliveries(survey->connection) &&
        !(limit && json_integer_value(limit) < 0))
        return "as a quorum queue it destroys a letter that is given back too often, by default "
               "20 times\nhint: give it the policy delivery-limit: -1";
    if (quorum && !limits_deliveries(survey->connection) && limit)
        return "its delivery limit destroys a letter that is given back too often\n"
               "hint: remove the limit; before RabbitMQ 4, -1 destroys at once";
    if (topology_setting(topology, queue, "max-length") ||
        topology_setting(topology, queue, "max-length-bytes"))
        return "it has a greatest length, past which dead letters are lost\nhint: remove the limit";
    if (topology_setting(topology, queue, "expires") ||
        json_is_true(json_object_get(queue, "auto_delete")) ||
        json_is_false(json_object_get(queue, "durable")))
        return "it is deleted, with its letters, when unused or at a restart\n"
               "hint: declare it durable, without auto-delete and x-expires";
    if (topology_has_other_consumer(topology, member_text(queue, "name")))
        return "something else consumes it, so ward takes nothing\nhint: stop that consumer; with "
               "compete = yes, ward misses its letters and resolves no replay";
    return NULL;
}

static void describe(const Survey *survey, Surveyed *surveyed)
{
    const json_t *queue = topology_queue(&survey->topology, surveyed->name);
    if (!queue || surveyed->left_out)
        return;
    surveyed->described = true;
    const json_t *ttl = topology_setting(&survey->topology, queue, "message-ttl");
    if (ttl)
        surveyed->retention = json_integer_value(ttl) * G_TIME_SPAN_MILLISECOND;
    if (g_str_equal(member_text(queue, "type"), "stream"))
        surveyed->problem = g_strdup("it is a stream, and ward reads only queues");
    else
        surveyed->warning = g_strdup(risk_of(survey, queue));
}

static bool has_dead_name(const char *name)
{
    return g_regex_match_simple(DEAD_NAME "|_error$", name, G_REGEX_CASELESS, 0);
}

/* Of a queue that the config names. Its other risks would be advice to change a live queue. */
static void warn_of_work(const Survey *survey, Surveyed *surveyed, int64_t consumers)
{
    const Topology *topology = &survey->topology;
    const json_t *queue = topology_queue(topology, surveyed->name);
    const bool passes_on = queue && topology_setting(topology, queue, "dead-letter-exchange");
    const bool consumed = consumers > topology_own_consumers(topology, surveyed->name);
    if (surveyed->left_out || !(passes_on || consumed) || has_dead_name(surveyed->name))
        return;
    surveyed->like_work = true;
    g_free(surveyed->warning);
    surveyed->warning = g_strdup_printf(
        "this looks like a work queue, since it has %s%s%s\n"
        "hint: name the queue that its dead letters go to, or none, for ward to find them",
        consumed ? "a consumer" : "", consumed && passes_on ? " and " : "",
        passes_on ? "a dead-letter exchange" : "");
}

static bool count(const Survey *survey, Surveyed *surveyed, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    QueueCounts counts;
    if (connection_count(survey->connection, surveyed->name, &counts, &trouble)) {
        surveyed->records = counts.ready;
        warn_of_work(survey, surveyed, counts.consumers);
        return true;
    }
    if (survey->connection->lost)
        return error_set(error, ERROR_UNAVAILABLE, "%s", trouble->message);
    if (!surveyed->left_out && !surveyed->problem)
        surveyed->problem = g_strdup(error_is(trouble, ERROR_NOT_FOUND) ? "there is no such queue"
                                                                        : trouble->message);
    return true;
}

static bool needs_listing(const char *const *wanted)
{
    for (const char *const *name = wanted; name && *name; name++) {
        if (**name == '^')
            return true;
    }
    return !wanted;
}

static gboolean move_to_rows(gpointer name G_GNUC_UNUSED, gpointer surveyed, gpointer rows)
{
    g_ptr_array_add(rows, surveyed);
    return false;
}

Rows *rabbitmq_survey(const Reach *reach, bool quick, GError **error)
{
    const char *const *wanted = (const char *const *)reach->cluster->topics;
    g_autoptr(Connection) connection = connection_open(reach->cluster, USE_ASKING, error);
    g_auto(Topology) topology = {0};
    if (!connection || (needs_listing(wanted) && !topology_read(reach, &topology, error)))
        return NULL;
    /* Named queues are read without the API, which then only adds warnings. */
    if (!needs_listing(wanted) && (!quick || config_setting(reach->cluster, "management")))
        topology_read(reach, &topology, NULL);

    g_autoptr(GTree) found = g_tree_new((GCompareFunc)strcmp);
    Survey survey = {connection, topology, found};
    if (wanted)
        find_wanted(&survey, wanted);
    else
        discover(&survey);
    g_autoptr(Rows) rows = rows_new();
    g_tree_foreach(found, move_to_rows, rows);
    for (guint i = 0; i < rows->len; i++) {
        describe(&survey, surveyed_at(rows, i));
        if (!count(&survey, surveyed_at(rows, i), error))
            return NULL;
    }
    return g_steal_pointer(&rows);
}

static void examine_exchange(const Reach *reach, const Topology *topology, Examiner *examiner)
{
    const char *name = config_setting(reach->cluster, "exchange");
    if (!name || !topology->exchanges)
        return;
    if (g_str_equal(topology_exchange_type(topology, name), "headers"))
        examiner_find(examiner, HEALTH_OK, "exchange", "replays go through %s", name);
    else
        examiner_find(examiner, HEALTH_FAIL, "exchange",
                      "there is no headers exchange %s\nhint: declare it, and bind each queue to "
                      "it with the argument ward-queue = QUEUE",
                      name);
}

void rabbitmq_examine(const Reach *reach, const Rows *surveyed G_GNUC_UNUSED, Examiner *examiner)
{
    g_autoptr(Connection) connection = connection_open(reach->cluster, USE_ASKING, NULL);
    if (!connection)
        return;
    g_autoptr(GError) trouble = NULL;
    g_auto(Topology) topology = {0};
    const bool read = topology_read(reach, &topology, &trouble);
    if (!read && !config_setting(reach->cluster, "management"))
        examiner_find(
            examiner, HEALTH_WARN, "management",
            "the API does not answer ward on its default port, so the queues' limits are unknown%s\n"
            "hint: set `management` to the API's URL, and give the login the tag management",
            limits_deliveries(connection)
                ? ", and a quorum queue needs the policy delivery-limit: -1"
                : "");
    else if (!read)
        examiner_find(examiner, HEALTH_WARN, "management", "%s", trouble->message);
    examine_exchange(reach, &topology, examiner);
}
