#include "ward/worker/replay/checks.h"

#include "checks_parts.h"
#include "health.h"
#include "inputs.h"
#include "replay_parts.h"
#include "ward/core/edit/edit_diff.h"
#include "ward/core/text.h"
#include "ward/io/log.h"
#include "ward/store/fields/keeping.h"
#include "ward/store/triage/edits.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

static const Duration IDLE = 250 * G_TIME_SPAN_MILLISECOND;
static const Duration RETRY = 2 * G_TIME_SPAN_SECOND;

static void finding_free(Finding *finding)
{
    g_string_free(finding->sentence, true);
    g_array_unref(finding->ids);
    g_ptr_array_unref(finding->items);
    g_free(finding);
}

static Checks checks_begin(Hospital *hospital, Targets *targets, GStrv included,
                           GCancellable *cancellable)
{
    return (Checks){
        .hospital = hospital,
        .targets = targets,
        .included = (const char *const *)included,
        .cancellable = cancellable,
        .findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
        .read_routes = g_array_new(false, false, sizeof(Id)),
    };
}

static void checks_clear(Checks *checks)
{
    g_ptr_array_unref(checks->findings);
    g_array_unref(checks->read_routes);
    g_free(checks->unreachable);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checks, checks_clear)

static Finding *finding_named(Checks *checks, const char *name)
{
    for (guint i = 0; i < checks->findings->len; i++) {
        Finding *finding = checks->findings->pdata[i];
        if (g_str_equal(finding->name, name))
            return finding;
    }
    Finding *finding = g_new(Finding, 1);
    *finding =
        (Finding){name, VERDICT_OK, g_string_new(NULL), g_array_new(false, false, sizeof(Id)),
                  g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(checks->findings, finding);
    return finding;
}

Finding *checks_note(Checks *checks, const char *name, Verdict verdict, const Candidates *flagged,
                     const char *format, ...)
{
    Finding *finding = finding_named(checks, name);
    if (verdict < finding->verdict)
        return finding;
    if (verdict > finding->verdict)
        g_string_truncate(finding->sentence, 0);
    finding->verdict = verdict;
    if (finding->sentence->len > 0)
        g_string_append(finding->sentence, "; ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(finding->sentence, format, arguments);
    va_end(arguments);

    for (guint i = 0; flagged && i < flagged->len; i++) {
        Candidate *candidate = flagged->pdata[i];
        candidate->left_out |= verdict == VERDICT_OUT;
        g_array_append_val(finding->ids, candidate->entry);
    }
    return finding;
}

void checks_could_not(Checks *checks, const char *what, const char *name, const GError *why)
{
    g_autofree char *reason = error_first_line(why->message);
    Finding *finding = checks_note(checks, "unchecked", VERDICT_WARN, NULL,
                                   "unknown: could not check %s %s: %s", what, name, reason);
    g_ptr_array_add(finding->items, g_strconcat(what, " ", name, NULL));
}

char *checks_count(const Candidates *candidates)
{
    return text_plural(candidates->len, "entry", "entries");
}

/* What the edits do where an approver cannot see. Fails only when the hospital does. */
static bool check_edits(Checks *checks, Hospital *hospital, GArray *candidates, GError **error)
{
    const Mask *mask = hospital_rules(hospital)->mask;
    g_autoptr(GPtrArray) edited = g_ptr_array_new();
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
    for (guint i = 0; i < candidates->len && !mask_is_empty(mask); i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (candidate->edited && !candidate->left_out) {
            g_ptr_array_add(edited, candidate);
            g_array_append_val(ids, candidate->entry);
        }
    }
    g_autoptr(GPtrArray) flagged = g_ptr_array_new();
    guint starred = 0;
    for (guint next = 0; next < ids->len;) {
        g_autoptr(GArray) page = edits_page(hospital, ids, next, error);
        if (!page)
            return false;
        for (guint i = 0; i < page->len; i++, next++) {
            const Edit *edit = &g_array_index(page, Edit, i);
            /* Without its original, nothing shows that it is the same. */
            if (!edit->after ||
                (edit->before && !edit_diff_is_hidden(mask, edit->before, edit->after)))
                continue;
            g_ptr_array_add(flagged, edited->pdata[next]);
            starred += edit->before && edit_diff_has_stars(mask, edit->before, edit->after);
        }
    }
    g_autofree char *count = checks_count(flagged);
    g_autofree char *stars = g_strdup_printf("; %u would send " MASK_TEXT " for the data", starred);
    if (flagged->len > 0)
        checks_note(checks, "masked-edit", VERDICT_WARN, flagged,
                    "%s edited under a mask, which only `ward reveal` shows%s", count,
                    starred ? stars : "");
    return true;
}

static Target *target_of(Targets *targets, const BatchRoute *route)
{
    return targets_get(targets, (TargetName){route->transport, route->cluster, route->target});
}

static Target *origin_of_route(Targets *targets, const BatchRoute *route)
{
    const TargetName name = {route->origin_transport, route->origin_cluster, route->origin};
    return route->origin ? targets_get(targets, name) : NULL;
}

/* Runs a check once for each place that `place_of` gives a route, on the entries still going. */
static void for_each_place(Checks *checks, const Rows *routes, GArray *candidates,
                           Target *(*place_of)(Targets *, const BatchRoute *),
                           void (*check)(Checks *, Target *, const Candidates *))
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < routes->len; i++)
        g_hash_table_insert(places, rows_at(routes, i),
                            place_of(checks->targets, batch_route_at(routes, i)));

    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < routes->len; i++) {
        Target *place = g_hash_table_lookup(places, rows_at(routes, i));
        if (!place || !g_hash_table_add(done, place))
            continue;
        g_autoptr(GPtrArray) there = g_ptr_array_new();
        for (guint j = 0; j < candidates->len; j++) {
            Candidate *candidate = &g_array_index(candidates, Candidate, j);
            if (!candidate->left_out && g_hash_table_lookup(places, candidate->route) == place)
                g_ptr_array_add(there, candidate);
        }
        if (there->len > 0)
            check(checks, place, there);
    }
}

/* Leaves in `ids` those that still go. */
static bool run_checks(Checks *checks, Hospital *hospital, GArray *ids, const Rows *routes,
                       int64_t *left_out, GError **error)
{
    g_autoptr(GArray) candidates = batch_checks_candidates(hospital, ids, routes, error);
    if (!candidates)
        return false;
    for_each_place(checks, routes, candidates, target_of, checks_target);
    if (!checks->unreachable)
        for_each_place(checks, routes, candidates, origin_of_route, checks_origin);
    g_array_set_size(ids, 0);
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (!candidate->left_out)
            g_array_append_val(ids, candidate->entry);
    }
    *left_out = candidates->len - ids->len;
    return check_edits(checks, hospital, candidates, error);
}

static bool has_targets(Targets *targets, const Rows *routes)
{
    for (guint i = 0; i < routes->len; i++) {
        if (!target_of(targets, batch_route_at(routes, i)))
            return false;
    }
    return true;
}

static void add_check_rows(Rows *rows, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        CheckRow *check = check_row_new();
        check->name = g_strdup(finding->name);
        check->verdict = finding->verdict;
        check->entries = finding->ids->len;
        check->sentence = g_strdup(finding->sentence->str);
        check->includable =
            finding->verdict == VERDICT_OUT && g_strv_contains(includable_checks, finding->name);
        g_ptr_array_add(rows, check);
    }
}

bool checks_draft(Hospital *hospital, const Config *config, Draft *draft, GCancellable *cancellable,
                  GError **error)
{
    g_autoptr(Targets) targets = targets_new(config, hospital);
    g_auto(Checks) checks = checks_begin(hospital, targets, draft->batch->included, cancellable);
    int64_t left_out = 0;
    draft->batch->checked = has_targets(targets, draft->routes);
    if (!draft->batch->checked)
        checks_note(&checks, "unchecked", VERDICT_WARN, NULL,
                    "unknown: this config cannot reach the targets; a worker will check them");
    else if (!run_checks(&checks, hospital, draft->going, draft->routes, &left_out, error))
        return false;
    add_check_rows(draft->checks, checks.findings);
    draft->batch->entries -= left_out;
    draft->batch->waiting -= left_out;
    draft->batch->excluded += left_out;
    return true;
}

static bool check_batch(Job *job, Targets *targets, const BatchRow *batch, GError **error)
{
    Hospital *hospital = job_hospital(job);
    g_autoptr(Rows) routes = batch_checks_routes(hospital, batch->id, error);
    if (!routes || !has_targets(targets, routes))
        return routes != NULL;
    const bool asks = batch->state == BATCH_APPROVED && batch->when_healthy;
    bool healthy = true;
    if (asks && !health_ask(job, targets, batch, &healthy, error))
        return false;
    if (!healthy)
        return true;
    g_autoptr(GArray) ids = batch_checks_claim(hospital, batch->id, asks || job_once(job), error);
    if (!ids || ids->len == 0)
        return ids != NULL;
    bool as_planned = false;
    if (batch->state == BATCH_CHECKING &&
        !inputs_hold_hooks(hospital, targets, batch->id, &as_planned, error))
        return false;
    /* An approver is asked once, so the sum must not wait for the job that reads fields. */
    if (batch->state == BATCH_CHECKING && batch->approval_for &&
        !keeping_read_edits(hospital, batch->id, error))
        return false;

    g_auto(Checks) checks = checks_begin(hospital, targets, batch->included, job_stopping(job));
    int64_t left_out = 0;
    if (!run_checks(&checks, hospital, ids, routes, &left_out, error))
        return false;
    if (g_cancellable_is_cancelled(job_stopping(job)))
        return batch_checks_postpone(hospital, batch->id, NULL, RETRY, error);

    /* An approver can weigh a warning. A batch that would start now can only wait for its target.
     */
    if (checks.unreachable && (batch->state == BATCH_APPROVED || !batch->approval_for)) {
        if (job_once(job))
            job_report(job, checks.unreachable);
        g_autofree char *waiting_for = g_strconcat("its target: ", checks.unreachable, NULL);
        return batch_checks_postpone(hospital, batch->id, waiting_for, RETRY, error);
    }
    fault_point("checks-done");
    log_info("batch checked", LOG_INT("batch", batch->id), LOG_INT("entries", ids->len + left_out),
             LOG_INT("left_out", left_out));
    return batch_checks_record(hospital, batch, checks.findings, checks.read_routes, error);
}

bool checks_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    for (Duration wait = 0; job_next(job, wait); wait = IDLE) {
        for (bool expired = true; expired;) {
            if (!batch_checks_expire(job_hospital(job), &expired, error))
                return false;
        }
        g_autoptr(Rows) due = batch_checks_due(job_hospital(job), error);
        if (!due)
            return false;
        for (guint i = 0; i < due->len && !g_cancellable_is_cancelled(job_stopping(job)); i++) {
            if (!check_batch(job, targets, batch_row_at(due, i), error))
                return false;
        }
    }
    return true;
}
