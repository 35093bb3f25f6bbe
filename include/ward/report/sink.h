/* Where a command's results go. Every sink escapes what it is given. Each function returns false
 * once the reader has gone or the write has failed, so that a long listing can stop. */
#pragma once

#include "ward/report/layout.h"

#include <stdio.h>

typedef enum { TONE_PLAIN, TONE_HEADING, TONE_QUIET, TONE_GOOD, TONE_WARN, TONE_BAD } Tone;

/* A line of prose, as previews and detail pages have them. */
typedef struct {
    Row row;
    Tone tone;
    char *text;
} Line;
ROW_DECLARE(Line, line)

void lines_add(Rows *lines, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* `diff` is of DiffLine. */
void lines_add_diff(Rows *lines, const GArray *diff);

typedef struct Sink Sink;

typedef struct {
    bool (*row)(Sink *sink, const Layout *layout, const Row *row);
    bool (*page)(Sink *sink, const Row *row, const Rows *lines);
    bool (*bytes)(Sink *sink, GBytes *bytes);
    void (*say)(Sink *sink, Tone tone, const char *text);
    void (*progress)(Sink *sink, int64_t done, int64_t total);
    bool (*flush)(Sink *sink, GError **error);
    void (*free)(Sink *sink);
} SinkOps;

/* Which form of a page a sink uses, so that a long listing need not make the other. */
typedef enum { PAGES_IN_BOTH_FORMS, PAGES_AS_LINES, PAGES_AS_ROWS } PageForm;

/* The first member of each kind of sink. */
struct Sink {
    const SinkOps *ops;
    int width; /* of the screen that shows the results; 0 for a file or pipe */
    PageForm pages;
};

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV } SinkFormat;

/* Results go to `out`, and what is said goes to standard error. */
Sink *sink_new(SinkFormat format, FILE *out, const CellContext *context);
void sink_free(Sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

/* One row of a table, or all of them. */
bool sink_row(Sink *sink, const Layout *layout, const Row *row);
bool sink_rows(Sink *sink, const Layout *layout, const Rows *rows);

/* One result in two forms: people get the lines (of Line) and programs get the row. Either may be
 * NULL, and then that kind of reader gets nothing. */
bool sink_page(Sink *sink, const Row *row, const Rows *lines);

/* A payload or a whole document: unchanged to a file or pipe, escaped to a terminal. */
bool sink_bytes(Sink *sink, GBytes *bytes);

/* A remark that is no result: standard error in the shell, the status line in the console. */
void sink_say(Sink *sink, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
void sink_progress(Sink *sink, int64_t done, int64_t total);

/* Writes what is held back, and fails if any write did. */
bool sink_flush(Sink *sink, GError **error);
