#include "job_control.h"

#include "ward/io/log.h"
#include "ward/store/hospital/surroundings.h"
#include "ward/transport/transport.h"

static const Duration FIRST_RETRY = 250 * G_TIME_SPAN_MILLISECOND;
static const Duration LAST_RETRY = 5 * G_TIME_SPAN_SECOND;

/* So that a forgotten lock or a stalled pool shows as trouble, and not as a quiet job. */
static const Duration STATEMENT_PATIENCE = 5 * G_TIME_SPAN_MINUTE;

/* After a restart, a job is well again once it has gone round its loop this many times. */
enum { HEALTHY_ROUNDS = 2 };

/* A full disk fails only the rounds that need new room, and a batch's next waits for its lease. */
static const Duration SHORTAGE_LASTS = 15 * G_TIME_SPAN_SECOND;

struct Job {
    char *name;
    JobRun run;
    const WorkerOptions *options;
    const Ending *ending;
    const Transport *transport;
    const ClusterConfig *cluster;
    Hospital *hospital;
    GThread *thread;
    int64_t rounds;
    gint64 ill_until; /* monotonic */
    GError *lost;     /* why job_next() could not refresh */

    GMutex lock;    /* guards the next two, which the heartbeat reads */
    char *failure;  /* what ended the last run */
    char *reported; /* by job_report() */
};

static Hospital *new_hospital(const WorkerOptions *options, const Ending *ending, Id worker)
{
    Hospital *hospital = hospital_new(options->conninfo);
    hospital_surroundings(hospital)->config = options->config;
    hospital_set_worker(hospital, worker);
    hospital_set_timeout(hospital, STATEMENT_PATIENCE);
    hospital_set_cancellable(hospital, ending_statements(ending));
    return hospital;
}

Job *job_new(const char *name, JobRun run, const WorkerOptions *options, const Ending *ending,
             const Transport *transport, const ClusterConfig *cluster, Id worker)
{
    const char *place = transport && !cluster ? transport->name : NULL;
    if (cluster && options->config->clusters->len > 1)
        place = cluster->name;
    Job *job = g_new(Job, 1);
    *job = (Job){
        .name = g_strjoin(" ", name, place, NULL),
        .run = run,
        .options = options,
        .ending = ending,
        .transport = transport,
        .cluster = cluster,
        .hospital = new_hospital(options, ending, worker),
    };
    g_mutex_init(&job->lock);
    return job;
}

void job_free(Job *job)
{
    hospital_free(job->hospital);
    g_mutex_clear(&job->lock);
    g_free(job->failure);
    g_free(job->reported);
    g_free(job->name);
    g_free(job);
}

Hospital *job_hospital(const Job *job)
{
    return job->hospital;
}

Hospital *job_connect(const Job *job)
{
    return new_hospital(job->options, job->ending, job_worker(job));
}

const Config *job_config(const Job *job)
{
    return job->options->config;
}

const ClusterConfig *job_cluster(const Job *job)
{
    return job->cluster;
}

const Transport *job_transport(const Job *job)
{
    return job->transport;
}

Id job_worker(const Job *job)
{
    return hospital_worker(job->hospital);
}

bool job_once(const Job *job)
{
    return job->options->once;
}

GCancellable *job_stopping(const Job *job)
{
    return job->options->stopping;
}

GCancellable *job_overdue(const Job *job)
{
    return ending_calls(job->ending);
}

static void set_trouble(Job *job, char **slot, const char *text)
{
    g_autofree char *safe = text ? log_redact(text) : NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
    if (g_strcmp0(*slot, safe) == 0)
        return;
    /* Under --once it is the command's error instead. */
    if (safe && !job_once(job))
        log_error("job in trouble", LOG_TEXT("job", job->name), LOG_TEXT("problem", safe));
    else if (!job_once(job))
        log_info("job recovered", LOG_TEXT("job", job->name));
    g_free(*slot);
    *slot = g_steal_pointer(&safe);
}

void job_report(Job *job, const char *problem)
{
    set_trouble(job, &job->reported, problem);
}

char *job_problem(Job *job)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->lock);
    const char *problem = job->failure ? job->failure : job->reported;
    return problem ? g_strdup_printf("%s: %s", job->name, problem) : NULL;
}

bool job_wait(GCancellable *stopping, Duration wait)
{
    GPollFD cancelled;
    if (wait > 0 && g_cancellable_make_pollfd(stopping, &cancelled)) {
        const Duration milliseconds =
            (wait + G_TIME_SPAN_MILLISECOND - 1) / G_TIME_SPAN_MILLISECOND;
        g_poll(&cancelled, 1, (gint)MIN(milliseconds, G_MAXINT));
        g_cancellable_release_fd(stopping);
    }
    return !g_cancellable_is_cancelled(stopping);
}

bool job_sleep(Job *job, Duration wait)
{
    return job_wait(job_stopping(job), wait);
}

bool job_next(Job *job, Duration wait)
{
    if (job->lost || (job_once(job) && wait > 0))
        return false;
    if (++job->rounds >= HEALTHY_ROUNDS && g_get_monotonic_time() >= job->ill_until)
        set_trouble(job, &job->failure, NULL);
    return job_sleep(job, wait) && hospital_refresh(job->hospital, &job->lost);
}

static bool run_once(Job *job)
{
    g_autoptr(GError) error = NULL;
    job->rounds = 0;
    if (hospital_refresh(job->hospital, &error))
        job->run(job, &error);
    g_autoptr(GError) lost = g_steal_pointer(&job->lost);
    const GError *failure = error ? error : lost;
    if (!failure || error_is(failure, ERROR_CANCELLED))
        return true;
    if (hospital_lacks_room(job->hospital))
        job->ill_until = g_get_monotonic_time() + SHORTAGE_LASTS;
    set_trouble(job, &job->failure, failure->message);
    return false;
}

void job_run(Job *job)
{
    run_once(job);
}

static gpointer keep_running(gpointer data)
{
    Job *job = data;
    Duration wait = 0;
    while (job_sleep(job, wait) && !run_once(job))
        wait =
            job->rounds > HEALTHY_ROUNDS ? FIRST_RETRY : CLAMP(wait * 2, FIRST_RETRY, LAST_RETRY);
    /* A job with nothing to do should not keep a connection. */
    g_clear_pointer(&job->hospital, hospital_free);
    return NULL;
}

void job_start(Job *job)
{
    job->thread = g_thread_new(job->name, keep_running, job);
}

void job_join(Job *job)
{
    g_thread_join(g_steal_pointer(&job->thread));
}
