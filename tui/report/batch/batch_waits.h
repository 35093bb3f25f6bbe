/* What a batch's report says of its window and its tries. */
#pragma once

#include "ward/report/batch/batch_report.h"

bool batch_waits_retries(const BatchRow *batch);
void batch_waits_plan(Rows *lines, const BatchRow *batch, const CellContext *context);
void batch_waits_progress(Rows *lines, const BatchRow *batch);
