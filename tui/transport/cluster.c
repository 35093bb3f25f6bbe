#include "ward/transport/cluster.h"

#include "ward/core/letter/packing.h"
#include "ward/transport/transport.h"

enum { MOST_WITNESSES = 64 };

/* From a section's label and brokers to its id, or to NULL when it did not answer. Intake keeps it
 * current, so that no other job waits for a cluster that it does not need. */
static GHashTable *answers;
G_LOCK_DEFINE_STATIC(answers);

static char *key_of(const ClusterConfig *section)
{
    return g_strjoin("\n", section->kind, section->name, section->brokers, NULL);
}

static void remember(const ClusterConfig *section, const char *identity)
{
    G_LOCK(answers);
    if (!answers)
        answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(answers, key_of(section), (gpointer)identity);
    G_UNLOCK(answers);
}

/* False when it was never asked. */
static bool recall(const ClusterConfig *section, const char **identity)
{
    g_autofree char *key = key_of(section);
    gpointer answer = NULL;
    G_LOCK(answers);
    const bool asked = answers && g_hash_table_lookup_extended(answers, key, NULL, &answer);
    G_UNLOCK(answers);
    *identity = answer;
    return asked;
}

const char *cluster_identify(const ClusterConfig *section, GCancellable *cancellable,
                             GError **error)
{
    g_autofree char *given = transport_of(section)->identify(
        &(Reach){.cluster = section, .cancellable = cancellable}, error);
    if (given && !*given) {
        g_free(given);
        given = g_strconcat(CLUSTER_NO_IDENTITY, section->name, NULL);
    }
    const char *identity = g_intern_string(given);
    remember(section, identity);
    return identity;
}

const char *cluster_last_identity(const ClusterConfig *section)
{
    const char *identity = NULL;
    recall(section, &identity);
    return identity;
}

bool cluster_is(const ClusterRow *cluster, const ClusterConfig *section, const char *identity)
{
    return transport_named(cluster->transport) == transport_of(section) &&
           g_strcmp0(cluster->identity, identity) == 0;
}

/* From the worst reason to take a section for a cluster to the best. */
typedef enum { FIT_NONE, FIT_UNASKED, FIT_LABEL, FIT_IDENTITY, FIT_BOTH } Fit;

static Fit fit_of(const ClusterConfig *section, const Rows *clusters, const ClusterRow *cluster)
{
    if (transport_of(section) != transport_named(cluster->transport))
        return FIT_NONE;
    const bool labelled = clusters_called(clusters, cluster->transport, section->name) == cluster;
    const char *identity = NULL;
    const bool asked = recall(section, &identity);
    if (identity && !g_str_equal(identity, cluster->identity))
        return FIT_NONE;
    if (identity)
        return labelled ? FIT_BOTH : FIT_IDENTITY;
    if (labelled)
        return FIT_LABEL;
    return asked ? FIT_NONE : FIT_UNASKED;
}

static const ClusterConfig *best_section(const Config *config, const Rows *clusters,
                                         const ClusterRow *cluster, Fit *fit)
{
    const ClusterConfig *best = NULL;
    *fit = FIT_NONE;
    for (guint i = 0; i < config->clusters->len; i++) {
        const ClusterConfig *section = &g_array_index(config->clusters, ClusterConfig, i);
        const Fit own = fit_of(section, clusters, cluster);
        best = own > *fit ? section : best;
        *fit = MAX(*fit, own);
    }
    return best;
}

bool cluster_find(const Config *config, const Rows *clusters, SourceHome home, ClusterConfig *found)
{
    const ClusterRow *cluster = clusters_called(clusters, home.transport, home.cluster);
    if (!cluster || !cluster->identity)
        return false;
    Fit fit = FIT_NONE;
    const ClusterConfig *section = best_section(config, clusters, cluster, &fit);
    while (fit == FIT_UNASKED) {
        cluster_identify(section, NULL, NULL);
        section = best_section(config, clusters, cluster, &fit);
    }
    if (!section)
        return false;
    *found = *section;
    found->identity = g_intern_string(cluster->identity);
    return true;
}

typedef struct {
    ScanVisitor visitor;
    const CursorRow *cursor;
    Likeness likeness;
} Witness;

static void visit_witness(ScanVisitor *visitor, int64_t lane G_GNUC_UNUSED,
                          int64_t position G_GNUC_UNUSED, const Record *record)
{
    Witness *witness = (Witness *)visitor;
    g_autoptr(GBytes) hash = packing_hash(record);
    witness->likeness =
        g_bytes_equal(hash, witness->cursor->last_hash) ? LIKENESS_SAME : LIKENESS_OTHER;
}

/* A record that has expired, like a topic that is gone, says nothing. */
static Likeness hear_witness(Target *topic, const CursorRow *cursor, GError **error)
{
    g_autoptr(GArray) to = topic->ops->lanes->ends(topic, error);
    if (!to)
        return LIKENESS_UNKNOWN;
    if (positions_at(to, cursor->lane) <= cursor->last_position)
        return LIKENESS_OTHER;
    g_autoptr(GArray) from = positions_new(to->len, NONE);
    g_array_index(from, int64_t, cursor->lane) = cursor->last_position;
    g_array_index(to, int64_t, cursor->lane) = cursor->last_position + 1;
    Witness witness = {{.visit = visit_witness, .deadline = NONE}, cursor, LIKENESS_UNKNOWN};
    topic->ops->lanes->scan(topic, from, to, &witness.visitor, error);
    return witness.likeness;
}

/* One equal record is proof, since any other topic may have been recreated. */
bool cluster_compare(Hospital *hospital, const ClusterRow *cluster, const ClusterConfig *section,
                     Likeness *likeness, GError **error)
{
    g_autoptr(Rows) cursors = clusters_witnesses(hospital, cluster, error);
    if (!cursors)
        return false;
    Link *link = transport_of(section)->open_link(&(Reach){.cluster = section});
    g_autoptr(GError) silence = NULL;
    *likeness = LIKENESS_UNKNOWN;
    const guint count = MIN(cursors->len, MOST_WITNESSES);
    for (guint i = 0; i < count && *likeness != LIKENESS_SAME && !silence; i++) {
        const CursorRow *cursor = cursor_row_at(cursors, i);
        Target *topic = link->open_target(link, cursor->name);
        const Likeness heard = hear_witness(topic, cursor, &silence);
        *likeness = MAX(*likeness, heard);
        target_free(topic);
        if (!error_is(silence, ERROR_UNAVAILABLE))
            g_clear_error(&silence);
    }
    link->free(link);
    if (!silence)
        return true;
    g_propagate_error(error, g_steal_pointer(&silence));
    return false;
}
