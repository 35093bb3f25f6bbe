/* Choosing the entries that `suspects` compares. The same entries always give the same sample. */
#pragma once

#include "ward/store/entries/entries.h"

/* Of the route that has the most of what a filter matches. */
typedef struct {
    Row row;
    Id route_id;
    char *route;
    char *transport;
    char *cluster;
    char *topic; /* the origin, or NULL */
    char *group;
    int64_t entries;   /* that match on this route */
    int64_t elsewhere; /* and on the others */
    GArray *ids;       /* of at most `most` of the former */
} Cohort;
ROW_DECLARE(Cohort, cohort)

/* `query` gives a filter and its states, or ids to be among. ERROR_NOT_FOUND if nothing matches. */
Cohort *sample_take(Hospital *hospital, const EntryQuery *query, int most, GError **error);

/* The ids of entries of that route, in any state, that the query would not match in any state. */
GArray *sample_others(Hospital *hospital, const Cohort *sample, const EntryQuery *query, int most,
                      GError **error);

/* Of EntryRow, by id. */
Rows *sample_entries(Hospital *hospital, const GArray *ids, GError **error);

/* Stretches of an origin's lanes: three lists of int64_t, with an item for each stretch. */
typedef struct {
    GArray *lanes;
    GArray *from;
    GArray *to; /* exclusive */
} Stretches;

/* Where the route's entries, in any state, stand within them: each lane followed by a position. */
GArray *sample_places(Hospital *hospital, const Cohort *sample, const Stretches *stretches,
                      GError **error);
