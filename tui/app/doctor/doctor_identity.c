/* Whether a section's brokers are the cluster that the hospital means by its label. */
#include "doctor_findings.h"
#include "ward/transport/cluster.h"

static const ClusterRow *with_identity(const Rows *clusters, const ClusterConfig *section,
                                       const char *identity)
{
    for (guint i = 0; i < clusters->len; i++) {
        if (cluster_is(cluster_row_at(clusters, i), section, identity))
            return cluster_row_at(clusters, i);
    }
    return NULL;
}

static bool judge(Doctor *doctor, Hospital *hospital, const ClusterConfig *section,
                  const char *identity, GError **error)
{
    g_autoptr(Rows) clusters = clusters_list(hospital, error);
    if (!clusters)
        return false;
    const ClusterRow *called =
        clusters_called(clusters, transport_of(section)->name, section->name);
    const ClusterRow *known = called && g_strcmp0(called->identity, identity) == 0
                                  ? called
                                  : with_identity(clusters, section, identity);
    Likeness likeness = LIKENESS_OTHER;
    if (!known && called && !called->identity &&
        !cluster_compare(hospital, called, section, &likeness, error))
        return false;

    if (known) {
        doctor_find(doctor, called && called != known ? VERDICT_WARN : VERDICT_OK, "cluster",
                    "%s is the hospital's cluster %s, id %s", section->name, known->name, identity);
    } else if (!called) {
        doctor_find(doctor, VERDICT_OK, "cluster", "%s has the id %s, which no worker has met yet",
                    section->name, identity);
    } else if (likeness == LIKENESS_SAME) {
        doctor_find(doctor, VERDICT_OK, "cluster", "%s, id %s, holds the records that were read",
                    section->name, identity);
    } else if (likeness == LIKENESS_UNKNOWN) {
        doctor_find(doctor, VERDICT_WARN, "cluster",
                    "it is unknown whether %s, id %s, is the cluster that was read\n"
                    "hint: check its address before a worker stores that id",
                    section->name, identity);
    } else {
        g_autofree char *words = clusters_stranger_words(hospital, called, identity, error);
        if (!words)
            return false;
        doctor_find(doctor, VERDICT_FAIL, "cluster", "%s", words);
    }
    return true;
}

void doctor_check_identity(Doctor *doctor, Hospital *hospital, const ClusterConfig *section)
{
    g_autoptr(GError) error = NULL;
    const char *identity = cluster_identify(section, doctor->cancellable, &error);
    if (!identity || !judge(doctor, hospital, section, identity, &error))
        doctor_find(doctor, VERDICT_FAIL, "cluster", "%s", error->message);
    else if (g_str_has_prefix(identity, CLUSTER_NO_IDENTITY))
        doctor_find(doctor, VERDICT_WARN, "cluster",
                    "the brokers of %s give no id, so only its label tells it from another\n"
                    "hint: never rename its section, or point it at other brokers",
                    section->name);
}
