#include "ward/report/sink.h"
#include "ward/core/payload/diff.h"

static const char *const tone_names[] = {"plain", "heading", "quiet", "good", "warn", "bad", NULL};

SHAPE_DEFINE(line_shape, Line, FIELD_OF(Line, tone, tone_names), FIELD(Line, text, TEXT));

void lines_add(Rows *lines, Tone tone, const char *format, ...)
{
    Line *line = line_new();
    line->tone = tone;
    va_list args;
    va_start(args, format);
    line->text = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(lines, line);
}

void lines_add_diff(Rows *lines, const GArray *diff)
{
    static const Tone tones[] = {[DIFF_HUNK] = TONE_QUIET,
                                 [DIFF_SAME] = TONE_PLAIN,
                                 [DIFF_REMOVED] = TONE_BAD,
                                 [DIFF_ADDED] = TONE_GOOD};
    for (guint i = 0; i < diff->len; i++) {
        const DiffLine *line = &g_array_index(diff, DiffLine, i);
        lines_add(lines, tones[line->kind], "%s", line->text);
    }
}

void sink_free(Sink *sink)
{
    if (sink)
        sink->ops->free(sink);
}

bool sink_row(Sink *sink, const Layout *layout, const Row *row)
{
    return sink->ops->row(sink, layout, row);
}

bool sink_rows(Sink *sink, const Layout *layout, const Rows *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        if (!sink_row(sink, layout, rows_at(rows, i)))
            return false;
    }
    return true;
}

bool sink_page(Sink *sink, const Row *row, const Rows *lines)
{
    return sink->ops->page(sink, row, lines);
}

bool sink_bytes(Sink *sink, GBytes *bytes)
{
    return sink->ops->bytes(sink, bytes);
}

void sink_say(Sink *sink, Tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    sink->ops->say(sink, tone, text);
}

void sink_progress(Sink *sink, int64_t done, int64_t total)
{
    if (sink->ops->progress)
        sink->ops->progress(sink, done, total);
}

bool sink_flush(Sink *sink, GError **error)
{
    return !sink->ops->flush || sink->ops->flush(sink, error);
}
