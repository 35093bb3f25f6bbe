#include "ward/store/restore/restores.h"

#include "ward/core/span.h"
#include "ward/store/query.h"

SHAPE_DEFINE(review_step_shape, ReviewStep, FIELD(ReviewStep, trouble, TEXT),
             FIELD(ReviewStep, outcome, TEXT), FIELD(ReviewStep, wait, DURATION));

SHAPE_DEFINE(review_shape, Review, FIELD(Review, target_id, INT), FIELD(Review, transport, TEXT),
             FIELD(Review, cluster, TEXT), FIELD(Review, target, TEXT),
             FIELD(Review, since, INSTANT), FIELD(Review, noticed_at, INSTANT));

/* Parallel arrays. */
struct Sightings {
    GArray *entries;
    GArray *attempts;
    GArray *lanes;
    GArray *positions;
    GPtrArray *contents;
};

Sightings *sightings_new(void)
{
    Sightings *sightings = g_new(Sightings, 1);
    *sightings = (Sightings){
        .entries = g_array_new(false, false, sizeof(Id)),
        .attempts = g_array_new(false, false, sizeof(int64_t)),
        .lanes = g_array_new(false, false, sizeof(int64_t)),
        .positions = g_array_new(false, false, sizeof(int64_t)),
        .contents = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };
    return sightings;
}

void sightings_free(Sightings *sightings)
{
    g_array_unref(sightings->entries);
    g_array_unref(sightings->attempts);
    g_array_unref(sightings->lanes);
    g_array_unref(sightings->positions);
    g_ptr_array_unref(sightings->contents);
    g_free(sightings);
}

guint sightings_add(Sightings *sightings, const Marker *marker, int64_t lane, int64_t position,
                    const Record *record)
{
    const int64_t attempt = marker->attempt;
    g_array_append_vals(sightings->entries, &marker->entry, 1);
    g_array_append_vals(sightings->attempts, &attempt, 1);
    g_array_append_val(sightings->lanes, lane);
    g_array_append_val(sightings->positions, position);
    /* As content_digest() in SQL. */
    g_autoptr(GBytes) key = span_sha256((Span[]){span_of_bytes(record->key)}, 1);
    g_ptr_array_add(sightings->contents,
                    span_sha256((Span[]){span_of_bytes(key), marker_bare_value(record->value)}, 2));
    return sightings->contents->len;
}

ReviewStep *restores_step(Hospital *hospital, GError **error)
{
    return review_step_of(query_row(hospital, "restores_step", NULL, &review_step_shape, error));
}

Rows *restores_reviews(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "restores_reviews", NULL, &review_shape, error);
}

bool restores_record_markers(Hospital *hospital, const Review *review, const Sightings *sightings,
                             GError **error)
{
    return query_run(hospital, "restores_record_markers",
                     PG_ARGS(pg_int(review->target_id), pg_ints(sightings->entries),
                             pg_ints(sightings->attempts), pg_ints(sightings->lanes),
                             pg_ints(sightings->positions), pg_blobs(sightings->contents)),
                     error);
}

bool restores_record_search(Hospital *hospital, const Review *review, const char *blind,
                            GError **error)
{
    return query_run(
        hospital, "restores_record_search",
        PG_ARGS(pg_int(review->target_id), pg_instant(review->noticed_at), pg_text(blind)), error);
}

bool restores_wants_comparison(Hospital *hospital, const char *cluster, bool *wanted,
                               GError **error)
{
    int64_t answer = 0;
    const bool ok =
        query_int(hospital, "restores_wants_comparison", PG_ARGS(pg_text(cluster)), &answer, error);
    *wanted = answer == 1;
    return ok;
}

bool restores_compare_group(Hospital *hospital, const char *cluster, const char *const *names,
                            const GArray *lanes, const GArray *committed, const GArray *ends,
                            GError **error)
{
    return query_run(hospital, "restores_compare_group",
                     PG_ARGS(pg_text(cluster), pg_texts(names), pg_ints(lanes), pg_ints(committed),
                             pg_ints(ends)),
                     error);
}

bool restores_declare(Hospital *hospital, bool restored, const char *why, GError **error)
{
    return query_run(hospital, "restores_declare", PG_ARGS(pg_bool(restored), pg_text(why)), error);
}
