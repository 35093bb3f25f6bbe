/* Where a hook leads, so that a batch can be held to it. */
#pragma once

#include "ward/io/hook/hook.h"

/* Both owned. */
typedef struct {
    char *digest; /* of all that decides where a call goes; credentials may change under it */
    char *place;  /* completes "hook NAME ...", and holds no secret */
} HookDestination;

HookDestination hook_destination(const HookSpec *spec);
void hook_destination_clear(HookDestination *destination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HookDestination, hook_destination_clear)
