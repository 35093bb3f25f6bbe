/* How one kind of row is shown. The same table serves the shell and the console. JSON and CSV have
 * every field of the row's shape, whatever the columns are; but CSV has, in place of one that is
 * called `fields`, the columns that show its members. */
#pragma once

#include "ward/core/row.h"

typedef enum {
    CELL_PLAIN,   /* by the field's type: counts with separators, short times, ages */
    CELL_ID,      /* an integer without separators */
    CELL_PERCENT, /* from 0 to 100 */
    CELL_SHARE,   /* from 0 to 1, as whole percent */
    CELL_SIZE,
    CELL_MEASURED,      /* a count, with a ? while the row's field `stale` is true */
    CELL_TREND,         /* FIELD_INTS as a sparkline */
    CELL_WORD,          /* a state, reason or verdict, which the console colours by its text */
    CELL_NAME,          /* a route or source: whole if there is room, else the part that differs */
    CELL_KEY,           /* text that keeps its end when it is cut, as a member does */
    CELL_AGO,           /* an instant as its age, in one unit */
    CELL_OPTIONAL,      /* its column is left out while every cell is null */
    CELL_SUM,           /* the same for a decimal as text, with separators */
    CELL_MEMBER,        /* of a JSON object, the member that the title names; "?" if it has none */
    CELL_MEMBER_AMOUNT, /* the same, to the right */
} CellFormat;

typedef struct {
    const char *field;
    const char *title;
    CellFormat format;
    int width; /* the least that is useful */
    int grow;  /* its share of the spare room; 0 for none */
    int shed;  /* when room is short, the highest goes first; 0 always stays */
} Column;

typedef struct {
    const Shape *shape;
    const Column *columns; /* ends with a NULL field */
} Layout;

#define LAYOUT_DEFINE(name, shape, ...) \
    const Layout name = {&(shape), (const Column[]){__VA_ARGS__, {0}}}

typedef struct {
    Instant now;
    GTimeZone *zone;
    bool unicode;
} CellContext;

/* One escaped line, "-" for null. Owned by the caller. */
char *layout_cell(const Row *row, const Column *column, const CellContext *context);
bool layout_aligns_right(const Layout *layout, const Column *column);

/* Shares out `width` columns, with two between neighbours. Returns a width for each column, 0 for
 * one that is shed, as ints. rows may be NULL; else no column grows past what they need. */
GArray *layout_fit(const Layout *layout, const Rows *rows, const CellContext *context, int width);

/* The two halves of layout_fit(), for rows that come in parts. `needs` holds an int for each column
 * and starts empty; layout_measure() widens it to the titles and these rows. */
void layout_measure(const Layout *layout, const Rows *rows, const CellContext *context,
                    GArray *needs);
GArray *layout_share(const Layout *layout, const GArray *needs, int width);
