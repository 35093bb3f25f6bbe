/* A handoff's report as words and tables, which each format then lays out. Every string is escaped
 * for a terminal, but not yet for Markdown or HTML. */
#pragma once

#include "ward/report/handoff/handoff_page.h"

enum { HANDOFF_FIGURE_COUNT = 6 };

typedef enum {
    VALUE_TEXT,
    VALUE_PROSE,  /* too long for a column of a terminal, and too important to cut */
    VALUE_DETAIL, /* an audit record's detail, as prose */
    VALUE_TIME,
    VALUE_ID, /* from here on, numbers */
    VALUE_COUNT,
    VALUE_AGE,
} ValueKind;

typedef struct {
    const char *field;
    const char *title;
    ValueKind kind;
} HandoffColumn;

typedef struct {
    const char *title;
    bool urgent;
    const HandoffColumn *columns; /* ends with a NULL field */
    GPtrArray *rows;              /* of GStrv, one cell for each column; "" for no value */
    char *more;                   /* says how many rows were left out, or NULL */
} HandoffSection;

typedef struct {
    char *title;
    char *period;
    char *parties; /* these two are NULL in a draft */
    char *message; /* may have several lines */
    char *figures[HANDOFF_FIGURE_COUNT];
    char *standing;
    GArray *sections; /* of HandoffSection: those that have rows */
    char *quiet;      /* names those that have none, or NULL */
    char *chain;
} HandoffDocument;

/* The sum that the figures make: start + arrived + reopened - resolved - discarded = end. */
extern const char *const handoff_figure_labels[HANDOFF_FIGURE_COUNT];
extern const char *const handoff_figure_signs[HANDOFF_FIGURE_COUNT];

HandoffDocument *handoff_document_new(const Handoff *handoff, const CellContext *cells);
void handoff_document_free(HandoffDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HandoffDocument, handoff_document_free)
