/* The overview in words. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/figures/overview.h"

/* "clears in about 2h 44m", "growing", "steady" or "empty". Owned by the caller. */
char *overview_page_outlook(const Overview *overview);

/* New Rows of Line. */
Rows *overview_page(const Overview *overview, const CellContext *cells);
