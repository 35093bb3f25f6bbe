/* A hook, or a table's requeue statement, as a target. The value of a record that is sent here is
 * the call's body, and its headers are the call's values; its marker is the value "marker". Such a
 * target cannot be searched, so a send that is in doubt stays unknown. */
#pragma once

#include "ward/io/hook/hook.h"
#include "ward/transport/transport.h"

/* A record with this header does no harm if it is taken twice. It is not one of the values. */
#define HOOK_TARGET_IDEMPOTENT "ward-idempotent"

/* The link of a transport whose targets are such calls. */
typedef struct {
    Link link;
    Reach reach;
} HookLink;

Link *hook_link_new(const Reach *reach, Target *(*open_target)(Link *link, const char *name));

/* NULL for a NULL spec. A SQL hook that names no database runs in the hospital's. */
Target *hook_target_new(const Reach *reach, const HookSpec *spec, const char *name);

/* Borrowed. */
const HookSpec *hook_target_spec(const Target *target);

/* Calls the hook with a question instead of a replay. A URL gets the body only if the config gives
 * it a method that takes one. Owned by the caller. */
Outcome *hook_target_ask(Target *target, const Record *call, GCancellable *cancellable);
