/* Text in rows and cells, as a spreadsheet saves it or a person types it. */
#pragma once

#include "ward/core/types.h"

typedef struct {
    const char *text; /* never empty */
    guint row;        /* from 0, counting only those that have a cell */
    guint column;     /* from 0 */
} Cell;

/* The cells that are not empty, of Cell, in the order of the text. Their texts go into `strings`.
 * Commas, semicolons, tabs or bars part them, or else spaces if there is only one line. NULL if a
 * quote is left open. */
GArray *cells_split(const char *text, GStringChunk *strings);
