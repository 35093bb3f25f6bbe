/* Where the targets that the rules name lead. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    char *section;   /* the label of its [route] */
    char *said;      /* as written there */
    char *transport; /* NULL when clusters of several have that label */
    char *cluster;
    char *name;
    bool met;     /* a worker has met the cluster */
    bool assumed; /* neither the rule nor a route says which cluster, so it is the default */
} RuleTarget;
ROW_DECLARE(RuleTarget, rule_target)

/* Of RuleTarget. */
Rows *rule_targets_list(Hospital *hospital, GError **error);
