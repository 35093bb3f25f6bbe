/* The overview in words. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/figures/overview.h"

/* "clears in about 5m", "not clearing", or how much of it is each. Owned by the caller. */
char *overview_page_outlook(const Overview *overview);

/* New Rows of Line. */
Rows *overview_page(const Overview *overview, const CellContext *cells);

/* "last failure 40s ago, lag 12"; empty if nothing has failed. lag_words may be NULL. Owned. */
char *overview_page_pulse(Instant last_failure, const char *lag_words, Instant now);
