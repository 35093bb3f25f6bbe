/* Text in rows and cells, as a spreadsheet saves it or a person types it. */
#pragma once

#include "ward/core/types.h"

typedef struct {
    const char *text; /* never empty */
    guint row;        /* from 0, counting only those that have a cell */
    guint column;     /* from 0 */
} Cell;

/* Borrows its text. */
typedef struct {
    const char *text;
    char separator;
    guint cells; /* that are not empty */
    guint rows;
} Sheet;

/* Commas, semicolons, tabs or bars part the cells, or else spaces if there is only one line. False
 * if a quote is left open. */
bool cells_survey(const char *text, Sheet *sheet);

typedef struct {
    const char *at; /* nothing before it is read again; NULL after an open quote */
    char separator;
    GString *typed;
    Cell cell;
    guint row, column; /* of `at` */
    bool row_has_cell;
} CellReader;

CellReader cells_begin(const Sheet *sheet);
void cells_clear(CellReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CellReader, cells_clear)

/* The next cell that is not empty, or NULL. Borrowed until the next call. */
const Cell *cells_next(CellReader *reader);
