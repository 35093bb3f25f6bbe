/* A hook, or a table's requeue statement, as a target. The value of a record that is sent here is
 * the call's body, and its headers are the call's values; its marker is the value "marker". Such a
 * target cannot be searched, so a send that is in doubt stays unknown. */
#pragma once

#include "ward/io/hook/hook.h"
#include "ward/transport/target.h"

/* A record with this header does no harm if it is taken twice. It is not one of the values. */
#define HOOK_TARGET_IDEMPOTENT "ward-idempotent"

/* For the transport "hook" the name is a hook's, and for "table" a route's. NULL when the config
 * lacks it. A SQL hook that names no database runs in hospital_database. */
Target *hook_target_new(const Config *config, TargetName name, const char *hospital_database,
                        SendStop stop);

/* Borrowed. */
const HookSpec *hook_target_spec(const Target *target);

/* Calls the hook with a question instead of a replay. A URL gets the body only if the config gives
 * it a method that takes one. Owned by the caller. */
Outcome *hook_target_ask(Target *target, const Record *call, GCancellable *cancellable);
