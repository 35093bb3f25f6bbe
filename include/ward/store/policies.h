/* Retry policies (docs/policies.md). The database keeps their schedule. */
#pragma once

#include "ward/store/hospital.h"

/* One small step: rescheduling, parking or planning. `worked` is false when nothing was due, or
 * another worker was taking a step. */
bool policies_step(Hospital *hospital, bool *worked, GError **error);

/* The switch for all automatic replay. `changed` is false if it already stood so. why may be NULL.
 */
bool policies_switch(Hospital *hospital, bool on, const char *why, bool *changed, GError **error);
