/* What trace_parse() leaves unread. It stays as it is, because stored causes were hashed from it.
 */
#include "ward/core/cause/trace.h"

static Span base_name(Span path)
{
    return span_after_last(span_after_last(path, '/'), '\\');
}

/* Ruby: "app/pay.rb:3:in `charge': message (Class)", then "\tfrom app/job.rb:9:in `run'". */

static bool is_ruby_library(Span place)
{
    return span_has(place, "/gems/") || span_has(place, "/lib/ruby/") ||
           span_starts(place, "<internal:") || !span_has(place, ".rb:");
}

/* The class ends the message's first line. */
static void read_ruby_heading(Span text, TraceSummary *summary)
{
    const Span name = span_after_last(text, '(');
    if (name.size == text.size || !span_ends(name, ")") || span_has(name, " "))
        return;
    summary->root_exception = span_head(name, name.size - 1);
    summary->root_message = span_head(text, text.size - name.size - 1);
    if (!summary->exception.size)
        summary->exception = summary->root_exception;
}

static void read_ruby(Span trace, TraceSummary *summary)
{
    Span found = {0};
    bool searching = true;
    while (trace.size) {
        Span line = span_trim(span_take_line(&trace));
        line = span_skip(line, span_starts(line, "from ") ? strlen("from ") : 0);
        const Span place = span_head(line, MIN(span_find(line, ":in `"), span_find(line, ":in '")));
        if (!line.data || place.size == line.size)
            continue;
        const Span after = span_skip(line, place.size + strlen(":in `"));
        const Span label = span_head(after, span_index(after, '\''));
        if (span_starts(span_skip(after, label.size), "': ")) {
            read_ruby_heading(span_skip(after, label.size + strlen("': ")), summary);
            searching = true;
        }
        /* A built-in method, such as fetch, is listed at the place of its caller. */
        const bool calls_it = found.data && found.size == place.size &&
                              memcmp(found.data, place.data, place.size) == 0;
        found = (Span){0};
        if ((searching || calls_it) && !is_ruby_library(place)) {
            const Span file = base_name(place);
            summary->frame =
                (Frame){span_after_last(label, ' '), span_head(file, span_index(file, ':'))};
            found = searching && !span_has(label, " ") ? place : found;
            searching = false;
        }
    }
}

/* PHP: "Class: message in /app/Pay.php:3", then "#0 /app/Job.php(9): Pay->charge()", which names
 * the function that holds the place on the line before. The root comes first. */

static Span read_php_heading(Span line, TraceSummary *summary)
{
    if (span_has(line, "Uncaught "))
        line = span_skip(line, span_find(line, "Uncaught ") + strlen("Uncaught "));
    size_t end = span_find(line, ".php:");
    if (end == line.size)
        return (Span){0};
    while (end > 0 && !span_starts(span_skip(line, end), " in "))
        end--;
    const Span text = span_head(line, end);
    const Span name = span_head(text, span_index(text, ':'));
    if (name.size && !span_has(name, " ")) {
        summary->exception = summary->root_exception = name;
        summary->root_message = span_skip(text, name.size + 1);
    }
    return span_skip(line, end + strlen(" in "));
}

static void read_php(Span trace, TraceSummary *summary)
{
    Span place = {0};
    for (bool framed = false; trace.size;) {
        const Span line = span_trim(span_take_line(&trace));
        if (!span_starts(line, "#")) {
            if (!framed && !place.size)
                place = read_php_heading(line, summary);
            continue;
        }
        framed = true;
        const Span text = span_skip(line, span_index(line, ' ') + 1);
        const size_t colon = span_find(text, ": ");
        const Span call = colon < text.size ? span_skip(text, colon + strlen(": ")) : text;
        if (span_has(place, ".php") && !span_has(place, "/vendor/")) {
            const Span file = base_name(place);
            summary->frame = (Frame){span_after_last(span_head(call, span_index(call, '(')), '\\'),
                                     span_head(file, span_find(file, ".php") + strlen(".php"))};
            return;
        }
        place = span_head(text, colon);
    }
}

static bool read_script(Span trace, TraceSummary *summary)
{
    TraceSummary read = {0};
    if (span_has(trace, ".rb:") && span_has(trace, ":in "))
        read_ruby(trace, &read);
    else if (span_has(trace, "#0 ") && span_has(trace, ".php"))
        read_php(trace, &read);
    if (!read.root_exception.size && !read.frame.file.size)
        return false;
    summary->frame = read.frame;
    /* A header has the whole message, where the trace's line has only its start. */
    const Span known = summary->root_exception;
    if (read.root_exception.size &&
        (known.size != read.root_exception.size || !summary->root_message.size ||
         span_has(summary->root_message, ".php:") ||
         memcmp(known.data, read.root_exception.data, known.size) != 0)) {
        summary->root_exception = read.root_exception;
        summary->root_message = span_trim(read.root_message);
        summary->exception = summary->exception.size ? summary->exception : read.exception;
    }
    return true;
}

/* An exception without a message is followed at once by its frames. */
static bool drop_framed_message(Span trace, TraceSummary *summary)
{
    const Span message = summary->root_message;
    const guintptr offset = (guintptr)message.data - (guintptr)trace.data;
    if (offset >= trace.size || !(span_starts(message, "at ") || span_starts(message, "... ")))
        return false;
    const Span indent = span_after_last(span_head(trace, offset), '\n');
    if (!indent.size || span_trim(indent).size)
        return false;
    summary->root_message = (Span){0};
    return true;
}

/* Python: the application caught an exception, and its handler then failed of something else. A
 * handler that raises or retries only wraps the first, and so does any handler in a library. */

#define PYTHON_FRAME "\n  File \""

static Span place_of(Span frame)
{
    return span_head(frame, span_find(frame, ", line "));
}

/* `catcher` is the handled exception's first frame, and `section` the traceback after it. */
static bool handler_wraps(Span catcher, Span section)
{
    bool wraps = false;
    while (section.size) {
        const Span line = span_take_line(&section);
        if (!span_starts(line, "  File \"") || !span_equal(place_of(line), place_of(catcher)) ||
            !span_equal(span_after_last(line, ' '), span_after_last(catcher, ' ')))
            continue;
        Span ahead = section;
        const Span code = span_take_line(&ahead);
        wraps = span_has(code, " raise") || span_has(code, "retry(") || !span_starts(code, "  ");
    }
    return wraps;
}

static Span first_section(Span trace)
{
    return span_head(trace, span_find(trace, "\n\nTraceback (most"));
}

static bool pass_over_handled(Span trace, TraceSummary *summary)
{
    Span escaped = {0};
    for (Span rest = trace; span_starts(rest, "Traceback (most");) {
        const Span section = first_section(rest);
        rest = span_skip(rest, section.size + strlen("\n\n"));
        Span frames = span_skip(section, span_find(section, PYTHON_FRAME) + 1);
        const Span catcher = span_take_line(&frames);
        Frame frame = {0};
        if (span_ends(section, "another exception occurred:") && catcher.size &&
            frame_read_python(catcher, &frame) && !handler_wraps(catcher, first_section(rest)))
            escaped = rest;
    }
    const TraceSummary read = escaped.size ? trace_parse(escaped) : (TraceSummary){0};
    if (!read.root_exception.size)
        return false;
    *summary =
        (TraceSummary){summary->exception, read.root_exception, read.root_message, read.frame};
    return true;
}

/* The line that ends a member of an exception group. */
static bool drop_border(TraceSummary *summary)
{
    const Span message = summary->root_message;
    const size_t border = span_find(message, "  +-------");
    if (border < message.size)
        summary->root_message = span_trim(span_head(message, border));
    return border < message.size;
}

bool trace_amend(Span trace, TraceSummary *summary)
{
    const bool framed = summary->frame.function.size || summary->frame.file.size;
    return pass_over_handled(trace, summary) || drop_border(summary) ||
           drop_framed_message(trace, summary) || (!framed && read_script(trace, summary));
}

/* In Python, the exception's line is the first after the frames that is not indented. */
static bool ends_in_frames(Span lines)
{
    bool framed = false;
    while (lines.size) {
        const Span line = span_take_line(&lines);
        framed = span_starts(line, "  File \"") || span_starts(line, "Traceback ") ||
                 (framed && span_starts(line, " "));
    }
    return framed;
}

Span trace_whole_lines(Span trace)
{
    const Span text = span_trim(trace);
    const Span last = span_after_last(text, '\n');
    if (last.size == text.size)
        return trace;
    const Span before = span_head(trace, (size_t)(last.data - trace.data));
    const Span line = span_trim(last);
    const bool indented = line.data != last.data;
    const bool closed = span_ends(line, ")") || span_ends(line, " more") ||
                        span_ends(line, " omitted") || span_ends(line, "]");
    bool cut = span_ends(line, "...") || span_has(line, "truncated");
    if (span_starts(text, "Traceback "))
        cut |= span_starts(line, "File \"") || (indented && ends_in_frames(before));
    else if (span_starts(last, "\tat") || span_ends(before, ")\n") || span_ends(before, " more\n"))
        cut |=
            span_has(before, "\n\tat ") && !closed &&
            !span_has(span_skip(line, span_starts(line, "Caused by: ") ? strlen("Caused by: ") : 0),
                      ": ");
    if (frame_is_at_line(last) && !closed)
        cut |= span_has(line, "(") ? !span_has(line, ")") : !span_has(line, ":");
    return cut ? before : trace;
}
