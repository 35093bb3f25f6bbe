/* Every job, in the order that --once runs them. */
#pragma once

#include "ward/worker/job.h"

/* JOB_PER_HOME: for each cluster, and for each transport that has queues and no clusters. */
typedef enum { JOB_SINGLE, JOB_PER_CLUSTER, JOB_PER_HOME, JOB_SERVICE_ONLY } JobKind;

/* X(name, kind) stands for the JobRun `name_job`. */
/* clang-format off */
#define JOBS(X) \
    X(intake, JOB_PER_HOME) \
    X(survey, JOB_PER_CLUSTER) \
    X(fields, JOB_SINGLE) \
    X(restore, JOB_SINGLE) \
    X(waking, JOB_SINGLE) \
    X(policies, JOB_SINGLE) \
    X(checks, JOB_SINGLE) \
    X(replay, JOB_SINGLE) \
    X(verify, JOB_SINGLE) \
    X(outcomes, JOB_SINGLE) \
    X(removals, JOB_SINGLE) \
    X(alerts, JOB_SINGLE) \
    X(retention, JOB_SINGLE) \
    X(chain, JOB_SINGLE) \
    X(lags, JOB_SERVICE_ONLY) \
    X(metrics, JOB_SERVICE_ONLY)
/* clang-format on */

#define JOB_DECLARE(name, kind) bool name##_job(Job *job, GError **error);
JOBS(JOB_DECLARE)
