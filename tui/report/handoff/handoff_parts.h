/* The two halves of a handoff's paper: the brief on its first screen, and the tables below. */
#pragma once

#include "ward/report/handoff/handoff_page.h"

/* Members of a report. Each gives NONE or NULL for one that is absent. */
int64_t reported_number(const json_t *object, const char *field);
const char *reported_text(const json_t *object, const char *field);
Instant reported_time(const json_t *object, const char *field);

/* What needs someone, and what changed. */
typedef struct Brief Brief;

Brief *brief_new(const Handoff *handoff, const CellContext *cells);
void brief_free(Brief *brief);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Brief, brief_free)

/* The lines that it takes with each kind of thing summed up on one. */
int brief_least_height(const Brief *brief);

/* Spends `spare` more lines on naming things one by one. */
void brief_write(Brief *brief, Paper *paper, int spare);

void handoff_add_tables(Paper *paper, const json_t *report, GTimeZone *zone);
