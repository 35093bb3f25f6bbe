/* A borrowed run of bytes, for scanning without copies. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *data; /* NULL for a span that is absent, which is also empty */
    size_t size;
} Span;

static inline Span span_of(const char *text)
{
    return (Span){text, text ? strlen(text) : 0};
}

static inline Span span_of_bytes(GBytes *bytes)
{
    Span span = {0};
    if (bytes) {
        span.data = g_bytes_get_data(bytes, &span.size);
        span.data = span.data ? span.data : "";
    }
    return span;
}

/* The first count bytes, or all if there are fewer. */
static inline Span span_head(Span span, size_t count)
{
    return (Span){span.data, MIN(count, span.size)};
}

/* What follows the first count bytes. */
static inline Span span_skip(Span span, size_t count)
{
    count = MIN(count, span.size);
    return count ? (Span){span.data + count, span.size - count} : span;
}

static inline bool span_starts(Span span, const char *prefix)
{
    size_t size = strlen(prefix);
    return span.data && span.size >= size && memcmp(span.data, prefix, size) == 0;
}

static inline bool span_ends(Span span, const char *suffix)
{
    size_t size = strlen(suffix);
    return span.size >= size && span_starts(span_skip(span, span.size - size), suffix);
}

/* An absent span equals an empty one. */
static inline bool span_equal(Span one, Span other)
{
    return one.size == other.size &&
           (!one.data || !other.data || memcmp(one.data, other.data, one.size) == 0);
}

static inline bool span_is(Span span, const char *text)
{
    return span.size == strlen(text) && span_starts(span, text);
}

/* The index of the first such byte, or the span's size. */
static inline size_t span_index(Span span, char byte)
{
    const char *found = span.size ? memchr(span.data, byte, span.size) : NULL;
    return found ? (size_t)(found - span.data) : span.size;
}

/* The index of the first occurrence of needle, or the span's size. */
size_t span_find(Span span, const char *needle);

static inline bool span_has(Span span, const char *needle)
{
    return span_find(span, needle) < span.size;
}

/* What follows the last such byte, or the whole span. */
Span span_after_last(Span span, char byte);

/* Without ASCII white space at either end. */
Span span_trim(Span span);

/* Removes the first line from *rest and returns it, with its line end. */
static inline Span span_take_line(Span *rest)
{
    Span line = span_head(*rest, span_index(*rest, '\n') + 1);
    *rest = span_skip(*rest, line.size);
    return line;
}

/* Trimmed, valid UTF-8 without NUL, of at most limit bytes; NULL if empty. Owned by the caller. */
char *span_to_text(Span span, size_t limit);

/* Of the parts, one after another. Owned by the caller. */
GBytes *span_sha256(const Span *parts, size_t count);
