#include "ward/app/private/private.h"

#include "ward/app/private/keeper.h"
#include "ward/app/self.h"
#include "ward/app/shell.h"
#include "ward/core/text.h"
#include "ward/store/hospital/migrate.h"
#include "ward/transport/kafka/kafka_survey.h"

/* Holds the brokers that the person agreed to copy from, a line for each cluster. */
#define CONSENT_FILE "brokers"

static char *directory_of(const Config *config)
{
    g_autofree char *context =
        config->context ? g_uri_escape_string(config->context, NULL, true) : NULL;
    g_autofree char *name = g_strjoin("-", "private", context, NULL);
    return self_state_path(name);
}

bool private_exists(const Config *config)
{
    g_autofree char *directory = directory_of(config);
    g_autofree char *home = g_build_filename(directory, KEEPER_HOME, NULL);
    return g_file_test(home, G_FILE_TEST_IS_DIR);
}

static bool fail_unconfigured(GError **error)
{
    return error_set(
        error, ERROR_USAGE,
        "there is no hospital yet. Start in one of these ways:\n\n"
        "  ward demo                      try it on a simulated shop; nothing is kept\n"
        "  ward --brokers HOST:PORT       triage a real cluster, in a private hospital\n"
        "  ward --database CONNINFO       join your team's hospital, which `ward init` creates\n\n"
        "`ward help` lists the commands and options.");
}

static void add_topic(Rows *lines, const SurveyTopic *topic, int width)
{
    g_autofree char *records = text_plural(topic->records, "record", "records");
    g_autofree char *partitions = text_plural(topic->partitions, "partition", "partitions");
    if (topic->problem || topic->left_out)
        lines_add(lines, TONE_WARN, "  %-*s  %s", width, topic->name,
                  topic->problem ? topic->problem : topic->warning);
    else
        lines_add(lines, TONE_PLAIN, "  %-*s  %18s in %s", width, topic->name, records, partitions);
}

static void add_topics(Rows *lines, const ClusterConfig *cluster, const Rows *topics)
{
    if (topics->len == 0) {
        lines_add(lines, TONE_WARN,
                  "No dead-letter topic was found on %s. ward will read any that appears; "
                  "--topics names others.",
                  cluster->brokers);
        return;
    }
    lines_add(lines, TONE_HEADING, "Dead-letter topics on %s", cluster->brokers);
    int width = 0;
    for (guint i = 0; i < topics->len; i++)
        width = MAX(width, text_width(survey_topic_at(topics, i)->name));
    for (guint i = 0; i < topics->len; i++)
        add_topic(lines, survey_topic_at(topics, i), width);
    for (guint i = 0; i < topics->len; i++) {
        const SurveyTopic *topic = survey_topic_at(topics, i);
        g_autofree char *groups = g_strjoinv(", ", topic->hospitals);
        if (*groups)
            lines_add(lines, TONE_WARN,
                      "Another hospital already reads %s (group %s). If both replay, records are "
                      "sent twice; --database joins that one instead.",
                      topic->name, groups);
    }
}

static bool ask_consent(const App *app, const GPtrArray *clusters, const char *directory,
                        GError **error)
{
    g_autoptr(Rows) lines = rows_new();
    for (guint i = 0; i < clusters->len; i++) {
        const ClusterConfig *cluster = g_ptr_array_index(clusters, i);
        g_autoptr(Rows) topics = kafka_survey(cluster, NULL, app->stopping, error);
        if (!topics)
            return false;
        add_topics(lines, cluster, topics);
    }
    lines_add(lines, TONE_PLAIN,
              "The records stay in Kafka. Their copies, payloads included, go to %s.", directory);
    for (guint i = 0; i < lines->len; i++)
        sink_say(app->sink, line_at(lines, i)->tone, "%s", line_at(lines, i)->text);
    return shell_confirm(app, "Copy them into a private hospital?", error);
}

static bool share_an_address(const char *these, const char *those)
{
    g_auto(GStrv) left = g_strsplit_set(these, ", \n", -1);
    g_auto(GStrv) right = g_strsplit_set(those, ", \n", -1);
    for (guint i = 0; left[i]; i++) {
        if (*left[i] && g_strv_contains((const char *const *)right, left[i]))
            return true;
    }
    return false;
}

/* A further cluster is asked about. Brokers that have nothing in common with those agreed to are
 * other work, which belongs in another hospital. */
static bool check_consent(const App *app, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, CONSENT_FILE, NULL);
    g_autofree char *agreed = NULL;
    g_file_get_contents(path, &agreed, NULL, NULL);
    g_autoptr(GPtrArray) unasked = g_ptr_array_new();
    g_autoptr(GString) all = g_string_new(agreed);
    const GArray *clusters = app->config->clusters;
    for (guint i = 0; i < clusters->len; i++) {
        ClusterConfig *cluster = &g_array_index(clusters, ClusterConfig, i);
        if (agreed && share_an_address(agreed, cluster->brokers))
            continue;
        g_ptr_array_add(unasked, cluster);
        g_string_append_printf(all, "%s%s", all->len ? "\n" : "", cluster->brokers);
    }
    if (unasked->len == 0)
        return true;
    if (agreed && unasked->len == clusters->len)
        return error_set(error, ERROR_REFUSED,
                         "the private hospital belongs to the cluster at %s, not %s\n"
                         "hint: give another cluster a context of its own, or another "
                         "XDG_STATE_HOME; if this is the same cluster, delete %s",
                         g_strdelimit(agreed, "\n", ','),
                         g_array_index(clusters, ClusterConfig, 0).brokers, path);
    g_autofree char *programs = keeper_find_programs(directory, error);
    if (!programs || !ask_consent(app, unasked, directory, error))
        return false;
    g_mkdir_with_parents(directory, 0700);
    return g_file_set_contents(path, all->str, -1, error);
}

Server *private_open(const App *app, bool copies, GError **error)
{
    g_autofree char *directory = directory_of(app->config);
    bool has_brokers = app->config->clusters->len > 0;
    if (copies && has_brokers) {
        if (!check_consent(app, directory, error))
            return NULL;
    } else if (!private_exists(app->config)) {
        fail_unconfigured(error);
        return NULL;
    }
    g_autoptr(Server) server =
        server_open(directory, g_get_user_name(), SERVER_DURABLE, app->stopping, error);
    if (!server || !server_wait(server, app->stopping, error))
        return NULL;
    g_autoptr(Hospital) hospital = hospital_new(server_conninfo(server));
    hospital_set_cancellable(hospital, app->stopping);
    g_autoptr(Migration) migration = migrate_run(hospital, true, error);
    return migration ? g_steal_pointer(&server) : NULL;
}
