#include "ward/store/intake/clusters.h"

#include "ward/store/query.h"

SHAPE_DEFINE(cluster_row_shape, ClusterRow, FIELD(ClusterRow, transport, TEXT),
             FIELD(ClusterRow, name, TEXT), FIELD(ClusterRow, identity, TEXT),
             FIELD(ClusterRow, labels, TEXTS), FIELD(ClusterRow, strangers, TEXTS),
             FIELD(ClusterRow, seen_at, INSTANT), FIELD(ClusterRow, moved_at, INSTANT),
             FIELD(ClusterRow, retired_at, INSTANT));

SHAPE_DEFINE(meeting_shape, Meeting, FIELD(Meeting, name, TEXT), FIELD(Meeting, problem, TEXT));

Rows *clusters_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "clusters_list", NULL, &cluster_row_shape, error);
}

const ClusterRow *clusters_called(const Rows *clusters, const char *transport, const char *label)
{
    g_autofree char *lower = g_utf8_strdown(label, -1);
    const ClusterRow *found = NULL;
    for (guint i = 0; i < clusters->len; i++) {
        const ClusterRow *cluster = cluster_row_at(clusters, i);
        if (!g_str_equal(cluster->transport, transport))
            continue;
        if (g_str_equal(cluster->name, label))
            return cluster;
        if (g_strv_contains((const char *const *)cluster->labels, lower))
            found = cluster;
    }
    return found;
}

Rows *clusters_witnesses(Hospital *hospital, const ClusterRow *cluster, GError **error)
{
    return query_rows(hospital, "clusters_witnesses",
                      PG_ARGS(pg_text(cluster->transport), pg_text(cluster->name)),
                      &cursor_row_shape, error);
}

char *clusters_stranger_words(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                              GError **error)
{
    g_autoptr(PgResult) words = query_result(
        hospital, "clusters_stranger_words",
        PG_ARGS(pg_text(cluster->name), pg_text(cluster->identity), pg_text(identity)), error);
    return words ? g_strdup(pg_get_text(words, 0, 0)) : NULL;
}

bool clusters_identify(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                       bool proven, GError **error)
{
    return query_run(hospital, "clusters_identify",
                     PG_ARGS(pg_text(cluster->transport), pg_text(cluster->name), pg_text(identity),
                             pg_bool(proven)),
                     error);
}

Meeting *clusters_meet(Hospital *hospital, SourceHome label, const char *identity, GError **error)
{
    return meeting_of(
        query_row(hospital, "clusters_meet",
                  PG_ARGS(pg_text(label.transport), pg_text(label.cluster), pg_text(identity)),
                  &meeting_shape, error));
}

bool clusters_review_source(Hospital *hospital, SourceHome home, const char *name,
                            const char *warning, bool left_out, GError **error)
{
    return query_run(hospital, "clusters_review_source",
                     PG_ARGS(pg_text(home.transport), pg_text(home.cluster), pg_text(name),
                             pg_text(warning), pg_bool(left_out)),
                     error);
}

bool clusters_accept(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                     const char *why, GError **error)
{
    return query_run(hospital, "clusters_accept",
                     PG_ARGS(pg_text(cluster->transport), pg_text(cluster->name), pg_text(identity),
                             pg_text(why)),
                     error);
}

bool clusters_retire(Hospital *hospital, const ClusterRow *cluster, const char *why, GError **error)
{
    return query_run(hospital, "clusters_retire",
                     PG_ARGS(pg_text(cluster->transport), pg_text(cluster->name), pg_text(why)),
                     error);
}
