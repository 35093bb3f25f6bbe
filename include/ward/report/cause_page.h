/* One cause, for people and for programs. Both results are owned by the caller. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/causes/cause_detail.h"

/* Of Line. */
Rows *cause_page_lines(const CauseDetail *detail, const CellContext *cells);

/* The fields of a CauseRow, and then the detail's lists. */
Row *cause_page_row(const CauseDetail *detail);
