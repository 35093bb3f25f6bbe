/* Keeping a batch to its plan while rules and configs change. */
#pragma once

#include "ward/io/hook/hook_destination.h"
#include "ward/store/hospital/hospital.h"

/* A hook or requeue statement that a batch depends on, named as a target is. */
typedef struct {
    Row row;
    Id batch;
    char *transport;
    char *name;
} BatchHook;
ROW_DECLARE(BatchHook, batch_hook)

/* Of BatchHook. */
Rows *frozen_hooks(Hospital *hospital, Id batch, GError **error);

/* The first destination given is the plan's. Another stops the batch, and clears *same. */
bool frozen_hold(Hospital *hospital, const BatchHook *hook, const HookDestination *destination,
                 bool *same, GError **error);

/* What these rules would change for the backlog and for live batches, a sentence each. */
GStrv frozen_rules_effects(Hospital *hospital, const Rules *proposed, GError **error);
