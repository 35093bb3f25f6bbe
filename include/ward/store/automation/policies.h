/* Retry policies (docs/guide/policies.md). The database keeps their schedule. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* One small step: rescheduling, parking or planning. `worked` is false when nothing was due, or
 * another worker was taking a step. */
bool policies_step(Hospital *hospital, bool *worked, GError **error);

/* What an action would put in the care of policies. */
typedef struct {
    Row row;
    int64_t entries;
    int64_t parked;     /* those of them that a check would leave out */
    char *approval_for; /* why that needs a second login, or NULL */
} RetryPreview;
ROW_DECLARE(RetryPreview, retry_preview)

/* The arguments are those of preview_retry() in SQL; ids and reason may be NULL. */
RetryPreview *policies_preview(Hospital *hospital, const char *action, const GArray *ids,
                               const char *reason, GError **error);

/* The retry batch that this login's last action made, or NONE. */
bool policies_asked(Hospital *hospital, Id *batch, GError **error);

/* The switch for all automatic replay. `changed` is false if it already stood so. why may be NULL.
 */
bool policies_switch(Hospital *hospital, bool on, const char *why, bool *changed, GError **error);
