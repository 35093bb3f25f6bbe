#include "ward/worker/meeting.h"

#include "ward/transport/cluster.h"
#include "ward/transport/transport.h"

static bool is_known(const Rows *clusters, const ClusterConfig *section)
{
    for (guint i = 0; i < clusters->len; i++) {
        if (cluster_is(cluster_row_at(clusters, i), section, section->identity))
            return true;
    }
    return false;
}

/* Gives the id to each cluster without one that these brokers prove to be, whatever its label; and
 * to the one of their label, unless their records speak against that. */
static bool identify_stored(Hospital *hospital, const Rows *clusters, const ClusterRow *called,
                            const ClusterConfig *section, GError **error)
{
    const bool known = is_known(clusters, section);
    for (guint i = 0; i < clusters->len; i++) {
        const ClusterRow *cluster = cluster_row_at(clusters, i);
        if (!cluster_is(cluster, section, NULL) || (known && cluster != called))
            continue;
        Likeness likeness = LIKENESS_UNKNOWN;
        if (!cluster_compare(hospital, cluster, section, &likeness, error))
            return false;
        const bool proven = likeness == LIKENESS_SAME;
        if ((proven || (likeness == LIKENESS_UNKNOWN && cluster == called)) &&
            !clusters_identify(hospital, cluster, section->identity, proven, error))
            return false;
    }
    return true;
}

Meeting *meeting_renew(Job *job, const ClusterConfig *cluster, GError **error)
{
    return clusters_meet(job_hospital(job), (SourceHome){job_transport(job)->name, cluster->name},
                         cluster->identity, error);
}

Meeting *meeting_open(Job *job, ClusterConfig *cluster, GError **error)
{
    Hospital *hospital = job_hospital(job);
    *cluster = *job_cluster(job);
    g_autoptr(GError) trouble = NULL;
    cluster->identity = cluster_identify(job_cluster(job), job_stopping(job), &trouble);
    if (error_is(trouble, ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return NULL;
    }
    g_autoptr(Rows) clusters = clusters_list(hospital, error);
    if (!clusters)
        return NULL;
    const ClusterRow *called = clusters_called(clusters, job_transport(job)->name, cluster->name);
    g_autoptr(Meeting) meeting = NULL;
    if (cluster->identity && identify_stored(hospital, clusters, called, cluster, &trouble)) {
        meeting = meeting_renew(job, cluster, error);
    } else {
        meeting = meeting_new();
        meeting->name = g_strdup(called ? called->name : cluster->name);
        meeting->problem = g_strdup(trouble->message);
    }
    if (meeting && meeting->problem &&
        !intake_report(hospital, (SourceHome){job_transport(job)->name, meeting->name}, NULL,
                       meeting->problem, error))
        return NULL;
    return g_steal_pointer(&meeting);
}
