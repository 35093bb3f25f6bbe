/* The sections and keys of the rules file. Private to the rules. */
#pragma once

#include "ward/core/ini.h"

typedef enum {
    SECTION_APPROVAL,
    SECTION_REPLAY,
    SECTION_CAUSES,
    SECTION_RETENTION,
    SECTION_MASK,
    SECTION_ROUTE,
    SECTION_POLICY,
    SECTION_ALERT,
    SECTION_PATTERN,
    SECTION_REASON,
    SECTION_DIALECT,
    SECTION_COUNT,
} RulesSection;

/* Indexed by RulesSection. */
extern const IniSchema rules_schemas[];

static inline RulesSection rules_section_kind(const IniSection *section)
{
    return (RulesSection)(section->schema - rules_schemas);
}
