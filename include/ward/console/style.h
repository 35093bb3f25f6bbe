/* What views name instead of colours and characters. A theme gives each style its look. */
#pragma once

#include "ward/report/sink.h"

/* X(constant, name in a theme) */
// clang-format off
#define STYLES(X)                                                          \
    X(TEXT, "text")                                                        \
    X(QUIET, "quiet")             /* labels, and what matters less */      \
    X(STRONG, "strong")           /* the figures that matter most */       \
    X(HEADING, "heading")         /* titles of panels and columns */       \
    X(BORDER, "border")                                                    \
    X(FOCUS, "focus")             /* the border of the panel in use */     \
    X(ACCENT, "accent")           /* keys, filters, work in progress */    \
    X(GOOD, "good")                                                        \
    X(WARN, "warn")                                                        \
    X(BAD, "bad")                                                          \
    X(CURSOR, "cursor")                                                    \
    X(MARK, "mark")                                                        \
    X(MATCH, "match")             /* of a search */                        \
    X(HEADER, "header")           /* the top line */                       \
    X(TAB, "tab")                 /* the current one */                    \
    X(ALARM, "alarm")             /* the banner for a lost database */     \
    X(BAR, "bar")                 /* bars and sparklines */                \
    X(ARRIVALS, "arrivals")                                                \
    X(RESOLUTIONS, "resolutions")                                          \
    X(KEY, "key")                 /* this and the rest are for payloads */ \
    X(STRING, "string")                                                    \
    X(NUMBER, "number")                                                    \
    X(LITERAL, "literal")                                                  \
    X(MASKED, "masked")
// clang-format on

#define STYLE_CONSTANT(constant, name) STYLE_##constant,
typedef enum { STYLES(STYLE_CONSTANT) STYLE_COUNT } Style;

Style style_of_tone(Tone tone);

/* For a state, reason, batch state or verdict; STYLE_TEXT for any other word. */
Style style_of_word(const char *word);

/* Each is one column wide. */
typedef enum {
    GLYPH_UP,
    GLYPH_DOWN,
    GLYPH_ARROW,
    GLYPH_DOT, /* between two facts */
    GLYPH_ELLIPSIS,
    GLYPH_FULL, /* four shades, for the parts of a bar */
    GLYPH_DENSE,
    GLYPH_MEDIUM,
    GLYPH_LIGHT,
    GLYPH_HORIZONTAL,
    GLYPH_VERTICAL,
    GLYPH_TOP_LEFT,
    GLYPH_TOP_RIGHT,
    GLYPH_BOTTOM_LEFT,
    GLYPH_BOTTOM_RIGHT,
    GLYPH_AXIS,
    GLYPH_THUMB, /* of a scroll bar */
    GLYPH_COUNT,
} Glyph;

/* Whether the locale's encoding is UTF-8; if not, glyphs are ASCII. Safe on any thread. */
bool glyph_unicode(void);
const char *glyph(Glyph which);

/* A cell filled from the bottom, or from the left, by 0 to 8 eighths. */
const char *glyph_rising(int eighths);
const char *glyph_widening(int eighths);
