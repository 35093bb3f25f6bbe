#include "ward/worker/worker.h"

#include "job_control.h"
#include "metrics.h"
#include "ward/io/log.h"
#include "ward/store/hospital/workers.h"
#include "ward/transport/transport.h"
#include "ward/worker/jobs.h"

static const Duration BEAT = G_TIME_SPAN_SECOND;

typedef struct {
    const char *name;
    JobRun run;
    JobKind kind;
} JobSpec;

#define JOB_SPEC(name, kind) {#name, name##_job, kind},
static const JobSpec job_specs[] = {JOBS(JOB_SPEC)};

typedef struct {
    const WorkerOptions *options;
    const Ending *ending;
    Hospital *hospital; /* the heartbeat's */
    Id id;
    GStrv clusters;
    GPtrArray *jobs;
    GCancellable *finished; /* ends the heartbeat, which outlasts the jobs */
} Worker;

/* A label stands alone for the default transport, and follows the name of any other. */
static GStrv cluster_names(const Config *config)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < config->clusters->len; i++) {
        const ClusterConfig *cluster = &g_array_index(config->clusters, ClusterConfig, i);
        const Transport *transport = transport_of(cluster);
        g_autofree char *whole = g_strjoin(" ", transport->name, cluster->name, NULL);
        g_strv_builder_add(names,
                           SET_HAS(transport->traits, TRAIT_DEFAULT) ? cluster->name : whole);
    }
    return g_strv_builder_end(names);
}

static void add_job(Worker *worker, const JobSpec *spec, const Transport *transport,
                    const ClusterConfig *cluster)
{
    g_ptr_array_add(worker->jobs, job_new(spec->name, spec->run, worker->options, worker->ending,
                                          transport, cluster, worker->id));
}

static void add_jobs(Worker *worker, const JobSpec *spec)
{
    if (spec->kind == JOB_SINGLE || spec->kind == JOB_SERVICE_ONLY) {
        if (spec->kind == JOB_SINGLE || !worker->options->once)
            add_job(worker, spec, NULL, NULL);
        return;
    }
    const GArray *clusters = worker->options->config->clusters;
    for (guint i = 0; i < clusters->len; i++) {
        const ClusterConfig *cluster = &g_array_index(clusters, ClusterConfig, i);
        add_job(worker, spec, transport_of(cluster), cluster);
    }
    for (const Transport *const *each = transports; *each && spec->kind == JOB_PER_HOME; each++) {
        if ((*each)->open_queue && !SET_HAS((*each)->traits, TRAIT_CLUSTERS))
            add_job(worker, spec, *each, NULL);
    }
}

/* The first job's, since a lost database troubles them all alike. Owned by the caller. */
static char *first_problem(const Worker *worker)
{
    char *problem = NULL;
    for (guint i = 0; !problem && i < worker->jobs->len; i++)
        problem = job_problem(g_ptr_array_index(worker->jobs, i));
    return problem;
}

static bool beat(Worker *worker, GError **error)
{
    g_autofree char *problem = first_problem(worker);
    return workers_beat(worker->hospital, &worker->id, (const char *const *)worker->clusters,
                        problem, error);
}

/* A missed beat needs no report of its own: the jobs have lost the database too. */
static gpointer keep_beating(gpointer data)
{
    Worker *worker = data;
    while (job_wait(worker->finished, BEAT))
        beat(worker, NULL);
    return NULL;
}

static bool run_in_turn(const Worker *worker, GError **error)
{
    for (guint i = 0; i < worker->jobs->len && job_wait(worker->options->stopping, 0); i++)
        job_run(g_ptr_array_index(worker->jobs, i));
    g_autofree char *problem = first_problem(worker);
    return !problem || error_set(error, ERROR_FAILED, "%s", problem);
}

static void run_together(const Worker *worker)
{
    log_info("worker started", LOG_INT("worker", worker->id),
             LOG_TEXT("hospital", hospital_info(worker->hospital)->id),
             LOG_TEXT("version", WARD_VERSION));
    for (guint i = 0; i < worker->jobs->len; i++)
        job_start(g_ptr_array_index(worker->jobs, i));
    while (job_wait(worker->options->stopping, G_TIME_SPAN_HOUR))
        continue;
    log_info("worker stopping", LOG_INT("worker", worker->id));
    for (guint i = 0; i < worker->jobs->len; i++)
        job_join(g_ptr_array_index(worker->jobs, i));
}

static bool sign_on(Worker *worker, GError **error)
{
    Hospital *hospital = worker->hospital;
    hospital_set_cancellable(hospital, worker->options->stopping);
    const bool done = hospital_refresh(hospital, error) &&
                      hospital_check_transactions(hospital, error) &&
                      transport_register_all(hospital, error) && beat(worker, error);
    hospital_set_cancellable(hospital, ending_statements(worker->ending));
    return done;
}

bool worker_run(const WorkerOptions *options, GError **error)
{
    g_autoptr(Ending) ending = ending_new(options);
    g_autoptr(Hospital) hospital = hospital_new(options->conninfo);
    g_auto(GStrv) clusters = cluster_names(options->config);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    g_autoptr(GCancellable) finished = g_cancellable_new();
    Worker worker = {options, ending, hospital, NONE, clusters, jobs, finished};
    if (!options->once && !metrics_check_address(options->config->listen, error))
        return false;
    if (!sign_on(&worker, error)) {
        /* Being told to stop is no failure, even before the database has answered. */
        const bool stopped = g_cancellable_is_cancelled(options->stopping);
        if (stopped)
            g_clear_error(error);
        return stopped;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(job_specs); i++)
        add_jobs(&worker, &job_specs[i]);

    GThread *heartbeat = g_thread_new("heartbeat", keep_beating, &worker);
    bool done = true;
    if (options->once)
        done = run_in_turn(&worker, error);
    else
        run_together(&worker);
    g_cancellable_cancel(finished);
    g_thread_join(heartbeat);
    hospital_set_cancellable(hospital, NULL);
    hospital_set_timeout(hospital, BEAT);
    workers_sign_off(hospital, worker.id, NULL);
    return done;
}
