/* The clusters that the hospital knows, each by its own id. */
#pragma once

#include "ward/store/intake/intake.h"

typedef struct {
    Row row;
    char *transport;
    char *name;      /* its label at first contact, under which everything of it is stored */
    char *identity;  /* NULL for one that was stored before ids were, until a worker meets it */
    GStrv labels;    /* what workers' configs have called it, in lower case */
    GStrv strangers; /* the ids that were refused in its place, newest first */
    Instant seen_at;
    Instant moved_at;
    Instant retired_at; /* NONE while it is in use */
} ClusterRow;
ROW_DECLARE(ClusterRow, cluster_row)

/* What the hospital makes of a worker's brokers. */
typedef struct {
    Row row;
    char *name;
    char *problem; /* set when they are another cluster than the one of that name */
} Meeting;
ROW_DECLARE(Meeting, meeting)

/* Of ClusterRow. */
Rows *clusters_list(Hospital *hospital, GError **error);

/* Borrowed from the list; NULL when nothing there has that name or label. */
const ClusterRow *clusters_called(const Rows *clusters, const char *transport, const char *label);

/* Of CursorRow: the cursors that remember a record, by which a cluster without an id is known. */
Rows *clusters_witnesses(Hospital *hospital, const ClusterRow *cluster, GError **error);

/* The message for brokers that answer with `identity` in this cluster's place. Owned. */
char *clusters_stranger_words(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                              GError **error);

/* These three need the role worker. clusters.sql says what each does. */
bool clusters_identify(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                       bool proven, GError **error);
Meeting *clusters_meet(Hospital *hospital, SourceHome label, const char *identity, GError **error);
bool clusters_review_source(Hospital *hospital, SourceHome home, const char *name,
                            const char *warning, bool left_out, GError **error);

/* These need the role admin. */
bool clusters_accept(Hospital *hospital, const ClusterRow *cluster, const char *identity,
                     const char *why, GError **error);
bool clusters_retire(Hospital *hospital, const ClusterRow *cluster, const char *why,
                     GError **error);
