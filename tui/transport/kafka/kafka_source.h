/* A cluster's dead-letter topics as a Source: a lane is a partition, and a position an offset. */
#pragma once

#include "ward/transport/source.h"

#include <gio/gio.h>

/* Borrows its arguments. Acknowledgements are committed to `group`, which is never joined. */
Source *kafka_source_new(const ClusterConfig *cluster, const char *group, GCancellable *cancellable,
                         GError **error);
