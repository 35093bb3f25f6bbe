/* The review that follows any sign that the database may have gone back in time. */
#pragma once

#include "ward/core/letter/marker.h"
#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    char *trouble; /* why sending has stopped, or NULL */
    char *outcome; /* what this step settled, or NULL */
    Duration wait; /* until the targets may be searched, or NONE */
} ReviewStep;
ROW_DECLARE(ReviewStep, review_step)

/* A target to search for replays that the database has forgotten. */
typedef struct {
    Row row;
    Id target_id;
    char *transport;
    char *cluster;
    char *target;
    Instant since;
    Instant noticed_at;
} Review;
ROW_DECLARE(Review, review)

/* Markers that a search found, and where. */
typedef struct Sightings Sightings;
Sightings *sightings_new(void);
void sightings_free(Sightings *sightings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sightings, sightings_free)

/* Returns how many it now holds. */
guint sightings_add(Sightings *sightings, const Marker *marker, int64_t lane, int64_t position,
                    const Record *record);

ReviewStep *restores_step(Hospital *hospital, GError **error);

/* Of Review. */
Rows *restores_reviews(Hospital *hospital, GError **error);

bool restores_record_markers(Hospital *hospital, const Review *review, const Sightings *sightings,
                             GError **error);

/* `blind` says why the search may have missed something, or is NULL. */
bool restores_record_search(Hospital *hospital, const Review *review, const char *blind,
                            GError **error);

bool restores_wants_comparison(Hospital *hospital, const char *cluster, bool *wanted,
                               GError **error);

/* The lists are parallel, with one element for each lane. */
bool restores_compare_group(Hospital *hospital, const char *cluster, const char *const *names,
                            const GArray *lanes, const GArray *committed, const GArray *ends,
                            GError **error);

/* An admin's word that the database was restored, or else that it was moved whole. */
bool restores_declare(Hospital *hospital, bool restored, const char *why, GError **error);
