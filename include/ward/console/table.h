/* Rows under a line of headings, with a cursor that stays on its row when the rows are replaced. */
#pragma once

#include "ward/console/canvas.h"
#include "ward/console/request.h"

typedef struct Table Table;

/* `key` names the field that tells rows apart; with NULL the cursor keeps its place instead. */
Table *table_new(const Layout *layout, const char *key);
void table_free(Table *table);

/* Other columns for the same kind of row. */
void table_set_layout(Table *table, const Layout *layout);

/* Takes its own reference to rows, and never changes them. */
void table_set_rows(Table *table, Rows *rows);

/* Shows only the rows in whose cells every word of text occurs. NULL shows all. */
void table_set_search(Table *table, const char *text, const CellContext *cells);

/* The rows that are shown, in their order. Borrowed; NULL where there is none. */
int table_count(const Table *table);
const Row *table_row(const Table *table, int index);
const Row *table_current(const Table *table);

int table_cursor(const Table *table);
void table_move_to(Table *table, int index);

/* Rows stay in the order given until the person sorts them, or this does. */
void table_sort(Table *table, const char *field, bool descending);

/* Rows for which this boolean field is true go last, however the table sorts. */
void table_keep_last(Table *table, const char *field);

/* For rows that come sorted: the table only shows the arrow, and leaves sorting to the view. */
void table_show_order(Table *table, const char *field, bool descending);

/* The field whose heading is at that place, or NULL. */
const char *table_heading_at(const Table *table, int x, int y);

/* What a view adds to the rows. Each member may be NULL. */
typedef struct View View;
typedef struct {
    const View *view;
    bool (*marked)(const View *view, const Row *row);
    Style (*style)(const View *view, const Row *row, const Column *column, Style usual);
    const char *(*shorter)(const Row *row,
                           const Column *column); /* for a cell that is cut, or NULL */
} TableDecor;

void table_decorate(Table *table, TableDecor decor);

bool table_is_marked(const Table *table, const Row *row);

/* For rows that are a window on a longer list: moves by a line or a page, and returns how many
 * steps went past the edge, negative upward. */
int table_step(Table *table, Request request);
bool table_is_step(Request request);

/* Only a focused table shows its cursor. */
void table_draw(Table *table, Rect area, const CellContext *cells, bool focused);

/* Moves, sorts, and follows a click. False for anything else, and for a click on the cursor's row,
 * which the frame then turns into REQUEST_OPEN. */
bool table_handle(Table *table, const Event *event);
bool table_is_cursor_at(const Table *table, int x, int y);

/* The cursor's row, its cells parted by tabs; or NULL. Owned by the caller. */
char *table_current_text(const Table *table, const CellContext *cells);
