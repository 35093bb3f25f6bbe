/* How the worker starts and watches its jobs. */
#pragma once

#include "ending.h"
#include "ward/worker/job.h"
#include "ward/worker/worker.h"

/* Borrows options, ending, transport and cluster. The last two may be NULL. */
Job *job_new(const char *name, JobRun run, const WorkerOptions *options, const Ending *ending,
             const Transport *transport, const ClusterConfig *cluster, Id worker);

void job_free(Job *job);

/* Runs it once, on this thread. A failure becomes its problem. */
void job_run(Job *job);

/* Runs it on a thread of its own, and again after each failure, until the worker stops. */
void job_start(Job *job);
void job_join(Job *job);

/* "intake: ...", or NULL. Safe on any thread; owned by the caller. */
char *job_problem(Job *job);
