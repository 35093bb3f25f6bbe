/* What a dialect says of a dead letter besides the fields of a failure. */
#pragma once

#include "ward/core/letter/record.h"

/* The values of a context's "dead_letter": how it differs from its origin's record. */
#define FLAW_NO_KEY "lacks the key"
#define FLAW_NO_HEADERS "lacks the headers"
#define FLAW_BASE64 "has base64 in place of the bytes"

/* A JSON object with `handler`, `message_id` and `dead_letter`, where they apply; NULL if none
 * does. Owned by the caller. */
char *dialect_context(const Record *record, const char *dialect);
