/* The sink that writes text, JSON or CSV to a file, pipe or terminal. */
#include "ward/report/sink.h"

#include "ward/core/error.h"
#include "ward/core/namesakes.h"
#include "ward/core/text.h"
#include "ward/report/encode.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    HELD_ROWS = 1000,   /* measured together before any is written */
    WIDEST_PADDING = 80 /* so that one long cell does not pad every row of a pipe */
};

typedef struct {
    Sink sink;
    SinkFormat format;
    FILE *out;
    CellContext context;
    int failure; /* errno of the first write that failed */
    bool showing_progress;
    bool written;

    /* The table in hand. */
    const Layout *layout;
    Rows *held;
    GArray *needs;
    GArray *widths;   /* as last written; NULL before the titles */
    Namesakes *names; /* only for a terminal, where cells are cut */
    const Shape *csv_shape;
} Stream;

static const char *const tone_codes[] = {[TONE_HEADING] = "1",
                                         [TONE_QUIET] = "2",
                                         [TONE_GOOD] = "32",
                                         [TONE_WARN] = "33",
                                         [TONE_BAD] = "31"};

static bool takes_colour(FILE *file)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return !(no_colour && *no_colour) && isatty(fileno(file)) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool write_line(FILE *file, Tone tone, const char *safe)
{
    if (tone_codes[tone] && takes_colour(file))
        return fprintf(file, "\033[%sm%s\033[0m\n", tone_codes[tone], safe) >= 0;
    return fprintf(file, "%s\n", safe) >= 0;
}

static void clear_progress(Stream *stream)
{
    if (stream->showing_progress)
        (void)fputs("\r\033[K", stderr);
    stream->showing_progress = false;
}

static bool note_write(Stream *stream, bool succeeded)
{
    if (!succeeded && !stream->failure)
        stream->failure = errno;
    return !stream->failure;
}

static bool put_line(Stream *stream, Tone tone, const char *safe)
{
    clear_progress(stream);
    stream->written = true;
    return !stream->failure && note_write(stream, write_line(stream->out, tone, safe));
}

/* A NULL row stands for the titles. */
static void put_table_row(Stream *stream, const Row *row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < stream->widths->len; i++) {
        const Column *column = &stream->layout->columns[i];
        int width = g_array_index(stream->widths, int, i);
        if (width == 0)
            continue;
        g_autofree char *cell = row ? layout_cell(row, column, &stream->context)
                                    : text_escape(column->title, -1, TEXT_ONE_LINE);
        if (!stream->sink.width)
            width = MAX(MIN(width, WIDEST_PADDING), text_width(cell));
        else if (row && column->format == CELL_NAME) {
            g_autofree char *whole = cell;
            cell = namesakes_cut(stream->names, whole, width);
        } else if (row && (column->format == CELL_KEY || column->format == CELL_MEMBER)) {
            g_autofree char *whole = cell;
            cell = namesakes_cut_middle(whole, width, stream->context.unicode ? "…" : "~");
        }
        TextAlign align = layout_aligns_right(stream->layout, column) ? TEXT_RIGHT : TEXT_LEFT;
        g_autofree char *padded = text_pad(cell, width, align, stream->context.unicode ? "…" : "~");
        g_string_append_printf(line, "%s%s", line->len ? "  " : "", padded);
    }
    put_line(stream, row ? TONE_PLAIN : TONE_HEADING, g_strchomp(line->str));
}

static bool same_columns(const GArray *before, const GArray *after)
{
    for (guint i = 0; before && i < before->len; i++) {
        if (!g_array_index(before, int, i) != !g_array_index(after, int, i))
            return false;
    }
    return before != NULL;
}

static GArray *choose_widths(const Stream *stream)
{
    int whole = -2;
    for (guint i = 0; i < stream->needs->len; i++)
        whole += g_array_index(stream->needs, int, i) + 2;
    if (!stream->sink.width || whole <= stream->sink.width)
        return g_array_copy(stream->needs);
    return layout_share(stream->layout, stream->needs, stream->sink.width);
}

static void learn_names(Stream *stream)
{
    for (const Column *column = stream->layout->columns; column->field; column++) {
        for (guint i = 0; column->format == CELL_NAME && i < stream->held->len; i++) {
            g_autofree char *name = layout_cell(rows_at(stream->held, i), column, &stream->context);
            namesakes_add(stream->names, name);
        }
    }
}

static void put_held_rows(Stream *stream)
{
    if (stream->held->len == 0)
        return;
    layout_measure(stream->layout, stream->held, &stream->context, stream->needs);
    if (stream->sink.width)
        learn_names(stream);
    g_autoptr(GArray) before = stream->widths;
    stream->widths = choose_widths(stream);
    if (!before && stream->written)
        put_line(stream, TONE_PLAIN, "");
    if (!same_columns(before, stream->widths))
        put_table_row(stream, NULL);
    for (guint i = 0; i < stream->held->len; i++)
        put_table_row(stream, rows_at(stream->held, i));
    g_ptr_array_set_size(stream->held, 0);
}

static void end_table(Stream *stream)
{
    put_held_rows(stream);
    stream->layout = NULL;
    g_array_set_size(stream->needs, 0);
    g_clear_pointer(&stream->widths, g_array_unref);
}

static bool put_record(Stream *stream, const Layout *layout, const Row *row)
{
    if (stream->format == FORMAT_JSON) {
        json_t *object = encode_row(row);
        g_autofree char *line = encode_json(object);
        json_decref(object);
        return put_line(stream, TONE_PLAIN, line);
    }
    if (stream->csv_shape != row->shape) {
        g_autofree char *header = encode_csv_in(layout, NULL);
        put_line(stream, TONE_PLAIN, header);
        stream->csv_shape = row->shape;
    }
    g_autofree char *line = encode_csv_in(layout, row);
    return put_line(stream, TONE_PLAIN, line);
}

static bool stream_row(Sink *sink, const Layout *layout, const Row *row)
{
    Stream *stream = (Stream *)sink;
    if (stream->format != FORMAT_TEXT)
        return put_record(stream, layout, row);
    if (layout != stream->layout)
        end_table(stream);
    stream->layout = layout;
    g_ptr_array_add(stream->held, row_copy(row));
    if (stream->held->len == HELD_ROWS)
        put_held_rows(stream);
    return !stream->failure;
}

static bool stream_page(Sink *sink, const Row *row, const Rows *lines)
{
    Stream *stream = (Stream *)sink;
    if (stream->format != FORMAT_TEXT)
        return row ? put_record(stream, &(Layout){.shape = row->shape}, row) : !stream->failure;
    if (lines)
        end_table(stream);
    for (guint i = 0; lines && i < lines->len; i++) {
        g_autofree char *safe = text_escape(line_at(lines, i)->text, -1, TEXT_MULTI_LINE);
        put_line(stream, line_at(lines, i)->tone, safe);
    }
    return !stream->failure;
}

static bool stream_bytes(Sink *sink, GBytes *bytes)
{
    Stream *stream = (Stream *)sink;
    end_table(stream);
    gsize size = bytes ? g_bytes_get_size(bytes) : 0;
    if (size == 0 || stream->failure)
        return !stream->failure;
    if (!stream->sink.width)
        return note_write(stream, fwrite(g_bytes_get_data(bytes, NULL), size, 1, stream->out) == 1);
    g_autofree char *safe = text_escape_bytes(bytes, TEXT_MULTI_LINE);
    if (g_str_has_suffix(safe, "\n"))
        safe[strlen(safe) - 1] = '\0';
    return put_line(stream, TONE_PLAIN, safe);
}

static bool stream_flush(Sink *sink, GError **error)
{
    Stream *stream = (Stream *)sink;
    put_held_rows(stream);
    clear_progress(stream);
    if (note_write(stream, fflush(stream->out) == 0))
        return true;
    if (stream->failure == EPIPE)
        return error_set(error, ERROR_CANCELLED, "the reader has gone");
    return error_set(error, ERROR_FAILED, "cannot write the output: %s",
                     g_strerror(stream->failure));
}

static void stream_say(Sink *sink, Tone tone, const char *text)
{
    stream_flush(sink, NULL);
    g_autofree char *safe = text_escape(text, -1, TEXT_MULTI_LINE);
    write_line(stderr, tone, safe);
}

static void stream_progress(Sink *sink, int64_t done, int64_t total)
{
    if (!isatty(STDERR_FILENO))
        return;
    g_autofree char *done_text = text_count(done);
    g_autofree char *total_text = text_count(total);
    (void)fprintf(stderr, "\r%s%s%s\033[K", done_text, total > 0 ? " of " : "",
                  total > 0 ? total_text : "");
    ((Stream *)sink)->showing_progress = true;
}

static void stream_free(Sink *sink)
{
    Stream *stream = (Stream *)sink;
    end_table(stream);
    clear_progress(stream);
    g_ptr_array_unref(stream->held);
    g_array_unref(stream->needs);
    namesakes_free(stream->names);
    g_free(stream);
}

static int terminal_width(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

Sink *sink_new(SinkFormat format, FILE *out, const CellContext *context)
{
    static const SinkOps ops = {
        .row = stream_row,
        .page = stream_page,
        .bytes = stream_bytes,
        .say = stream_say,
        .progress = stream_progress,
        .flush = stream_flush,
        .free = stream_free,
    };
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .sink = {&ops, terminal_width(out), format == FORMAT_TEXT ? PAGES_AS_LINES : PAGES_AS_ROWS},
        .format = format,
        .out = out,
        .context = *context,
        .held = rows_new(),
        .names = namesakes_new(context->unicode ? "…" : "~"),
        .needs = g_array_new(false, false, sizeof(int)),
    };
    return &stream->sink;
}
