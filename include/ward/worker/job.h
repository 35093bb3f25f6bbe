/* One of the worker's duties. In a service each runs on its own thread, with its own connection,
 * and is started again after it fails. Under --once they run in turn.
 *
 *     Duration wait = 0;
 *     while (job_next(job, wait)) { ...; wait = more_to_do ? 0 : G_TIME_SPAN_SECOND; }
 */
#pragma once

#include "ward/io/config/config.h"
#include "ward/store/hospital/hospital.h"

typedef struct Job Job;
typedef struct Transport Transport;

/* Returns true when job_next() says to stop, or at once if the config gives it nothing to do. */
typedef bool (*JobRun)(Job *job, GError **error);

/* All borrowed, for the job's thread. The hospital has been refreshed. */
Hospital *job_hospital(const Job *job);
const Config *job_config(const Job *job);
const ClusterConfig *job_cluster(const Job *job); /* for a job that runs once per cluster */
const Transport *job_transport(const Job *job);   /* or per transport */
Id job_worker(const Job *job);
bool job_once(const Job *job);

/* A further connection like the job's own, not yet refreshed. Owned by the caller. */
Hospital *job_connect(const Job *job);

/* Cancelled when the worker is to stop. Finish the chunk in hand, and start no other. */
GCancellable *job_stopping(const Job *job);

/* Cancelled some seconds later: for a call that is better finished, but must not hold up the stop.
 */
GCancellable *job_overdue(const Job *job);

/* Waits, refreshes the hospital (and so the rules), and says whether to go on. Under --once, any
 * wait above 0 means that the work is done. It also says no when the hospital cannot be reached;
 * the worker then reports that and starts the job again. */
bool job_next(Job *job, Duration wait);

/* Waits, under --once too. False when the worker is to stop. */
bool job_sleep(Job *job, Duration wait);

/* For any thread. False if it was cancelled before or while it waited. */
bool job_wait(GCancellable *stopping, Duration wait);

/* A trouble that the job carries on through; NULL clears it. It is logged when it changes, shows
 * beside the worker in the console, and makes --once exit with 1. */
void job_report(Job *job, const char *problem);
