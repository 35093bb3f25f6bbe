/* The look of each style, from themes/ or the person's own file (docs/guide/console.md). */
#pragma once

#include "ward/console/style.h"

/* An index into xterm's 256 colours, or one of these. */
typedef int Colour;
enum { COLOUR_TERMINAL = -1, COLOUR_UNSET = -2 };

typedef enum { LOOK_BOLD, LOOK_DIM, LOOK_REVERSE, LOOK_UNDERLINE } LookFlag;

typedef struct {
    Colour ink;
    Colour paper;
    unsigned flags; /* a set of LookFlag */
} Look;

typedef struct {
    Look looks[STYLE_COUNT];
} Theme;

/* name is a path, a file in the config directory's ward/themes/, or a built-in theme. A style that
 * the theme leaves out looks as in the default one. */
bool theme_load(const char *name, Theme *theme, GError **error);

/* Built in and the person's own, sorted. Owned by the caller. */
GStrv theme_names(void);

/* Paints the header in a context's colour, as far as a terminal with that many colours can. */
bool theme_colour_header(Theme *theme, const char *colour, int colours, GError **error);

/* The theme, or the built-in one that stands in for it on a terminal with too few colours. */
const char *theme_for_terminal(const char *name, const Theme *theme, int colours);
