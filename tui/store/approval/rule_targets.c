#include "ward/store/approval/rule_targets.h"

#include "ward/store/query.h"

SHAPE_DEFINE(rule_target_shape, RuleTarget, FIELD(RuleTarget, section, TEXT),
             FIELD(RuleTarget, said, TEXT), FIELD(RuleTarget, transport, TEXT),
             FIELD(RuleTarget, cluster, TEXT), FIELD(RuleTarget, name, TEXT),
             FIELD(RuleTarget, met, BOOL), FIELD(RuleTarget, assumed, BOOL));

Rows *rule_targets_list(Hospital *hospital, GError **error)
{
    return query_rows(hospital, "rule_targets", NULL, &rule_target_shape, error);
}
