/* What a dialect says of a dead letter besides the fields of a failure. */
#pragma once

#include "ward/core/letter/record.h"

/* A JSON object with `handler` and `message_id`, where the record has them; NULL for a dialect that
 * has neither. Owned by the caller. */
char *dialect_context(const Record *record, const char *dialect);
