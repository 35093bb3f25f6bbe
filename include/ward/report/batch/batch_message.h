/* A batch for someone who is not at a terminal. */
#pragma once

#include "ward/report/batch/batch_report.h"

/* Where it stands and, if `in_full`, all that a decision needs and the commands that make it. The
 * lines are masked and escaped. Owned by the caller. */
char *batch_message(const BatchRow *batch, const Rows *checks, bool in_full, const Mask *mask,
                    const CellContext *context);
