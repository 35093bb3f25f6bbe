/* A handoff's report for people. Results are owned by the caller. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/handoff/handoff.h"

/* Of Line, with tables fitted to `width` columns. */
Rows *handoff_page_lines(const Handoff *handoff, const CellContext *cells, int width);

char *handoff_page_markdown(const Handoff *handoff, const CellContext *cells);

/* One file, without scripts or links to other files. */
char *handoff_page_html(const Handoff *handoff, const CellContext *cells);
