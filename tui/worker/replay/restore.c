/* The restore job: after any sign that the database may have gone back in time, it searches the
 * targets for replays that were forgotten. The hospital holds back every send until then. */
#include "replay_parts.h"
#include "ward/io/log.h"
#include "ward/store/restore/restores.h"
#include "ward/worker/jobs.h"

#include <string.h>

static const Duration IDLE = 500 * G_TIME_SPAN_MILLISECOND;

enum { MOST_SIGHTINGS = 5000 };

typedef struct {
    ScanVisitor visitor;
    Hospital *hospital;
    const Review *review;
    Sightings *sightings;
    int64_t visited;
    GError *failure; /* the hospital's */
} Search;

static void flush(Search *search)
{
    g_autoptr(Sightings) sightings = search->sightings;
    search->sightings = sightings_new();
    if (!search->failure)
        restores_record_markers(search->hospital, search->review, sightings, &search->failure);
}

static void visit_record(ScanVisitor *visitor, int64_t lane, int64_t position, const Record *record)
{
    Search *search = (Search *)visitor;
    search->visited++;
    Marker marker;
    if (marker_find(record, &marker) &&
        g_str_equal(marker.hospital, hospital_info(search->hospital)->id) &&
        sightings_add(search->sightings, &marker, lane, position, record) >= MOST_SIGHTINGS)
        flush(search);
}

/* Reads what is left of all that was written since the review's start. Fails unless that is all of
 * it: a lane must still hold an older record, or never have lost one. */
static bool read_target(Target *target, Search *search, GError **error)
{
    if (!target->ops->lanes)
        return error_set(error, ERROR_FAILED, "it cannot be searched");
    g_autoptr(GArray) ends = target->ops->lanes->ends(target, error);
    g_autoptr(GArray) from =
        ends ? target->ops->lanes->since(target, search->review->since, error) : NULL;
    g_autoptr(GArray) starts = from ? target->ops->lanes->starts(target, error) : NULL;
    if (!starts)
        return false;

    bool whole = true;
    int64_t positions = 0;
    for (guint lane = 0; lane < ends->len; lane++) {
        const int64_t dated = positions_at(from, lane);
        const int64_t first = dated == NONE ? positions_at(ends, lane) : dated;
        whole &= positions_at(starts, lane) == 0 || positions_at(starts, lane) < first;
        positions += positions_at(ends, lane) - first;
    }
    return target->ops->lanes->scan(target, from, ends, &search->visitor, error) &&
           (whole || error_set(error, ERROR_FAILED, "it may have lost records since")) &&
           recover_check_not_compacted(target, search->visited < positions, error);
}

static bool search_target(Job *job, Target *target, const Review *review, Delay *delay,
                          GError **error)
{
    Search search = {
        .visitor = {.visit = visit_record, .deadline = NONE, .cancellable = job_stopping(job)},
        .hospital = job_hospital(job),
        .review = review,
        .sightings = sightings_new()};
    g_autoptr(GError) trouble = NULL;
    read_target(target, &search, &trouble);
    flush(&search);
    sightings_free(search.sightings);
    if (search.failure) {
        g_propagate_error(error, search.failure);
        return false;
    }
    if (replay_is_passing(trouble)) {
        replay_delay(delay, target->name, trouble->message);
        return true;
    }
    g_autofree char *blind = trouble ? error_first_line(trouble->message) : NULL;
    return restores_record_search(search.hospital, review, blind, error);
}

static ReviewStep *take_step(Job *job, const Delay *delay, GError **error)
{
    ReviewStep *step = restores_step(job_hospital(job), error);
    if (!step)
        return NULL;
    if (step->outcome)
        log_warn("reconciled after a restore", LOG_TEXT("outcome", step->outcome));
    g_autofree char *what = step->trouble ? error_first_line(step->trouble) : NULL;
    g_autofree char *why = what ? g_strjoin(": ", what, delay->waiting_for, NULL) : NULL;
    g_autofree char *problem = why ? g_strconcat(why, step->trouble + strlen(what), NULL) : NULL;
    job_report(job, problem);
    return step;
}

static bool search_targets(Job *job, Targets *targets, Delay *delay, bool *searched, GError **error)
{
    g_autoptr(Rows) reviews = restores_reviews(job_hospital(job), error);
    for (guint i = 0; reviews && i < reviews->len && job_sleep(job, 0); i++) {
        const Review *review = review_at(reviews, i);
        Target *target =
            targets_get(targets, (TargetName){review->transport, review->cluster, review->target});
        *searched |= target != NULL;
        if (target && !search_target(job, target, review, delay, error))
            return false;
    }
    return reviews != NULL;
}

bool restore_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    Delay delay = {0};
    bool ok = true;
    for (Duration wait = 0; ok && job_next(job, wait);) {
        g_autoptr(ReviewStep) step = take_step(job, &delay, error);
        const bool was_delayed = delay.waiting_for != NULL;
        g_clear_pointer(&delay.waiting_for, g_free);
        bool searched = false;
        ok = step && search_targets(job, targets, &delay, &searched, error);
        wait = searched && !(was_delayed && delay.waiting_for) ? 0 : IDLE;
        if (ok && job_once(job) && step->wait != NONE && job_sleep(job, step->wait))
            wait = 0;
    }
    g_free(delay.waiting_for);
    return ok;
}
