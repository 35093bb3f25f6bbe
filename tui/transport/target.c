#include "ward/transport/target.h"

#include "kafka_target.h"
#include "ward/transport/hook_target.h"

struct Targets {
    const Config *config;
    const char *hospital_database;
    SendStop stop;
    GHashTable *links; /* from ClusterConfig to KafkaLink */
    GHashTable *known; /* from a target's whole name to Target */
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

static void target_free(Target *target)
{
    g_free(target->name);
    target->ops->free(target);
}

Targets *targets_new(const Config *config, const char *hospital_database)
{
    Targets *targets = g_new(Targets, 1);
    *targets = (Targets){
        .config = config,
        .hospital_database = hospital_database,
        .links = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)kafka_link_free),
        .known =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)target_free),
    };
    return targets;
}

void targets_set_stop(Targets *targets, SendStop stop)
{
    targets->stop = stop;
}

void targets_free(Targets *targets)
{
    g_hash_table_unref(targets->known);
    g_hash_table_unref(targets->links);
    g_free(targets);
}

static Target *open_topic(Targets *targets, TargetName name)
{
    const ClusterConfig *cluster = config_cluster(targets->config, name.cluster);
    if (!cluster || !cluster->brokers)
        return NULL;
    if (!g_hash_table_contains(targets->links, cluster))
        g_hash_table_insert(targets->links, (gpointer)cluster, kafka_link_new(cluster));
    return kafka_target_new(g_hash_table_lookup(targets->links, cluster), name.name);
}

Target *targets_get(Targets *targets, TargetName name)
{
    g_autofree char *key = g_strjoin("\n", name.transport, name.cluster, name.name, NULL);
    Target *target = g_hash_table_lookup(targets->known, key);
    if (target)
        return target;
    target =
        g_str_equal(name.transport, "kafka")
            ? open_topic(targets, name)
            : hook_target_new(targets->config, name, targets->hospital_database, targets->stop);
    if (target)
        g_hash_table_insert(targets->known, g_steal_pointer(&key), target);
    return target;
}
