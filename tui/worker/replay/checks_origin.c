/* What has happened in the entries' origin since they failed. */
#include "checks_parts.h"
#include "ward/core/letter/dialect_context.h"
#include "ward/core/letter/marker.h"

static const Duration SCAN_BUDGET = 10 * G_TIME_SPAN_SECOND;

/* What a search has learnt of one candidate. */
typedef struct {
    Instant time; /* of its own record; NONE if that is gone */
    bool superseded;
    /* Kept with the first candidate of each key: the latest record of other work with that key. */
    Instant key_time;
    int64_t key_lane;
} Sighting;

typedef struct {
    ScanVisitor visitor;
    const Candidates *candidates; /* by key, lane and position */
    Sighting *sightings;          /* one for each */
} KeySearch;

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_place(const Candidate *candidate, guint64 key, int64_t lane, int64_t position)
{
    if (candidate->key != key)
        return candidate->key < key ? -1 : 1;
    return candidate->lane != lane ? compare(candidate->lane, lane)
                                   : compare(candidate->position, position);
}

static int compare_candidates(gconstpointer a, gconstpointer b)
{
    const Candidate *other = *(const Candidate *const *)b;
    return compare_place(*(const Candidate *const *)a, other->key, other->lane, other->position);
}

/* The index of the first candidate that is not before this place. */
static guint first_from(const Candidates *candidates, guint64 key, int64_t lane, int64_t position)
{
    guint low = 0;
    for (guint high = candidates->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (compare_place(candidates->pdata[middle], key, lane, position) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Neither a replay nor another entry of the plan is newer work. */
static void visit_record(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    const KeySearch *search = (const KeySearch *)visitor;
    const Candidates *candidates = search->candidates;
    if (!record->key)
        return;
    const guint64 key = batch_checks_hash(record->key);
    const guint first = first_from(candidates, key, NONE, NONE);
    if (first == candidates->len || ((const Candidate *)candidates->pdata[first])->key != key)
        return;
    const guint next = first_from(candidates, key, lane, position);
    const guint past = first_from(candidates, key, lane, position + 1);
    for (guint i = next; i < past; i++)
        search->sightings[i].time = record->time;
    if (next < past || marker_find(record, &(Marker){0}))
        return;

    if (record->time > search->sightings[first].key_time) {
        search->sightings[first].key_time = record->time;
        search->sightings[first].key_lane = lane;
    }
    for (guint i = next; i > first && !search->sightings[i - 1].superseded; i--) {
        if (((const Candidate *)candidates->pdata[i - 1])->lane != lane)
            break;
        search->sightings[i - 1].superseded = true;
    }
}

/* A key moves to another lane when lanes are added, and only dates compare across lanes. Reads
 * what the scan from `scanned` left out, as far back as the oldest candidate. */
static bool scan_other_lanes(Target *origin, KeySearch *search, const GArray *scanned,
                             const GArray *ends, GError **error)
{
    Instant oldest = G_MAXINT64;
    for (guint i = 0; i < search->candidates->len; i++)
        oldest = MIN(oldest, search->sightings[i].time);
    g_autoptr(GArray) from = origin->ops->lanes->since(origin, oldest, error);
    g_autoptr(GArray) to = g_array_copy((GArray *)ends);
    for (guint lane = 0; lane < to->len; lane++) {
        if (positions_at(scanned, lane) != NONE)
            g_array_index(to, int64_t, lane) = positions_at(scanned, lane);
    }
    return from && origin->ops->lanes->scan(origin, from, to, &search->visitor, error);
}

static Candidates *superseded_candidates(const KeySearch *search)
{
    Candidates *flagged = g_ptr_array_new();
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *candidate = search->candidates->pdata[i];
        const Sighting *own = &search->sightings[i];
        const Sighting *first =
            &search->sightings[first_from(search->candidates, candidate->key, NONE, NONE)];
        if (own->superseded || (first->key_lane != candidate->lane && first->key_time > own->time))
            g_ptr_array_add(flagged, candidate);
    }
    return flagged;
}

static void check_newer_keys(Checks *checks, Target *origin, const Candidates *candidates,
                             const GArray *starts, const GArray *ends)
{
    g_autoptr(GPtrArray) keyed = g_ptr_array_new();
    g_autoptr(GPtrArray) unplaced = g_ptr_array_new();
    g_autoptr(GArray) from = positions_new(ends->len, NONE);
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (!candidate->has_key || candidate->left_out)
            continue;
        if (candidate->position == NONE || positions_at(ends, candidate->lane) == NONE ||
            g_strcmp0(candidate->flaw, FLAW_NO_KEY) == 0) {
            g_ptr_array_add(unplaced, candidate);
            continue;
        }
        g_ptr_array_add(keyed, candidate);
        int64_t *first = &g_array_index(from, int64_t, candidate->lane);
        const int64_t next = MAX(candidate->position, positions_at(starts, candidate->lane));
        *first = *first == NONE ? next : MIN(*first, next);
    }
    g_autofree char *unknown = checks_count(unplaced);
    if (unplaced->len > 0)
        checks_note(checks, "newer-key", VERDICT_WARN, unplaced,
                    "unknown: %s with no place in %s, after which to look for a newer record",
                    unknown, origin->name);
    if (keyed->len == 0)
        return;
    g_ptr_array_sort(keyed, compare_candidates);

    g_autofree Sighting *sightings = g_new(Sighting, keyed->len);
    for (guint i = 0; i < keyed->len; i++)
        sightings[i] = (Sighting){.time = NONE, .key_time = NONE, .key_lane = NONE};
    KeySearch search = {
        {visit_record, g_get_monotonic_time() + SCAN_BUDGET, checks->cancellable},
        keyed,
        sightings,
    };
    g_autoptr(GError) error = NULL;
    if (!origin->ops->lanes->scan(origin, from, ends, &search.visitor, &error) ||
        (ends->len > 1 && !scan_other_lanes(origin, &search, from, ends, &error)))
        checks_could_not(checks, "for newer keys in all of", origin->name, error);

    g_autoptr(GPtrArray) flagged = superseded_candidates(&search);
    g_autofree char *count = checks_count(flagged);
    if (flagged->len > 0)
        checks_note(checks, "newer-key", VERDICT_WARN, flagged,
                    "%s whose key has a newer record in %s", count, origin->name);
    else if (!error)
        checks_note(checks, "newer-key", VERDICT_OK, NULL, "no key has a newer record in %s",
                    origin->name);
}

/* starts and ends are NULL when the origin no longer exists. */
static bool is_gone(const Candidate *candidate, const GArray *starts, const GArray *ends)
{
    return !ends || candidate->position == NONE || candidate->lane == NONE ||
           candidate->position < positions_at(starts, candidate->lane) ||
           candidate->position >= positions_at(ends, candidate->lane);
}

/* Only what `flawed-copy` names is sent as it is stored. */
static void check_flaw(Checks *checks, const Target *origin, const Candidates *candidates,
                       const GArray *starts, const GArray *ends, const char *flaw)
{
    g_autoptr(GPtrArray) reread = g_ptr_array_new();
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (g_strcmp0(candidate->flaw, flaw) == 0 && candidate->size != NONE &&
            !candidate->left_out)
            g_ptr_array_add(candidate->edited || is_gone(candidate, starts, ends) ? stored : reread,
                            candidate);
    }
    g_autofree char *reread_count = checks_count(reread);
    g_autofree char *stored_count = checks_count(stored);
    if (reread->len > 0)
        checks_note(checks, "reread", VERDICT_OK, NULL,
                    "%s whose dead letter %s: the record is read from %s", reread_count, flaw,
                    origin->name);
    if (stored->len > 0)
        checks_note(checks, "flawed-copy", VERDICT_WARN, stored,
                    "%s whose dead letter %s, and is sent so: it was edited, or %s no longer holds "
                    "the record",
                    stored_count, flaw, origin->name);
}

static void check_retained(Checks *checks, const Target *origin, const Candidates *candidates,
                           const GArray *starts, const GArray *ends)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = candidates->pdata[i];
        if (candidate->size == NONE && is_gone(candidate, starts, ends))
            g_ptr_array_add(gone, candidate);
    }
    g_autofree char *count = checks_count(gone);
    if (gone->len > 0)
        checks_note(checks, "origin-gone", VERDICT_OUT, gone,
                    "%s with no payload, whose record %s no longer holds", count, origin->name);
    check_flaw(checks, origin, candidates, starts, ends, FLAW_NO_KEY);
    check_flaw(checks, origin, candidates, starts, ends, FLAW_NO_HEADERS);
    check_flaw(checks, origin, candidates, starts, ends, FLAW_BASE64);
}

void checks_origin(Checks *checks, Target *origin, const Candidates *candidates)
{
    if (!origin->ops->lanes)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) starts = origin->ops->lanes->starts(origin, &error);
    g_autoptr(GArray) ends = starts ? origin->ops->lanes->ends(origin, &error) : NULL;
    if (ends || error_is(error, ERROR_NOT_FOUND))
        check_retained(checks, origin, candidates, starts, ends);
    if (ends)
        check_newer_keys(checks, origin, candidates, starts, ends);
    else
        checks_could_not(checks, "the origin", origin->name, error);
}
