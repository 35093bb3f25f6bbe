/* The doctor's checks of one cluster. They read, and change nothing. */
#include "doctor_findings.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/transport/kafka/kafka_source.h"
#include "ward/transport/kafka/kafka_survey.h"

#define POLL_TIME (100 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE (10 * G_TIME_SPAN_SECOND)

/* To assign partitions a consumer needs a group, though it neither joins nor commits. */
#define SOME_GROUP "ward-doctor"

static void check_properties(Doctor *doctor, const ClusterConfig *cluster)
{
    g_auto(GStrv) overrides = kafka_survey_overrides(cluster);
    for (GStrv sentence = overrides; *sentence; sentence++)
        doctor_find(doctor, VERDICT_WARN, "config",
                    "cluster %s: %s\nhint: ward has to set it itself", cluster->name, *sentence);
}

static void check_producer(Doctor *doctor, const ClusterConfig *cluster)
{
    g_autoptr(GError) error = NULL;
    if (!kafka_survey_producer(cluster, &error))
        doctor_find(doctor, VERDICT_FAIL, "config", "no replay can be sent: %s", error->message);
}

/* Only a fetch shows whether an ACL allows reading. Returns the topics that answered, interned,
 * each with its problem or NULL. */
static GHashTable *try_reading(const Doctor *doctor, const ClusterConfig *cluster, GError **error)
{
    g_autoptr(Source) source = kafka_source_new(cluster, SOME_GROUP, doctor->cancellable, error);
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

static void check_topic(Doctor *doctor, const SurveyTopic *topic, GHashTable *answers)
{
    gpointer refusal = NULL;
    const bool answered =
        g_hash_table_lookup_extended(answers, g_intern_string(topic->name), NULL, &refusal);
    g_autofree char *records = text_plural(topic->records, "record", "records");
    g_autofree char *partitions = text_plural(topic->partitions, "partition", "partitions");
    if (topic->warning)
        doctor_find(doctor, VERDICT_WARN, "topics", "%s: %s", topic->name, topic->warning);
    if (topic->left_out)
        return;
    if (topic->problem)
        doctor_find(
            doctor, VERDICT_FAIL, "topics",
            "%s: %s\nhint: check its name, its brokers, and the ACLs that docs/transports/kafka.md lists",
            topic->name, topic->problem);
    else if (refusal)
        doctor_find(doctor, VERDICT_FAIL, "topics", "%s", (const char *)refusal);
    else if (!answered)
        doctor_find(doctor, VERDICT_FAIL, "topics",
                    "%s: its leader does not answer a fetch\nhint: check that broker's log",
                    topic->name);
    else
        doctor_find(doctor, VERDICT_OK, "topics", "%s: %s in %s", topic->name, records, partitions);

    if (!topic->problem && !topic->described)
        doctor_find(doctor, VERDICT_WARN, "topics",
                    "%s: its retention and compaction are unknown\n"
                    "hint: let this Kafka user DescribeConfigs on it",
                    topic->name);
    g_autofree char *retention = times_format_duration(topic->retention);
    if (topic->retention != NONE && topic->retention < G_TIME_SPAN_DAY)
        doctor_find(doctor, VERDICT_WARN, "topics",
                    "%s keeps records for only %s, so a longer stop of the workers loses some\n"
                    "hint: raise its retention.ms to a day or more",
                    topic->name, retention);
    for (GStrv other = topic->hospitals; *other; other++)
        doctor_find(doctor, VERDICT_WARN, "topics",
                    "%s has also been read by another hospital, as group %s\n"
                    "hint: if both replay a record, it is delivered twice",
                    topic->name, *other);
}

static void check_group(Doctor *doctor, const ClusterConfig *cluster, const char *group,
                        const SurveyTopic *topic)
{
    g_autoptr(GError) error = NULL;
    if (!group || topic->problem ||
        kafka_survey_group(cluster, group, topic->name, doctor->cancellable, &error))
        return;
    doctor_find(doctor, VERDICT_WARN, "brokers", "lag monitors cannot follow group %s: %s", group,
                error->message);
}

void doctor_check_cluster(Doctor *doctor, const ClusterConfig *cluster, Hospital *hospital)
{
    const char *group = hospital ? hospital_group(hospital) : NULL;
    check_properties(doctor, cluster);
    g_autoptr(GError) error = NULL;
    g_autoptr(Rows) topics = kafka_survey(cluster, group, doctor->cancellable, &error);
    g_autoptr(GHashTable) answers = topics ? try_reading(doctor, cluster, &error) : NULL;
    if (!answers) {
        doctor_find(doctor, VERDICT_FAIL, "brokers", "%s", error->message);
        return;
    }
    check_producer(doctor, cluster);
    doctor_find(doctor, VERDICT_OK, "brokers", "cluster %s answers at %s", cluster->name,
                cluster->brokers);
    if (hospital && SET_HAS(hospital_roles(hospital), ROLE_VIEWER))
        doctor_check_identity(doctor, hospital, cluster);
    if (topics->len == 0)
        doctor_find(doctor, VERDICT_WARN, "topics",
                    "cluster %s shows no dead-letter topic\n"
                    "hint: name them with --topics; a topic that an ACL hides is not listed",
                    cluster->name);
    else
        check_group(doctor, cluster, group, survey_topic_at(topics, 0));
    for (guint i = 0; i < topics->len; i++)
        check_topic(doctor, survey_topic_at(topics, i), answers);
}
