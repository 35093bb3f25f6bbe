/* A look at a cluster's dead-letter topics, which changes nothing there. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/transport/survey.h"

#include <gio/gio.h>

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
