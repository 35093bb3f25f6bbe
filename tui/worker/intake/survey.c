/* The job that tells the hospital which sources are set up to lose letters, and which topics intake
 * leaves out. It is apart from intake because a broker may be slow to describe its settings. */
#include "ward/store/intake/clusters.h"
#include "ward/transport/cluster.h"
#include "ward/transport/transport.h"
#include "ward/worker/jobs.h"

static const Duration EVERY = 30 * G_TIME_SPAN_SECOND;
static const Duration UNTIL_MET = G_TIME_SPAN_SECOND;

/* NULL until intake has met these brokers, and when it has refused them. */
static const ClusterRow *met_as(const Rows *clusters, const ClusterConfig *section)
{
    const ClusterRow *called =
        clusters_called(clusters, transport_of(section)->name, section->name);
    const ClusterRow *met = NULL;
    for (guint i = 0; section->identity && i < clusters->len; i++) {
        const ClusterRow *cluster = cluster_row_at(clusters, i);
        if (cluster_is(cluster, section, section->identity) && (!met || cluster == called))
            met = cluster;
    }
    return met;
}

/* Brokers that do not answer are intake's to report. */
static bool review(Job *job, const ClusterRow *cluster, const ClusterConfig *section,
                   GError **error)
{
    const Reach reach = {job_config(job), section, job_hospital(job), job_stopping(job), NULL};
    g_autoptr(Rows) topics = job_transport(job)->survey(&reach, true, NULL);
    const SourceHome home = {cluster->transport, cluster->name};
    for (guint i = 0; topics && i < topics->len; i++) {
        const Surveyed *topic = surveyed_at(topics, i);
        if (!clusters_review_source(job_hospital(job), home, topic->name, topic->warning,
                                    topic->left_out, error))
            return false;
    }
    return true;
}

bool survey_job(Job *job, GError **error)
{
    ClusterConfig section = *job_cluster(job);
    for (Duration wait = 0; job_next(job, wait);) {
        section.identity = cluster_last_identity(&section);
        g_autoptr(Rows) clusters = clusters_list(job_hospital(job), error);
        const ClusterRow *cluster = clusters ? met_as(clusters, &section) : NULL;
        if (!clusters || (cluster && !review(job, cluster, &section, error)))
            return false;
        wait = cluster ? MAX(EVERY, job_transport(job)->survey_every) : UNTIL_MET;
    }
    return true;
}
