#include "ward/store/replay/hook_calls.h"

#include "ward/store/query.h"

SHAPE_DEFINE(hook_input_shape, HookInput, FIELD(HookInput, entry_id, INT), FIELD(HookInput, n, INT),
             FIELD(HookInput, route, TEXT), FIELD(HookInput, transport, TEXT),
             FIELD_OF(HookInput, input, rules_input_names), FIELD(HookInput, fetch_hook, TEXT),
             FIELD(HookInput, verify_hook, TEXT), FIELD(HookInput, edited, BOOL),
             FIELD(HookInput, from_table, BOOL), FIELD(HookInput, key, TEXT),
             FIELD(HookInput, reference, TEXT), FIELD(HookInput, correlation_id, TEXT),
             FIELD(HookInput, context, TEXT), FIELD(HookInput, idempotency_key, TEXT),
             FIELD(HookInput, idempotent, BOOL));

Rows *hook_calls_input(Hospital *hospital, Id entry, int64_t attempt, GError **error)
{
    return query_rows(hospital, "hook_input", PG_ARGS(pg_int(entry), pg_int(attempt)),
                      &hook_input_shape, error);
}

bool hook_calls_withdraw(Hospital *hospital, Id chunk, const HookInput *input, const char *problem,
                         GError **error)
{
    return query_run(hospital, "withdraw_attempt",
                     PG_ARGS(pg_int(chunk), pg_int(input->entry_id), pg_text(input->verify_hook),
                             pg_text(problem)),
                     error);
}

Rows *hook_calls_claim(Hospital *hospital, const char *const *hooks, GError **error)
{
    return query_rows(hospital, "claim_verifications", PG_ARGS(pg_texts(hooks)), &hook_input_shape,
                      error);
}

bool hook_calls_confirm(Hospital *hospital, const HookInput *input, GError **error)
{
    return query_run(hospital, "confirm_verified",
                     PG_ARGS(pg_int(input->entry_id), pg_int(input->n)), error);
}
