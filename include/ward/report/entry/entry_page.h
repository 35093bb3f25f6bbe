/* One entry in words, for `ward show` and the console. Each function returns new Rows of Line. A
 * labelled line has its label in the first ENTRY_LABEL_WIDTH columns. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/entries/detail.h"

enum { ENTRY_LABEL_WIDTH = 10 };

/* What failed, where, what to do and where the entry stands; the most useful lines first. */
Rows *entry_page_failure(const EntryDetail *detail, const CellContext *cells);

/* A line for each Moment: its time, then what happened. */
Rows *entry_page_timeline(const Rows *moments, const CellContext *cells);
