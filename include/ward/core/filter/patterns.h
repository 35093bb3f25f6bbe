/* What the values of filter terms stand for. Every result is owned by the caller. */
#pragma once

#include <glib.h>

/* In a glob, * is any run of characters and \* is a star. The same as a pattern for LIKE. */
char *pattern_of_glob(const char *glob);

/* One trace has several spellings, by the tracer that shows it. All are in lower case. */
typedef struct {
    GStrv wholes;
    char *low_half; /* for a 64-bit id: how a 128-bit id of the same trace ends; else NULL */
} TraceSpellings;

/* `typed` is an id, or a whole traceparent, b3 or X-Ray header. */
TraceSpellings pattern_of_trace(const char *typed);
void trace_spellings_clear(TraceSpellings *spellings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TraceSpellings, trace_spellings_clear)
