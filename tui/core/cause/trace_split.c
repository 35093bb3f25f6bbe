/* The stored form of a trace, which must stay readable for as long as hospitals keep it.
 *
 * frames:   the frame lines, with one empty line in place of each run of other lines
 * messages: those runs, each after its size as four big-endian bytes
 */
#include "ward/core/cause/trace.h"

#define PLACEHOLDER "\n"

/* Only what is surely code counts: frames are shared, so they must not hold a record's data. */
static bool is_frame(Span line, bool *in_python_frame)
{
    if (*in_python_frame && span_starts(line, "    "))
        return true;
    *in_python_frame = span_starts(line, "  File \"");
    return *in_python_frame || frame_is_at_line(line) ||
           (span_starts(line, "\t... ") && span_ends(span_trim(line), " more")) ||
           (span_starts(line, "\t/") && span_has(line, ".go:"));
}

static void append_run(Span run, bool of_frames, GString *frames, GString *messages)
{
    if (!run.size)
        return;
    if (!of_frames) {
        guint32 size = GUINT32_TO_BE((guint32)run.size);
        g_string_append(frames, PLACEHOLDER);
        g_string_append_len(messages, (const char *)&size, sizeof size);
    }
    g_string_append_len(of_frames ? frames : messages, run.data, (gssize)run.size);
}

void trace_split(GBytes *trace, GBytes **frames, GBytes **messages)
{
    Span rest = span_of_bytes(trace);
    GString *shared = g_string_sized_new(rest.size);
    GString *own = g_string_sized_new(rest.size / 8);
    Span run = span_head(rest, 0);
    bool of_frames = false;
    bool in_python_frame = false;
    while (rest.size) {
        Span line = span_take_line(&rest);
        if (is_frame(line, &in_python_frame) != of_frames) {
            append_run(run, of_frames, shared, own);
            run = span_head(line, 0);
            of_frames = !of_frames;
        }
        run.size += line.size;
    }
    append_run(run, of_frames, shared, own);
    *frames = g_string_free_to_bytes(shared);
    *messages = g_string_free_to_bytes(own);
}

static bool take_run(Span *runs, Span *run)
{
    guint32 size = 0;
    if (runs->size < sizeof size)
        return false;
    memcpy(&size, runs->data, sizeof size);
    size = GUINT32_FROM_BE(size);
    *run = span_head(span_skip(*runs, sizeof size), size);
    *runs = span_skip(*runs, sizeof size + run->size);
    return run->size == size;
}

GBytes *trace_join(GBytes *frames, GBytes *messages)
{
    Span lines = span_of_bytes(frames);
    Span runs = span_of_bytes(messages);
    g_autoptr(GString) trace = g_string_sized_new(lines.size + runs.size);
    while (lines.size) {
        Span piece = span_take_line(&lines);
        if (span_is(piece, PLACEHOLDER) && !take_run(&runs, &piece))
            return NULL;
        g_string_append_len(trace, piece.data, (gssize)piece.size);
    }
    return runs.size ? NULL : g_string_free_to_bytes(g_steal_pointer(&trace));
}
