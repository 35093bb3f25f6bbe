#include "ward/app/private/private.h"

#include "ward/app/private/keeper.h"
#include "ward/app/self.h"
#include "ward/app/shell.h"
#include "ward/core/text.h"
#include "ward/store/hospital/migrate.h"
#include "ward/transport/transport.h"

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
    g_autoptr(GString) others = g_string_new(NULL);
    for (const SectionKind *const *kind = transport_sections(); *kind; kind++) {
        g_autofree char *flag = g_strdup_printf("--%s %s", (*kind)->kind, (*kind)->value);
        g_string_append_printf(others, "  ward %-25s the same for %s\n", flag, (*kind)->help);
    }
    return error_set(
        error, ERROR_USAGE,
        "there is no hospital yet. Start in one of these ways:\n\n"
        "  ward demo                      try it on a simulated shop; nothing is kept\n"
        "  ward --brokers HOST:PORT       triage a real cluster, in a private hospital\n%s"
        "  ward --database CONNINFO       join your team's hospital, which `ward init` creates\n\n"
        "`ward help` lists the commands and options.",
        others->str);
}

static bool removes_letters(const ClusterConfig *cluster)
{
    return SET_HAS(transport_of(cluster)->traits, TRAIT_ONLY_COPY);
}

static void add_topic(Rows *lines, const Surveyed *topic, int width)
{
    g_autofree char *size = survey_size(topic);
    const char *in = strstr(size, " in ");
    if (topic->problem || topic->left_out)
        lines_add(lines, TONE_WARN, "  %-*s  %s", width, topic->name,
                  topic->problem ? topic->problem : topic->warning);
    else
        lines_add(lines, TONE_PLAIN, "  %-*s  %*s", width, topic->name,
                  18 + (in ? (int)strlen(in) : 0), size);
}

static bool has_work(const Rows *topics)
{
    bool any = false;
    for (guint i = 0; i < topics->len; i++)
        any |= surveyed_at(topics, i)->like_work;
    return any;
}

static void add_topics(Rows *lines, const ClusterConfig *cluster, const Rows *topics)
{
    const char *noun = transport_of(cluster)->noun;
    if (topics->len == 0) {
        lines_add(lines, TONE_WARN,
                  "No dead-letter %s was found on %s. ward will read any that appears; "
                  "--%ss names others.",
                  noun, cluster->brokers, noun);
        return;
    }
    lines_add(lines, TONE_HEADING, "%s %ss on %s", has_work(topics) ? "The named" : "Dead-letter",
              noun, cluster->brokers);
    int width = 0;
    for (guint i = 0; i < topics->len; i++)
        width = MAX(width, text_width(surveyed_at(topics, i)->name));
    for (guint i = 0; i < topics->len; i++)
        add_topic(lines, surveyed_at(topics, i), width);
    for (guint i = 0; i < topics->len; i++) {
        const Surveyed *topic = surveyed_at(topics, i);
        g_autofree char *groups = topic->hospitals ? g_strjoinv(", ", topic->hospitals) : NULL;
        g_auto(GStrv) warning = topic->like_work ? g_strsplit(topic->warning, "\n", 2) : NULL;
        if (warning)
            lines_add(lines, TONE_BAD, "%s: %s", topic->name, warning[0]);
        if (warning && warning[1])
            lines_add(lines, TONE_BAD, "%s", warning[1]);
        if (groups && *groups)
            lines_add(lines, TONE_WARN,
                      "Another hospital already reads %s (group %s). If both replay, records are "
                      "sent twice; --database joins that one instead.",
                      topic->name, groups);
    }
}

static void add_consequence(Rows *lines, const Transport *transport, const char *directory)
{
    if (SET_HAS(transport->traits, TRAIT_ONLY_COPY))
        lines_add(lines, TONE_WARN,
                  "ward REMOVES each message from %s once it is stored. The only copy, payload "
                  "included, is then in %s.",
                  transport->title, directory);
    else
        lines_add(lines, TONE_PLAIN,
                  "The records stay in %s. Their copies, payloads included, go to %s.",
                  transport->title, directory);
}

static bool ask_consent(const App *app, const GPtrArray *clusters, const char *directory,
                        GError **error)
{
    g_autoptr(Rows) lines = rows_new();
    bool removes = false;
    bool work = false;
    for (guint i = 0; i < clusters->len; i++) {
        const ClusterConfig *cluster = g_ptr_array_index(clusters, i);
        const Transport *transport = transport_of(cluster);
        const Reach reach = {
            .config = app->config, .cluster = cluster, .cancellable = app->stopping};
        g_autoptr(Rows) topics = transport->survey(&reach, false, error);
        if (!topics)
            return false;
        add_topics(lines, cluster, topics);
        if (i + 1 == clusters->len || transport_of(g_ptr_array_index(clusters, i + 1)) != transport)
            add_consequence(lines, transport, directory);
        removes |= removes_letters(cluster);
        work |= has_work(topics);
    }
    for (guint i = 0; i < lines->len; i++)
        sink_say(app->sink, line_at(lines, i)->tone, "%s", line_at(lines, i)->text);
    if (work)
        return shell_confirm(app, "Move what looks like LIVE WORK into a private hospital?", error);
    return shell_confirm(
        app, removes ? "Move them into a private hospital?" : "Copy them into a private hospital?",
        error);
}

/* Where ward removes what it reads, the consent is to these queues only. Otherwise NULL. */
static char *queues_agreed_to(const ClusterConfig *cluster)
{
    if (!removes_letters(cluster))
        return NULL;
    g_autofree char *list =
        cluster->topics ? g_strjoinv(",", (GStrv)cluster->topics) : g_strdup("");
    g_autofree char *escaped = g_uri_escape_string(list, NULL, false);
    return g_strdup_printf("%s#%s", cluster->brokers, escaped);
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
    bool any_known = false;
    for (guint i = 0; i < clusters->len; i++) {
        ClusterConfig *cluster = &g_array_index(clusters, ClusterConfig, i);
        const bool known = agreed && share_an_address(agreed, cluster->brokers);
        g_autofree char *queues = queues_agreed_to(cluster);
        any_known |= known;
        if (known && (!queues || share_an_address(agreed, queues)))
            continue;
        g_ptr_array_add(unasked, cluster);
        g_string_append_printf(all, "%s%s%s%s", all->len ? "\n" : "", cluster->brokers,
                               queues ? " " : "", queues ? queues : "");
    }
    if (unasked->len == 0)
        return true;
    if (agreed && !any_known)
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
