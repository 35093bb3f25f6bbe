/* The hospital's side of calling an attempt's hooks. Needs the role worker. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* Unmasked: it goes to hooks, and never to a person. */
typedef struct {
    Row row;
    Id entry_id;
    int64_t n; /* of the attempt */
    char *route;
    char *transport; /* of the target */
    RouteInput input;
    char *fetch_hook;
    char *verify_hook;
    bool edited;
    bool from_table;
    bool idempotent;
    char *key; /* escaped, and cut to 255 bytes */
    char *reference;
    char *correlation_id;
    char *context; /* a JSON object */
    char *idempotency_key;
} HookInput;
ROW_DECLARE(HookInput, hook_input)

/* Of HookInput: one for each Intent. Its entry_id is NONE if the attempt is gone. */
Rows *hook_calls_inputs(Hospital *hospital, const Rows *intents, GError **error);

/* Takes an entry out of its batch, unsent: resolved when `problem` is NULL, and else held. */
bool hook_calls_withdraw(Hospital *hospital, Id chunk, const HookInput *input, const char *problem,
                         GError **error);

/* Of HookInput: sent attempts that one of these verify hooks is due to be asked about. */
Rows *hook_calls_claim(Hospital *hospital, const char *const *hooks, GError **error);
bool hook_calls_confirm(Hospital *hospital, const HookInput *input, GError **error);
