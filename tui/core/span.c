#include "ward/core/span.h"

size_t span_find(Span span, const char *needle)
{
    for (size_t at = span_index(span, *needle); at < span.size;
         at += 1 + span_index(span_skip(span, at + 1), *needle)) {
        if (span_starts(span_skip(span, at), needle))
            return at;
    }
    return span.size;
}

Span span_after_last(Span span, char byte)
{
    size_t start = span.size;
    while (start > 0 && span.data[start - 1] != byte)
        start--;
    return span_skip(span, start);
}

Span span_trim(Span span)
{
    while (span.size && g_ascii_isspace(span.data[0]))
        span = span_skip(span, 1);
    while (span.size && g_ascii_isspace(span.data[span.size - 1]))
        span.size--;
    return span;
}

char *span_to_text(Span span, size_t limit)
{
    span = span_trim(span);
    if (!span.size)
        return NULL;
    /* The slack keeps whole a character that straddles the limit, so it is cut, not replaced. */
    char *text = g_utf8_make_valid(span.data, (gssize)MIN(span.size, limit + 3));
    if (strlen(text) > limit)
        *g_utf8_find_prev_char(text, text + limit + 1) = '\0';
    return text;
}
