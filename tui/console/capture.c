#include "capture.h"

#include "ward/core/error.h"
#include "ward/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_LINES = 20000, MOST_BYTES = 4 * 1024 * 1024 };

static Capture *capture_of(Sink *sink)
{
    return (Capture *)sink;
}

/* A row of the table, or with NULL its headings. */
static void put_row(Capture *self, const Row *row, const GArray *widths)
{
    for (guint i = 0; i < widths->len; i++) {
        const Column *column = &self->layout->columns[i];
        const int width = g_array_index(widths, int, i);
        if (!width)
            continue;
        g_autofree char *text =
            row ? layout_cell(row, column, &self->cells) : g_ascii_strup(column->title, -1);
        const TextAlign align = layout_aligns_right(self->layout, column) ? TEXT_RIGHT : TEXT_LEFT;
        g_autofree char *cell = text_pad(text, width, align, glyph(GLYPH_ELLIPSIS));
        const Style style = !row                          ? STYLE_HEADING
                            : column->format == CELL_WORD ? style_of_word(text)
                                                          : STYLE_TEXT;
        page_printf(self->page, style, "%s%s", self->page->open ? "  " : "", cell);
    }
    page_put(self->page, STYLE_TEXT, "\n");
}

static void release_rows(Capture *self)
{
    if (!self->held->len)
        return;
    g_autoptr(GArray) widths = layout_fit(self->layout, self->held, &self->cells, self->sink.width);
    put_row(self, NULL, widths);
    for (guint i = 0; i < self->held->len; i++)
        put_row(self, rows_at(self->held, i), widths);
    g_ptr_array_set_size(self->held, 0);
}

static bool has_room(Capture *self)
{
    self->is_full |= self->page->lines->len + self->held->len >= MOST_LINES;
    return !self->is_full;
}

static bool take_row(Sink *sink, const Layout *layout, const Row *row)
{
    Capture *self = capture_of(sink);
    if (self->file_sink)
        return sink_row(self->file_sink, layout, row);
    if (!has_room(self))
        return false;
    if (layout != self->layout)
        release_rows(self);
    self->layout = layout;
    g_ptr_array_add(self->held, row_copy(row));
    return true;
}

static bool take_page(Sink *sink, const Row *row, const Rows *lines)
{
    Capture *self = capture_of(sink);
    if (self->file_sink)
        return sink_page(self->file_sink, row, lines);
    if (!has_room(self))
        return false;
    release_rows(self);
    page_add_lines(self->page, lines);
    return true;
}

static bool take_bytes(Sink *sink, GBytes *bytes)
{
    Capture *self = capture_of(sink);
    if (self->file_sink)
        return sink_bytes(self->file_sink, bytes);
    if (!has_room(self))
        return false;
    release_rows(self);
    gsize size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = text_escape(data, (gssize)MIN(size, MOST_BYTES), TEXT_MULTI_LINE);
    page_put(self->page, STYLE_TEXT, text);
    self->is_full = size > MOST_BYTES;
    return !self->is_full;
}

static void take_remark(Sink *sink, Tone tone, const char *text)
{
    lines_add(capture_of(sink)->remarks, tone, "%s", text);
}

static void take_progress(Sink *sink, int64_t done, int64_t total)
{
    g_atomic_int_set(&capture_of(sink)->done, (int)MIN(done, G_MAXINT));
    g_atomic_int_set(&capture_of(sink)->total, (int)MIN(total, G_MAXINT));
}

static bool flush(Sink *sink, GError **error)
{
    Capture *self = capture_of(sink);
    release_rows(self);
    if (self->is_full)
        page_put(self->page, STYLE_WARN,
                 "\nThe rest is left out. End the command with > FILE to get all of it.\n");
    self->is_full = false;
    return !self->file_sink || sink_flush(self->file_sink, error);
}

static void capture_free(Sink *sink)
{
    Capture *self = capture_of(sink);
    g_clear_pointer(&self->file_sink, sink_free);
    if (self->file)
        fclose(self->file);
    page_unref(self->page);
    g_ptr_array_unref(self->remarks);
    g_ptr_array_unref(self->held);
    g_free(self);
}

Capture *capture_new(const CellContext *cells, int width)
{
    static const SinkOps ops = {.row = take_row,
                                .page = take_page,
                                .bytes = take_bytes,
                                .say = take_remark,
                                .progress = take_progress,
                                .flush = flush,
                                .free = capture_free};
    Capture *self = g_new(Capture, 1);
    *self = (Capture){.sink = {&ops, width},
                      .page = page_new(),
                      .remarks = rows_new(),
                      .cells = *cells,
                      .held = rows_new()};
    return self;
}

bool capture_to_file(Capture *capture, const char *path, GError **error)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(error, ERROR_INVALID, "cannot create %s: %s", path, g_strerror(errno));
    const bool is_json = g_str_has_suffix(path, ".jsonl") || g_str_has_suffix(path, ".json");
    const SinkFormat format = g_str_has_suffix(path, ".csv") ? FORMAT_CSV
                              : is_json                      ? FORMAT_JSON
                                                             : FORMAT_TEXT;
    capture->sink.width = 0;
    capture->file = fdopen(fd, "w");
    capture->file_sink = sink_new(format, capture->file, &capture->cells);
    return true;
}
