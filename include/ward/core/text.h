/* Text for people. Everything that came from outside passes text_escape before it is shown.
 * A length of -1 means NUL-terminated, a NULL string counts as empty, and every returned string is
 * owned by the caller. */
#pragma once

#include "ward/core/types.h"

typedef enum {
    TEXT_ONE_LINE,   /* line breaks and tabs show as \n, \r and \t */
    TEXT_MULTI_LINE, /* LF and CRLF become LF, a tab becomes four spaces */
} TextMode;

typedef enum { TEXT_LEFT, TEXT_RIGHT } TextAlign;

/* Any bytes as UTF-8 that is safe on a terminal: controls and invalid bytes show as \x1b, and C1,
 * bidirectional and other invisible characters as \u202e. Escaping twice changes nothing more. */
char *text_escape(const char *data, gssize length, TextMode mode);
char *text_escape_bytes(GBytes *bytes, TextMode mode);
void text_append_escaped(GString *out, const char *data, gssize length, TextMode mode);

/* A copy that a SQL text column accepts: NUL and invalid bytes become U+FFFD, and it ends at a
 * whole character within max_bytes. Controls stay, so it is not safe to show. */
char *text_clean(const char *data, gssize length, gsize max_bytes);

/* Whether data is not UTF-8, or holds a control other than tab, line break and escape. */
bool text_is_binary(const char *data, gsize length);

/* The next five take escaped text, and count terminal columns. */
int text_width(const char *text);

/* How many bytes of text fit in width; never parts a character from its combining marks. */
gsize text_prefix(const char *text, int width);

/* At most width columns, ending in ellipsis (such as "…"; NULL for none) if anything was cut. */
char *text_cut(const char *text, int width, const char *ellipsis);

/* As text_cut, then filled with spaces to exactly width columns. */
char *text_pad(const char *text, int width, TextAlign align, const char *ellipsis);

/* Lines of at most width columns, broken at LF, at spaces, and inside longer words. */
GStrv text_wrap(const char *text, int width);

char *text_count(int64_t count);                                     /* "1,234,567" */
char *text_plural(int64_t count, const char *one, const char *many); /* "1 entry", "2 entries" */
char *text_size(guint64 bytes);                                      /* "612 bytes", "1.5 KiB" */

/* "99.9%", with one decimal or none. Rounded down, and "<0.1%" rather than 0, so that 100% means
 * all and 0% means none. */
char *text_percent(double percent, bool decimal);

/* The offset of the first match of needle in any bytes, ignoring case, or -1. */
gssize text_find(const char *data, gssize length, const char *needle);
