/* The kinds of thing that a handoff's brief tells of, and the words for each. */
#pragma once

#include "handoff_parts.h"

/* Some rows of one of a report's lists. */
typedef struct {
    const json_t *const *at;
    guint count;
} ReportRows;

typedef struct {
    const char *label;
    const char *list; /* the member of the report that has its rows */
    Tone tone;
    bool is_open; /* it needs someone; else it is a change */

    /* Which rows of the list are its own; NULL takes all. */
    bool (*takes)(const json_t *row, const Handoff *handoff);
    /* One row on a line; NULL if its rows are always summed up. */
    void (*name)(GString *out, const json_t *row, const CellContext *cells);
    /* Several on a line. */
    void (*sum)(GString *out, ReportRows rows, const CellContext *cells);
} Topic;

/* In the order in which the next shift needs them. Ends with a NULL label. */
extern const Topic handoff_topics[];
