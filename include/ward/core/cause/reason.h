/* Classifying a cause, and what to do about each class. */
#pragma once

#include "ward/core/lifecycle.h"

#include <glib.h>

/* Applies when every part that is set matches. All parts are owned. */
typedef struct {
    char *route;     /* glob */
    char *exception; /* glob on the root or outer exception, with or without its package */
    GRegex *message; /* searched for in the template and in the wording */
    Reason reason;
} ReasonRule;

/* For a rule made with g_new0(). */
void reason_rule_free(ReasonRule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReasonRule, reason_rule_free)

/* What is stored of a cause. Borrowed; any may be NULL or empty. */
typedef struct {
    const char *route;
    const char *exception; /* the root */
    const char *template;
    const char *outer_exception; /* of the cause's first failure */
    const char *wording;
} CauseFacts;

/* The first of rules (ReasonRule pointers; may be NULL) that applies, else the built-in rules. */
Reason reason_classify(const CauseFacts *cause, const GPtrArray *rules);

/* One sentence. Static. */
const char *reason_advice(Reason reason, const CauseFacts *cause);
