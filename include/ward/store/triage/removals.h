/* Discarded entries whose failed work is to be removed from its broker. Needs the role worker. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    Id entry;
    char *transport;
    char *cluster;
    char *target;
    char *reference; /* of its latest failure */
} Removal;
ROW_DECLARE(Removal, removal)

/* Some that are due, those of one target together. */
Rows *removals_next(Hospital *hospital, GError **error);

/* For each entry, why its work was left where it is, or "" if it is gone. The list ends in NULL. */
bool removals_end(Hospital *hospital, const GArray *entries, const char *const *reasons,
                  GError **error);
