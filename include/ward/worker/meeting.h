/* A worker and the hospital agree on which cluster a section of the config reaches. */
#pragma once

#include "ward/store/intake/clusters.h"
#include "ward/worker/job.h"

/* Asks the job's brokers for their id, and sets *cluster to a section that is bound to it. With a
 * `problem`, which has been put on the cluster's sources, nothing may be read. NULL only for the
 * hospital's sake, or when the worker stops. */
Meeting *meeting_open(Job *job, ClusterConfig *cluster, GError **error);

/* Asks the hospital again, and so tells it that the cluster is being read. */
Meeting *meeting_renew(Job *job, const ClusterConfig *cluster, GError **error);
