/* A failed job as a dead letter, in the dialect "bullmq". */
#pragma once

#include "redis.h"
#include "ward/transport/queue.h"

/* One failure of one job. */
typedef struct {
    GBytes *id;       /* owned */
    int64_t finished; /* its score among the failed jobs: milliseconds, by its worker's clock */
} FailedJob;

void failed_job_clear(FailedJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FailedJob, failed_job_clear)

/* "ID@FINISHED". Owned by the caller, as are the next two. */
char *failed_job_reference(const FailedJob *job);

/* The same, unless the id is too long for a receipt. */
char *failed_job_receipt(const FailedJob *job);

/* How the receipts of all failures with this id start. */
char *failed_job_receipt_start(GBytes *id);

/* The inverse of failed_job_reference(). */
bool failed_job_parse(const char *reference, FailedJob *job);

/* Adds the command whose reply failed_job_read() takes. */
void failed_job_ask(Pipeline *pipeline, const char *base, const FailedJob *job);

/* False if the job is gone. */
bool failed_job_read(const FailedJob *job, const char *queue, const redisReply *fields,
                     Taken *taken);
