/* Telling dead letters apart when nothing recorded an error: by why the broker gave each up, and
 * by what kind of message it is. */
#pragma once

#include "ward/core/letter/failure.h"
#include "ward/core/rules/rules.h"

#define ERRORLESS_TEXT "No error recorded"

/* "No error recorded (rejected): OrderPlaced", already masked. NULL for a failure with an error,
 * and for one without a death whose route names no `kind`. Owned by the caller. */
char *errorless_describe(const Failure *failure, const Record *record, const Rules *rules);
