#include "ward/store/approval/batches.h"

#include "ward/store/entries/masking.h"
#include "ward/store/query.h"
#include "ward/store/scope/scope.h"

#include <inttypes.h>

const char *const batch_kind_names[] = {"replay", "discard", "resolve", "retry", NULL};
const char *const verdict_names[] = {"ok", "warn", "out", NULL};
const char *const includable_checks[] = {
    "null-value", "replay-cap", "timeout", "outcome-unknown", "too-large", "possible-copy", NULL,
};

#define BATCH(member, kind) FIELD(BatchRow, member, kind)
SHAPE_DEFINE(batch_row_shape, BatchRow, BATCH(id, INT), FIELD_OF(BatchRow, kind, batch_kind_names),
             FIELD_OF(BatchRow, state, batch_state_names), BATCH(entries, INT),
             BATCH(excluded, INT), BATCH(sent, INT), BATCH(resolved, INT), BATCH(returned, INT),
             BATCH(unsettled, INT), BATCH(parked, INT), BATCH(released, INT), BATCH(waiting, INT),
             BATCH(duplicates, INT), BATCH(requester, TEXT), BATCH(why, MASKED),
             BATCH(scope, MASKED), BATCH(requested_at, INSTANT), BATCH(causes, INT),
             BATCH(cause, INT), BATCH(cause_title, MASKED), BATCH(targets, TEXTS),
             BATCH(origin_lanes, BOOL), BATCH(unseen, BOOL), BATCH(included, TEXTS),
             BATCH(rate, INT), BATCH(canary, INT), BATCH(max_returns, REAL),
             BATCH(approval_for, TEXT), BATCH(editors, TEXTS), BATCH(expires_at, INSTANT),
             BATCH(approver, TEXT), BATCH(approved_at, INSTANT), BATCH(emergency, BOOL),
             BATCH(countersigner, TEXT), BATCH(in_canary, BOOL), BATCH(awaits_pass, BOOL),
             BATCH(stopped, BOOL), BATCH(state_why, MASKED), BATCH(waiting_for, MASKED),
             BATCH(pace, REAL), FIELD_NAMED(BatchRow, time_left, DURATION, "time_left_seconds"),
             BATCH(started_at, INSTANT), BATCH(ended_at, INSTANT), BATCH(previous, INT),
             BATCH(previous_sent, INT), BATCH(previous_resolved, INT),
             BATCH(previous_returned, INT), BATCH(checks, JSON), BATCH(previous_shared, TEXT),
             BATCH(checked, BOOL), BATCH(not_before, INSTANT), BATCH(not_after, INSTANT),
             FIELD_NAMED(BatchRow, retry_canary, DURATION, "retry_canary_seconds"),
             BATCH(when_healthy, TEXT), BATCH(scheduled_at, INSTANT), BATCH(failed_canaries, INT),
             BATCH(retried, INT), BATCH(faltered, BOOL), BATCH(by_cause, JSON), BATCH(stake, TEXT),
             BATCH(amounts, JSON), BATCH(folded, INT), BATCH(awaited, TEXT));

SHAPE_DEFINE(check_row_shape, CheckRow, FIELD(CheckRow, name, TEXT),
             FIELD_OF(CheckRow, verdict, verdict_names), FIELD(CheckRow, entries, INT),
             FIELD(CheckRow, sentence, TEXT), FIELD(CheckRow, includable, BOOL));

SHAPE_DEFINE(batch_route_shape, BatchRoute, FIELD(BatchRoute, batch, INT),
             FIELD(BatchRoute, route, INT), FIELD(BatchRoute, transport, TEXT),
             FIELD(BatchRoute, cluster, TEXT), FIELD(BatchRoute, target, TEXT),
             FIELD(BatchRoute, target_words, TEXT), FIELD(BatchRoute, reader, TEXT),
             FIELD(BatchRoute, unseen, BOOL), FIELD(BatchRoute, group, TEXT),
             FIELD(BatchRoute, origin_transport, TEXT), FIELD(BatchRoute, origin_cluster, TEXT),
             FIELD(BatchRoute, origin, TEXT));

static json_t *actors_of(const Hospital *hospital, const FilterTerm *term)
{
    json_t *names = json_array();
    for (guint i = 0; i < term->values->len; i++) {
        const FilterValue *value = filter_value(term, i);
        const bool is_me = value->person == PERSON_ME;
        json_array_append_new(names,
                              json_string(is_me ? hospital_info(hospital)->login : value->text));
    }
    return json_pack("{s:b, s:o}", "negated", term->negated, "names", names);
}

Rows *batches_find(Hospital *hospital, const Filter *filter, bool folded, int64_t limit,
                   GError **error)
{
    json_auto_t *terms = json_array();
    for (guint i = 0; filter && i < filter->terms->len; i++) {
        const FilterTerm *term = filter_term(filter, i);
        if (term->kind == TERM_ACTOR) {
            json_array_append_new(terms, actors_of(hospital, term));
        } else if (term->negated || (term->kind != TERM_TEXT && term->kind != TERM_ID)) {
            error_set(error, ERROR_USAGE,
                      "batches cannot be filtered by %s%s:\n"
                      "hint: choose them by requester: actor:LOGIN, actor:me or actor:policy",
                      term->negated ? "not:" : "", filter_term_names[term->kind]);
            return NULL;
        }
    }
    g_autofree char *actors = json_dumps(terms, JSON_COMPACT);
    return query_rows(hospital, "batches",
                      PG_ARGS(pg_int(NONE), pg_int(limit), pg_ints(scope_of(hospital)->routes),
                              pg_text(actors), pg_bool(folded)),
                      &batch_row_shape, error);
}

Rows *batches_list(Hospital *hospital, int64_t limit, GError **error)
{
    return batches_find(hospital, NULL, false, limit, error);
}

static void mask_titles(const Hospital *hospital, json_t *causes)
{
    for (size_t i = 0; i < json_array_size(causes); i++)
        masking_json(hospital_rules(hospital)->mask,
                     json_object_get(json_array_get(causes, i), "title"));
}

BatchRow *batches_get(Hospital *hospital, Id batch, GError **error)
{
    g_autoptr(Rows) rows =
        query_rows(hospital, "batches",
                   PG_ARGS(pg_int(batch), pg_int(1), pg_ints(NULL), pg_text("[]"), pg_bool(false)),
                   &batch_row_shape, error);
    if (rows && rows->len == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "there is no batch %" PRId64 "\nhint: see: ward batch list", batch);
    if (!rows || rows->len == 0)
        return NULL;
    mask_titles(hospital, batch_row_at(rows, 0)->by_cause);
    return g_ptr_array_steal_index(rows, 0);
}

Rows *batches_checks(Hospital *hospital, Id batch, GError **error)
{
    return query_rows(hospital, "batch_checks", PG_ARGS(pg_int(batch)), &check_row_shape, error);
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    batch_row_free(draft->batch);
    g_clear_pointer(&draft->checks, g_ptr_array_unref);
    g_clear_pointer(&draft->going, g_array_unref);
    g_clear_pointer(&draft->routes, g_ptr_array_unref);
    g_free(draft);
}

/* The first row of a dry run's result. */
typedef struct {
    Row row;
    GArray *going;
    GArray *cause_ids;
} DraftHead;
static SHAPE_DEFINE(draft_head_shape, DraftHead, FIELD(DraftHead, going, INTS),
                    FIELD(DraftHead, cause_ids, INTS));

#define TIMING_ARGS(timing)                                          \
    pg_instant((timing).not_before), pg_instant((timing).not_after), \
        pg_duration((timing).retry_canary), pg_text((timing).when_healthy)

static void describe_request(Hospital *hospital, const ReplayRequest *request, BatchRow *batch)
{
    const ReplayRules *usual = &hospital_rules(hospital)->replay;
    batch->requester = g_strdup(hospital_info(hospital)->login);
    batch->included = g_strdupv((GStrv)request->included);
    batch->rate = request->rate == NONE ? usual->rate : request->rate;
    batch->not_before = request->timing.not_before;
    batch->not_after = request->timing.not_after;
    batch->retry_canary = request->timing.retry_canary;
    batch->when_healthy = g_strdup(request->timing.when_healthy);
    batch->max_returns = usual->max_returns;
    batch->sent = batch->resolved = batch->returned = batch->unsettled = 0;
    batch->parked = batch->released = batch->duplicates = 0;
    batch->failed_canaries = batch->retried = 0;
}

/* The routes come in the order of their targets. */
static void describe_targets(const Rows *routes, BatchRow *batch)
{
    g_autoptr(GStrvBuilder) targets = g_strv_builder_new();
    batch->origin_lanes = routes->len > 0;
    for (guint i = 0; i < routes->len; i++) {
        const BatchRoute *route = batch_route_at(routes, i);
        if (i == 0 ||
            !g_str_equal(route->target_words, batch_route_at(routes, i - 1)->target_words))
            g_strv_builder_add(targets, route->target_words);
        batch->origin_lanes &= g_strcmp0(route->target_words, route->origin) == 0;
        batch->unseen |= route->unseen;
    }
    batch->targets = g_strv_builder_end(targets);
}

Draft *batches_draft(Hospital *hospital, const Selection *entries, const ReplayRequest *request,
                     GError **error)
{
    int64_t canary = NONE;
    if (!query_int(hospital, "batch_timed_canary",
                   PG_ARGS(pg_int(request->canary), TIMING_ARGS(request->timing)), &canary, error))
        return NULL;
    g_autoptr(PgResult) result = query_result(
        hospital, "batch_draft",
        PG_ARGS(pg_ints(entries->ids), pg_text(request->other_target), pg_texts(request->included)),
        error);
    if (!result)
        return NULL;
    g_autoptr(Rows) heads = pg_get_rows(result, &draft_head_shape);
    g_autoptr(Rows) batches = query_read(hospital, result, &batch_row_shape);
    const DraftHead *head = (const DraftHead *)rows_at(heads, 0);

    g_autoptr(Draft) draft = g_new0(Draft, 1);
    draft->batch = g_ptr_array_steal_index(batches, 0);
    draft->going = g_array_ref(head->going);
    draft->checks = pg_get_rows(result, &check_row_shape);
    g_ptr_array_remove_index(draft->checks, 0);
    draft->routes = query_rows(hospital, "batch_draft_routes",
                               PG_ARGS(pg_ints(head->cause_ids), pg_text(request->other_target)),
                               &batch_route_shape, error);
    if (!draft->routes)
        return NULL;
    draft->batch->entries = draft->batch->waiting = draft->going->len;
    mask_titles(hospital, draft->batch->by_cause);
    draft->batch->canary = canary;
    describe_request(hospital, request, draft->batch);
    describe_targets(draft->routes, draft->batch);
    return g_steal_pointer(&draft);
}

bool batches_draft_causes(Hospital *hospital, Draft *draft, const ReplayRequest *request,
                          GError **error)
{
    g_autoptr(BatchRow) found = batch_row_of(query_row(
        hospital, "batch_draft_causes",
        PG_ARGS(pg_ints(draft->going), pg_text(request->other_target)), &batch_row_shape, error));
    if (!found)
        return false;
    mask_titles(hospital, found->by_cause);
    json_decref(draft->batch->by_cause);
    draft->batch->by_cause = g_steal_pointer(&found->by_cause);
    g_free(draft->batch->stake);
    draft->batch->stake = g_steal_pointer(&found->stake);
    json_decref(draft->batch->amounts);
    draft->batch->amounts = g_steal_pointer(&found->amounts);
    return true;
}

Change *batches_request(Hospital *hospital, const Selection *entries, const ReplayRequest *request,
                        GError **error)
{
    return change_of(
        query_row(hospital, "batch_request",
                  PG_ARGS(pg_ints(entries->ids), pg_ints(entries->versions), pg_text(request->why),
                          pg_text(request->scope), pg_text(request->other_target),
                          pg_texts(request->included), pg_int(request->rate),
                          pg_int(request->canary), TIMING_ARGS(request->timing)),
                  &change_shape, error));
}

bool batches_steer(Hospital *hospital, Id batch, Steer steer, const char *why, GError **error)
{
    static const char *const queries[] = {
        [STEER_APPROVE] = "batch_approve", [STEER_SELF_APPROVE] = "batch_self_approve",
        [STEER_REJECT] = "batch_reject",   [STEER_PAUSE] = "batch_pause",
        [STEER_RESUME] = "batch_resume",   [STEER_PASS] = "batch_pass",
        [STEER_CANCEL] = "batch_cancel",   [STEER_COUNTERSIGN] = "batch_countersign",
        [STEER_RETRY] = "batch_retry",
    };
    return query_run(hospital, queries[steer], PG_ARGS(pg_int(batch), pg_text(why)), error);
}

bool batches_slow(Hospital *hospital, Id batch, int64_t rate, const char *why, GError **error)
{
    return query_run(hospital, "batch_slow", PG_ARGS(pg_int(batch), pg_int(rate), pg_text(why)),
                     error);
}

SHAPE_DEFINE(batch_retry_shape, BatchRetry, FIELD(BatchRetry, again, INT),
             FIELD(BatchRetry, in_doubt, INT), FIELD(BatchRetry, canary, INT));

BatchRetry *batch_retry_preview(Hospital *hospital, Id batch, GError **error)
{
    return batch_retry_of(query_row(hospital, "batch_retry_preview", PG_ARGS(pg_int(batch)),
                                    &batch_retry_shape, error));
}

SHAPE_DEFINE(batch_evidence_shape, BatchEvidence, FIELD(BatchEvidence, confirmed, INT),
             FIELD(BatchEvidence, consumed, INT), FIELD(BatchEvidence, quiet, INT));

BatchEvidence *batch_evidence_get(Hospital *hospital, Id batch, GError **error)
{
    return batch_evidence_of(query_row(hospital, "batch_evidence", PG_ARGS(pg_int(batch)),
                                       &batch_evidence_shape, error));
}
