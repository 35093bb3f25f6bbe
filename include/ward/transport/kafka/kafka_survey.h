/* A look at a cluster's dead-letter topics, which changes nothing there. */
#pragma once

#include "ward/core/row.h"
#include "ward/io/config/config.h"

#include <gio/gio.h>

typedef struct {
    Row row;
    char *name;
    int64_t partitions;
    int64_t records;    /* offsets held: transactions and compaction make the true count lower */
    Duration retention; /* NONE for ever, or when the broker does not say */
    GStrv hospitals;    /* the groups of other hospitals that have read it; never NULL */
    char *problem;      /* why a topic that the config names cannot be used, or NULL */
    char *warning;      /* how its settings can lose letters, or why it is left out; or NULL */
    bool described;     /* the broker told its settings */
    bool left_out;
} SurveyTopic;
ROW_DECLARE(SurveyTopic, survey_topic)

/* The topics that the config matches, by name. own_group is left out of `hospitals`, and may be
 * NULL. Fails when the cluster cannot be reached. */
Rows *kafka_survey(const ClusterConfig *cluster, const char *own_group, GCancellable *cancellable,
                   GError **error);

/* The same, but quicker: only `name` and what comes from a topic's settings can be used. */
Rows *kafka_survey_settings(const ClusterConfig *cluster, GCancellable *cancellable,
                            GError **error);

/* Whether the cluster lets this user see the group's offsets in that topic. */
bool kafka_survey_group(const ClusterConfig *cluster, const char *group, const char *topic,
                        GCancellable *cancellable, GError **error);

/* Whether the config's properties make a producer. */
bool kafka_survey_producer(const ClusterConfig *cluster, GError **error);

/* A sentence for each property of the config that ward passes over, because a promise rests on it.
 */
GStrv kafka_survey_overrides(const ClusterConfig *cluster);
