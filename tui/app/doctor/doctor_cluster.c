/* The doctor's checks of one cluster. They read, and change nothing. */
#include "doctor_findings.h"

#define POLL_TIME (100 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE (10 * G_TIME_SPAN_SECOND)

static void check_properties(Doctor *doctor, const ClusterConfig *cluster)
{
    const Transport *transport = transport_of(cluster);
    g_auto(GStrv) overrides = transport->overrides ? transport->overrides(cluster) : NULL;
    for (GStrv sentence = overrides; sentence && *sentence; sentence++)
        doctor_find(doctor, VERDICT_WARN, "config",
                    "cluster %s: %s\nhint: ward has to set it itself", cluster->name, *sentence);
}

/* Only a fetch shows whether an ACL allows reading. Returns the topics that answered, interned,
 * each with its problem or NULL. */
static GHashTable *try_reading(const Doctor *doctor, const ClusterConfig *cluster, GError **error)
{
    g_autoptr(Source) source = transport_of(cluster)->open_log(
        &(Reach){.config = doctor->config, .cluster = cluster, .cancellable = doctor->cancellable},
        error);
    g_autofree char *withheld = NULL;
    g_autoptr(GArray) lanes = source ? source->ops->measure(source, &withheld, error) : NULL;
    if (!lanes)
        return NULL;
    guint asked = 0;
    for (guint i = 0; i < lanes->len; i++) {
        const LaneExtent *lane = &g_array_index(lanes, LaneExtent, i);
        if (lane->name.lane == 0 && lane->first != NONE) {
            source->ops->seek(source, lane->name, lane->first);
            asked++;
        }
    }
    GHashTable *answers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const gint64 deadline = g_get_monotonic_time() + PATIENCE;
    while (g_hash_table_size(answers) < asked && g_get_monotonic_time() < deadline &&
           !g_cancellable_is_cancelled(doctor->cancellable)) {
        g_auto(SourceEvent) event = source->ops->next(source, POLL_TIME);
        if (event.kind == SOURCE_IDLE)
            continue;
        source->ops->seek(source, event.lane, NONE);
        g_hash_table_insert(answers, (gpointer)event.lane.name,
                            event.kind == SOURCE_PROBLEM ? g_strdup(event.problem) : NULL);
    }
    return answers;
}

/* `answers` is NULL for a queue, which cannot be read without harm. */
static void check_source(Doctor *doctor, const Transport *transport, const char *check,
                         const Surveyed *source, GHashTable *answers)
{
    gpointer refusal = NULL;
    const bool answered = !answers || g_hash_table_lookup_extended(
                                          answers, g_intern_string(source->name), NULL, &refusal);
    g_autofree char *size = survey_size(source);
    if (source->warning)
        doctor_find(doctor, VERDICT_WARN, check, "%s: %s", source->name, source->warning);
    if (source->left_out || (source->like_work && !source->problem))
        return;
    if (source->problem)
        doctor_find(doctor, VERDICT_FAIL, check,
                    "%s: %s\nhint: check its name, its brokers, and the %s that "
                    "docs/transports/%s.md lists",
                    source->name, source->problem, answers ? "ACLs" : "permissions",
                    transport->name);
    else if (refusal)
        doctor_find(doctor, VERDICT_FAIL, check, "%s", (const char *)refusal);
    else if (!answered)
        doctor_find(doctor, VERDICT_FAIL, check,
                    "%s: its leader does not answer a fetch\nhint: check that broker's log",
                    source->name);
    else
        doctor_find(doctor, VERDICT_OK, check, "%s: %s", source->name, size);
}

void doctor_check_cluster(Doctor *doctor, const ClusterConfig *cluster, Hospital *hospital)
{
    const Transport *transport = transport_of(cluster);
    const Reach reach = {doctor->config, cluster, hospital, doctor->cancellable, NULL};
    check_properties(doctor, cluster);
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) sources = transport->survey(&reach, false, &error);
    g_autoptr(GHashTable) answers =
        sources && transport->open_log ? try_reading(doctor, cluster, &error) : NULL;
    if (!sources || error) {
        doctor_find(doctor, VERDICT_FAIL, "brokers", "%s", error->message);
        return;
    }
    doctor_find(doctor, VERDICT_OK, "brokers", "cluster %s answers at %s", cluster->name,
                cluster->brokers);
    if (hospital && SET_HAS(hospital_roles(hospital), ROLE_VIEWER))
        doctor_check_identity(doctor, hospital, cluster);
    g_autofree char *check = g_strconcat(transport->noun, "s", NULL);
    if (sources->len == 0)
        doctor_find(doctor, VERDICT_WARN, check,
                    "cluster %s shows no dead-letter %s\n"
                    "hint: name them with --%s; a %s that an ACL hides is not listed",
                    cluster->name, transport->noun, check, transport->noun);
    for (guint i = 0; i < sources->len; i++)
        check_source(doctor, transport, check, surveyed_at(sources, i), answers);
    if (transport->examine)
        transport->examine(&reach, sources, &doctor->examiner);
}
