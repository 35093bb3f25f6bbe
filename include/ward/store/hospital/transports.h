/* What the hospital knows of each transport. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* As in Transport. All borrowed. */
typedef struct {
    const char *name;
    const char *noun;
    const char *const *traits;
    const char *name_pattern;
    const char *name_hint;
    int window;
} TransportFacts;

/* Needs the role worker. */
bool transports_register(Hospital *hospital, const TransportFacts *facts, GError **error);
