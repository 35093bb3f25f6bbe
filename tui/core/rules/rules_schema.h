/* The sections and keys of the rules file. Private to the rules. */
#pragma once

#include "ward/core/rules/ini.h"

typedef enum {
    SECTION_APPROVAL,
    SECTION_REPLAY,
    SECTION_CAUSES,
    SECTION_RETENTION,
    SECTION_MASK,
    SECTION_LINKS,
    SECTION_ROUTE,
    SECTION_POLICY,
    SECTION_ALERT,
    SECTION_PATTERN,
    SECTION_REASON,
    SECTION_DIALECT,
    SECTION_TEAM,
    SECTION_COUNT,
} RulesSection;

/* Indexed by RulesSection. */
typedef enum {
    POLICY_CONTINUOUS,
    POLICY_TIMES,
    POLICY_SCHEDULE,
    POLICY_LINEAR,
    POLICY_EXPONENTIAL,
    POLICY_RANDOM,
    POLICY_DELAYS,
    POLICY_ABORT,
} PolicyKind;

typedef enum {
    ALERT_BACKLOG,
    ALERT_OLDEST,
    ALERT_ARRIVALS,
    ALERT_NEW_CAUSE,
    ALERT_REGRESSION,
    ALERT_PAUSED,
    ALERT_APPROVAL,
    ALERT_LAG,
    ALERT_GAP,
    ALERT_FOREIGN_MARKER,
    ALERT_OVERDUE,
    ALERT_BATCH_DONE,
    ALERT_HANDOFF,
    ALERT_COUNT,
} AlertWhen;

/* Indexed by PolicyKind and ended by NULL. */
extern const char *const rules_policy_names[];

extern const IniSchema rules_schemas[];

static inline RulesSection rules_section_kind(const IniSection *section)
{
    return (RulesSection)(section->schema - rules_schemas);
}
