#include "ward/store/replay/hook_calls.h"

#include "ward/store/query.h"
#include "ward/store/replay/batch_sends.h"

SHAPE_DEFINE(hook_input_shape, HookInput, FIELD(HookInput, entry_id, INT), FIELD(HookInput, n, INT),
             FIELD(HookInput, route, TEXT), FIELD(HookInput, transport, TEXT),
             FIELD_OF(HookInput, input, rules_input_names), FIELD(HookInput, fetch_hook, TEXT),
             FIELD(HookInput, verify_hook, TEXT), FIELD(HookInput, edited, BOOL),
             FIELD(HookInput, from_table, BOOL), FIELD(HookInput, key, TEXT),
             FIELD(HookInput, reference, TEXT), FIELD(HookInput, correlation_id, TEXT),
             FIELD(HookInput, context, TEXT), FIELD(HookInput, idempotency_key, TEXT),
             FIELD(HookInput, idempotent, BOOL));

Rows *hook_calls_inputs(Hospital *hospital, const Rows *intents, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Id));
    g_autoptr(GArray) attempts = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < intents->len; i++) {
        g_array_append_val(entries, intent_at(intents, i)->entry);
        g_array_append_val(attempts, intent_at(intents, i)->attempt);
    }
    return query_rows(hospital, "hook_inputs", PG_ARGS(pg_ints(entries), pg_ints(attempts)),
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
