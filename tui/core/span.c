#include "ward/core/span.h"

#include "ward/core/text.h"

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
    return span.size ? text_clean(span.data, (gssize)span.size, limit) : NULL;
}

GBytes *span_sha256(const Span *parts, size_t count)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < count; i++)
        g_checksum_update(checksum, (const guchar *)parts[i].data, (gssize)parts[i].size);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_bytes_new(digest, size);
}
