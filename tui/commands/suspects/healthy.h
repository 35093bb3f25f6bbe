/* Records of an origin that did not fail, from the time of some that did. It reads by position, as
 * no reader, and so joins, commits and consumes nothing. */
#pragma once

#include "ward/store/suspects/sample.h"
#include "ward/transport/target.h"

typedef struct {
    int64_t lane;
    int64_t position;
} Place;

typedef struct {
    Place place;
    Record *record;
} Healthy;

typedef struct {
    GArray *records; /* of Healthy, by lane and position */
    int64_t seen;    /* records that were read from the very time of the failures */
    int64_t failed;  /* and those of them that are entries */
} HealthySample;

void healthy_sample_clear(HealthySample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HealthySample, healthy_sample_clear)

/* All borrowed. */
typedef struct {
    Hospital *hospital;
    Target *origin; /* has lanes */
    const Cohort *sample;
    const Rows *entries;  /* the sample's, of EntryRow */
    GHashTable *unplaced; /* from healthy_print() to a count, of entries without a position */
    GCancellable *cancellable;
} HealthySearch;

/* Equal for records with the same key and value. */
guint healthy_print(const Record *record);

/* Counts `unplaced` down as it meets them. */
bool healthy_find(const HealthySearch *search, HealthySample *found, GError **error);
