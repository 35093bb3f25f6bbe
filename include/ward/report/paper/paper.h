/* A report as words and tables, which each format then lays out. Every string in it is escaped for
 * a terminal, but not yet for Markdown or HTML. */
#pragma once

#include "ward/report/sink.h"

typedef enum {
    VALUE_TEXT,
    VALUE_NAME,   /* cut in the middle, because names often start alike */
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
} TableColumn;

typedef struct {
    Row row;
    Tone tone;
    char *label;
    char *text;
    bool terse; /* a terminal cuts it to one line */
} Point;
ROW_DECLARE(Point, point)

typedef enum { BLOCK_TEXT, BLOCK_QUOTE, BLOCK_POINTS, BLOCK_TABLE, BLOCK_CURVE } BlockKind;

typedef struct {
    BlockKind kind;
    char *title; /* may be NULL */
    Tone tone;
    bool close; /* a terminal leaves no empty line before it */
    char *text; /* of a text or a quote; for the others a remark below them, or NULL */

    Rows *points;               /* of Point */
    const TableColumn *columns; /* ends with a NULL field */
    GPtrArray *cells;           /* a GStrv for each row; "" for no value */
    GArray *curve;              /* of int64_t, evenly spread from one end to the other */
    char *ends[2];
} Block;

typedef struct {
    char *title;
    GPtrArray *blocks; /* of Block */
} Paper;

Paper *paper_new(const char *title);
void paper_free(Paper *paper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paper, paper_free)

/* Copies title and text, which may be NULL. The block is the paper's, with all it is given. */
Block *paper_add(Paper *paper, BlockKind kind, Tone tone, const char *title, const char *text);
Point *block_add_point(Block *block, Tone tone, const char *label, const char *text);

/* The results from here on are owned by the caller. */

/* "Mar 01 15:05": always with the day, since a report is read again later. "" for NONE. */
char *paper_time(Instant at, GTimeZone *zone);

/* A curve as `width` characters. */
char *paper_sparkline(const GArray *curve, int width, bool unicode);

/* Of Line, fitted to `width` columns. */
Rows *paper_lines(const Paper *paper, int width, bool unicode);

/* CommonMark with GitHub's tables. */
char *paper_markdown(const Paper *paper);

/* One file, without scripts or links to other files. */
char *paper_html(const Paper *paper);
