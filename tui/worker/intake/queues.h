/* Intake from a transport whose dead letters are taken and acknowledged. */
#pragma once

#include "ward/worker/job.h"

/* Reads the job's queues, under the hospital's `name` for their cluster; NULL and "" without one.
 * Also ends when nothing can be read, so that the caller asks who the cluster is again. */
bool queues_read(Job *job, const ClusterConfig *cluster, const char *name, GError **error);
