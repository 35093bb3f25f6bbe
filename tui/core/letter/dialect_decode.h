/* Turning the fields that a dialect wrote into a Failure. For core/dialect*.c only. */
#pragma once

#include "dialect_table.h"
#include "ward/core/letter/failure.h"

/* Leaves the dialect, route and marker to the caller, who owns the result. */
Failure *dialect_decode(const Dialect *dialect, const Findings *findings, const Record *record,
                        Instant now);
