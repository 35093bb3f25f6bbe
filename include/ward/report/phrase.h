/* A sentence in the making, for the pages of this folder. Each function appends to `out`. */
#pragma once

#include "ward/report/sink.h"

/* Nothing if text is NULL; else `before`, then text on one line. */
void phrase_text(GString *out, const char *before, const char *text);

/* Nothing for NONE; else `before`, then the value. */
void phrase_id(GString *out, const char *before, Id id);
void phrase_count(GString *out, const char *before, int64_t count);
void phrase_age(GString *out, const char *before, Duration age);
void phrase_time(GString *out, const char *before, Instant at, const CellContext *cells);

/* Moves `out` to a line after a label that takes ENTRY_LABEL_WIDTH columns, unless it is empty. A
 * ", " that it starts with is dropped. */
void phrase_end(GString *out, Rows *lines, Tone tone, const char *label);
