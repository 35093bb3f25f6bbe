/* Finding the root exception and the application's frame in a stack trace. */
#include "ward/core/cause/trace.h"

typedef enum {
    LAYOUT_AT, /* Java, .NET and Node, and any text without frames */
    LAYOUT_PYTHON,
    LAYOUT_GO,
} Layout;

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '.' || byte == '_' || byte == '$' || byte == '+' ||
           byte == '`' || (guchar)byte >= 0x80;
}

/* For a place where only an exception can stand, so that any name will do. */
static bool read_named(Span text, Span *exception, Span *message)
{
    size_t size = 0;
    while (size < text.size && is_name_byte(text.data[size]))
        size++;
    Span rest = span_skip(text, size);
    /* Node adds " [ERR_CODE]" and .NET " (0x80004005)". */
    if (span_starts(rest, " [") || span_starts(rest, " (")) {
        Span code = span_head(rest, 64);
        rest = span_skip(rest, span_index(code, rest.data[1] == '[' ? ']' : ')') + 1);
    }
    if (size == 0 || (rest.size && *rest.data != ':' && *rest.data != '\n' && *rest.data != '\r'))
        return false;
    *exception = span_head(text, size);
    *message = span_skip(rest, 1);
    return true;
}

bool trace_read_exception(Span text, Span *exception, Span *message)
{
    Span name = {0};
    Span rest = {0};
    if (!read_named(text, &name, &rest))
        return false;
    Span simple = span_after_last(name, '.');
    if (!simple.size || !g_ascii_isupper(*simple.data) ||
        !(span_has(simple, "Exception") || span_has(simple, "Error")))
        return false;
    *exception = name;
    *message = rest;
    return true;
}

static bool skip_prefix(Span *text, const char *prefix)
{
    bool found = span_starts(*text, prefix);
    if (found)
        *text = span_skip(*text, strlen(prefix));
    return found;
}

/* From start, which lies inside whole, to the end of whole. */
static Span extend(Span start, Span whole)
{
    return start.data ? span_skip(whole, (size_t)(start.data - whole.data)) : start;
}

/* Java, .NET and Node */

static Span skip_runtime_preamble(Span line)
{
    if (skip_prefix(&line, "Exception in thread \""))
        return span_skip(line, span_find(line, "\" ") + 2);
    if (!skip_prefix(&line, "Unhandled exception. "))
        skip_prefix(&line, "Uncaught ");
    return line;
}

/* A line before the first frame: the outer exception and, in .NET, the inner ones after arrows. */
static void read_heading(Span line, TraceSummary *summary)
{
    if (!summary->exception.size) {
        Span text = skip_runtime_preamble(line);
        if (trace_read_exception(text, &summary->exception, &summary->root_message))
            summary->root_exception = summary->exception;
    }
    for (size_t at = span_find(line, "---> "); at < line.size; at = span_find(line, "---> ")) {
        line = span_skip(line, at + strlen("---> "));
        trace_read_exception(line, &summary->root_exception, &summary->root_message);
    }
}

static bool read_cause(Span line, TraceSummary *summary)
{
    /* Java indents the causes of a suppressed exception, which are not ours. */
    if (!skip_prefix(&line, "Caused by: ") && !skip_prefix(&line, "caused by: ")) {
        line = span_trim(line);
        if (!skip_prefix(&line, "[cause]: "))
            return false;
    }
    return read_named(line, &summary->root_exception, &summary->root_message);
}

static Span message_before_frames(Span text)
{
    Span rest = text;
    span_take_line(&rest);
    while (rest.size) {
        Span line = span_take_line(&rest);
        Span trimmed = span_trim(line);
        if (frame_is_at_line(line) || span_starts(trimmed, "... ") ||
            span_starts(trimmed, "--- End of ") || span_starts(trimmed, "Suppressed: "))
            return span_head(text, (size_t)(line.data - text.data));
    }
    return text;
}

/* Each cause's own application frame replaces that of the exception around it. */
static TraceSummary parse_at(Span trace)
{
    TraceSummary summary = {0};
    bool framed = false;
    bool searching = true;
    for (Span rest = trace; rest.size;) {
        Span line = span_take_line(&rest);
        if (frame_is_at_line(line)) {
            framed = true;
            if (searching && frame_read_at(line, &summary.frame))
                searching = false;
        } else if (read_cause(line, &summary)) {
            searching = true;
        } else if (span_starts(line, "\tSuppressed: ")) {
            searching = false;
        } else if (!framed) {
            read_heading(line, &summary);
        }
    }
    Span message = trace;
    if (!summary.exception.size && framed)
        read_named(trace, &summary.exception, &message);
    if (!summary.root_exception.size && !frame_is_at_line(trace)) {
        summary.root_exception = summary.exception;
        summary.root_message = message;
    }
    summary.root_message = message_before_frames(extend(summary.root_message, trace));
    return summary;
}

/* Python */

Span trace_without_gutter(Span line)
{
    Span rest = line;
    while (span_starts(rest, " "))
        rest = span_skip(rest, 1);
    return rest.size < line.size && skip_prefix(&rest, "| ") ? rest : line;
}

/* The root comes first and the innermost frame last: both the reverse of Java. */
static TraceSummary parse_python(Span trace)
{
    TraceSummary summary = {0};
    bool framed = false;
    bool settled = false;
    for (Span rest = trace; rest.size;) {
        Span whole_line = span_take_line(&rest);
        Span line = trace_without_gutter(whole_line);
        Span message = {0};
        if (span_starts(span_trim(line), "File \"")) {
            framed = true;
            if (!settled)
                frame_read_python(line, &summary.frame);
        } else if (framed ? read_named(line, &summary.exception, &message)
                          : whole_line.data == trace.data &&
                                trace_read_exception(line, &summary.exception, &message)) {
            framed = false;
            if (!summary.root_exception.size ||
                span_ends(summary.root_exception, "ExceptionGroup")) {
                summary.root_exception = summary.exception;
                summary.root_message = message;
            }
            settled = summary.frame.file.size && !span_ends(summary.root_exception, "Group");
        }
    }
    Span message = extend(summary.root_message, trace);
    summary.root_message =
        span_head(message, MIN(span_find(message, "\n\n"), span_find(message, "\n\r\n")));
    return summary;
}

/* Go */

static bool is_go_location(Span line)
{
    return span_starts(line, "\t") && span_has(line, ".go:");
}

static void read_go_heading(Span trace, TraceSummary *summary)
{
    Span first = span_take_line(&trace);
    if (span_starts(first, "goroutine ") || is_go_location(span_take_line(&trace)))
        return;
    if (span_starts(first, "panic: ") || span_starts(first, "fatal error: ")) {
        summary->exception = summary->root_exception = span_head(first, span_index(first, ':'));
        first = span_skip(first, summary->exception.size + 1);
    }
    summary->root_message = span_head(first, span_find(first, " [recovered"));
}

static TraceSummary parse_go(Span trace)
{
    TraceSummary summary = {0};
    read_go_heading(trace, &summary);
    bool framed = false;
    Span call = {0};
    for (Span rest = trace; rest.size;) {
        Span line = span_take_line(&rest);
        if (framed && (span_starts(line, "goroutine ") || span_starts(line, "created by ")))
            break;
        if (is_go_location(line)) {
            framed = true;
            /* What stands above panic() is the code that recovered from it. */
            if (span_starts(call, "panic("))
                summary.frame = (Frame){0};
            else if (!summary.frame.function.size)
                frame_read_go(call, line, &summary.frame);
        }
        call = line;
    }
    return summary;
}

static Layout layout_of(Span trace)
{
    while (trace.size) {
        Span line = span_take_line(&trace);
        if (frame_is_at_line(line))
            return LAYOUT_AT;
        if (span_starts(trace_without_gutter(line), "  File \""))
            return LAYOUT_PYTHON;
        if (is_go_location(line))
            return LAYOUT_GO;
    }
    return LAYOUT_AT;
}

TraceSummary trace_parse(Span trace)
{
    while (span_starts(trace, "\n") || span_starts(trace, "\r"))
        trace = span_skip(trace, 1);
    Layout layout = layout_of(trace);
    TraceSummary summary = layout == LAYOUT_PYTHON ? parse_python(trace)
                           : layout == LAYOUT_GO   ? parse_go(trace)
                                                   : parse_at(trace);
    summary.root_message = span_trim(summary.root_message);
    return summary;
}
