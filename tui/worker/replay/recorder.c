#include "recorder.h"

#include "ward/worker/fault.h"

struct Recorder {
    Job *job;
    GThread *thread;

    /* The thread's, while there is one. */
    Hospital *hospital;
    Id chunk;
    Results *results; /* NULL once they are recorded */
};

Recorder *recorder_new(Job *job)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){.job = job, .hospital = job_connect(job)};
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    recorder_finish(recorder, NULL);
    g_clear_pointer(&recorder->results, results_free);
    hospital_free(recorder->hospital);
    g_free(recorder);
}

void recorder_keep(Recorder *recorder, Id chunk, Results *results)
{
    g_assert(!recorder->thread && !recorder->results);
    recorder->chunk = chunk;
    recorder->results = results;
}

static bool record(Recorder *recorder, Hospital *hospital, GError **error)
{
    if (!batch_sends_record(hospital, recorder->chunk, false, recorder->results, error))
        return false;
    g_clear_pointer(&recorder->results, results_free);
    fault_point("replay-recorded");
    return true;
}

/* A failure needs no report: recorder_finish() tries again on the job's connection. */
static gpointer record_aside(gpointer data)
{
    Recorder *recorder = data;
    fault_point("replay-recording");
    record(recorder, recorder->hospital, NULL);
    return NULL;
}

void recorder_start(Recorder *recorder)
{
    if (!recorder->thread && recorder->results)
        recorder->thread = g_thread_new("record", record_aside, recorder);
}

bool recorder_finish(Recorder *recorder, GError **error)
{
    if (recorder->thread)
        g_thread_join(g_steal_pointer(&recorder->thread));
    return !recorder->results || record(recorder, job_hospital(recorder->job), error);
}
