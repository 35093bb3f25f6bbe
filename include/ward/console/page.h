/* Styled lines of text, for a pager. Any thread may build one. Text is escaped as it is added. */
#pragma once

#include "ward/console/style.h"
#include "ward/core/payload/payload.h"

typedef struct {
    guint end; /* the offset in the line's text where this style stops */
    Style style;
} PageRun;

typedef struct {
    GString *text;
    GArray *runs; /* of PageRun */
    int indent;   /* of the lines that it wraps onto; -1 follows its leading spaces */
} PageLine;

typedef struct {
    GArray *lines; /* of PageLine */
    bool open;     /* the last line has not been ended */
} Page;

Page *page_new(void);
Page *page_ref(Page *page);
void page_unref(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_unref)

/* Both continue the current line. A line feed in the text ends it. */
void page_put(Page *page, Style style, const char *text);
void page_printf(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Makes the current line wrap to the column that it has reached. */
void page_hang(Page *page);

/* Starts a line with a quiet label that takes `width` columns, and hangs what follows. */
void page_label(Page *page, const char *label, int width);

void page_add_lines(Page *page, const Rows *lines); /* of Line */
void page_add_payload(Page *page, const PayloadView *payload);

/* Without styles. Owned by the caller. */
char *page_text(const Page *page);
