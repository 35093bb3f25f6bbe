#include "ward/transport/target.h"

#include "ward/transport/cluster.h"
#include "ward/transport/transport.h"

/* Far less than the time for which a cluster must be unread before its move is accepted. */
static const Duration CLUSTERS_KEPT = G_TIME_SPAN_SECOND;

/* A section of the config that is bound to one id, if the transport has any, and its link. */
typedef struct {
    ClusterConfig cluster;
    Link *link;
    GHashTable *targets; /* from a name to Target */
} Bound;

struct Targets {
    const Config *config;
    Hospital *hospital;
    SendStop stop;
    Rows *clusters;           /* NULL until they have been read */
    Instant clusters_read_at; /* monotonic */
    GHashTable *links;        /* from a transport, a section's label and its id to Bound */
};

int64_t positions_at(const GArray *positions, int64_t lane)
{
    return lane >= 0 && lane < positions->len ? g_array_index(positions, int64_t, lane) : NONE;
}

GArray *positions_new(guint lanes, int64_t position)
{
    GArray *positions = g_array_sized_new(false, false, sizeof(int64_t), lanes);
    for (guint lane = 0; lane < lanes; lane++)
        g_array_append_val(positions, position);
    return positions;
}

void target_extent_clear(TargetExtent *extent)
{
    g_clear_pointer(&extent->starts, g_array_unref);
    g_clear_pointer(&extent->ends, g_array_unref);
}

void target_free(Target *target)
{
    g_free(target->name);
    target->ops->free(target);
}

static void bound_free(Bound *bound)
{
    g_hash_table_unref(bound->targets);
    bound->link->free(bound->link);
    g_free(bound);
}

Targets *targets_new(const Config *config, Hospital *hospital)
{
    Targets *targets = g_new(Targets, 1);
    *targets = (Targets){
        .config = config,
        .hospital = hospital,
        .links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)bound_free),
    };
    return targets;
}

void targets_set_stop(Targets *targets, SendStop stop)
{
    targets->stop = stop;
}

void targets_free(Targets *targets)
{
    g_hash_table_unref(targets->links);
    g_clear_pointer(&targets->clusters, g_ptr_array_unref);
    g_free(targets);
}

/* A hospital that does not answer will fail the caller's next statement too. */
static void renew_clusters(Targets *targets)
{
    const Instant now = g_get_monotonic_time();
    if (targets->clusters && now - targets->clusters_read_at < CLUSTERS_KEPT)
        return;
    Rows *clusters = clusters_list(targets->hospital, NULL);
    if (!clusters)
        return;
    g_clear_pointer(&targets->clusters, g_ptr_array_unref);
    targets->clusters = clusters;
    targets->clusters_read_at = now;
}

static Bound *bind_link(Targets *targets, const Transport *transport, const char *name)
{
    const bool clustered = SET_HAS(transport->traits, TRAIT_CLUSTERS);
    ClusterConfig cluster = {0};
    if (clustered)
        renew_clusters(targets);
    if (clustered &&
        !(targets->clusters && cluster_find(targets->config, targets->clusters,
                                            (SourceHome){transport->name, name}, &cluster)))
        return NULL;
    g_autofree char *key = g_strjoin("\n", transport->name, cluster.name, cluster.identity, NULL);
    Bound *bound = g_hash_table_lookup(targets->links, key);
    if (bound)
        return bound;
    bound = g_new(Bound, 1);
    bound->cluster = cluster;
    bound->link = transport->open_link(&(Reach){targets->config, clustered ? &bound->cluster : NULL,
                                                targets->hospital, targets->stop.asked,
                                                targets->stop.overdue});
    bound->targets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)target_free);
    g_hash_table_insert(targets->links, g_steal_pointer(&key), bound);
    return bound;
}

Target *targets_get(Targets *targets, TargetName name)
{
    const Transport *transport = transport_named(name.transport);
    const Bound *bound =
        transport && transport->open_link ? bind_link(targets, transport, name.cluster) : NULL;
    if (!bound)
        return NULL;
    Target *target = g_hash_table_lookup(bound->targets, name.name);
    if (target)
        return target;
    target = bound->link->open_target(bound->link, name.name);
    if (target) {
        target->transport = transport;
        g_hash_table_insert(bound->targets, g_strdup(name.name), target);
    }
    return target;
}

Target *targets_hook(Targets *targets, const char *name)
{
    return targets_get(targets, (TargetName){transport_with(TRAIT_NAMED)->name, "", name});
}
