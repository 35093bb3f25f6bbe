/* Which cluster is behind a section of the config. The section's label is one person's word for it;
 * the hospital goes by the id that its brokers give. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/store/intake/clusters.h"

#include <gio/gio.h>

/* Asks the brokers. Interned. Where they have no id, the section's label stands in for one. */
const char *cluster_identify(const ClusterConfig *section, GCancellable *cancellable,
                             GError **error);

/* What they last answered in this process, or NULL. */
const char *cluster_last_identity(const ClusterConfig *section);

/* Whether the hospital's cluster has this id, and is of the section's transport. */
bool cluster_is(const ClusterRow *cluster, const ClusterConfig *section, const char *identity);

/* The section that reaches the hospital's cluster, as a copy that borrows from the config
 * and whose clients refuse any other cluster. False when there is none. */
bool cluster_find(const Config *config, const Rows *clusters, SourceHome home,
                  ClusterConfig *found);

typedef enum { LIKENESS_UNKNOWN, LIKENESS_OTHER, LIKENESS_SAME } Likeness;

/* For a cluster that was stored without an id: whether the section's brokers hold the records that
 * were last read from it. */
bool cluster_compare(Hospital *hospital, const ClusterRow *cluster, const ClusterConfig *section,
                     Likeness *likeness, GError **error);
