/* Whether failed work may have been done all the same, as its exception chain tells. */
#pragma once

#include "ward/core/letter/failure.h"
#include "ward/core/span.h"

/* The texts are the parts of one failure: exception names, messages and a trace, of any bytes. */
Effect effect_of(const Span *texts, size_t count);

/* Whether any string of a report's history tells of a call that ended without an answer.
 * context is the JSON that holds it, and may be NULL. */
bool effect_in_history(const char *context);
