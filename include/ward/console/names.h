/* The routes and sources that the console knows, so that each is shortened alike in every view.
 * Main thread only. Any text may be passed, and every result is owned by the caller. */
#pragma once

#include "ward/console/canvas.h"

void names_learn(const char *const *names);

/* Keeps the part that differs from the other names. */
char *names_cut(const char *name, int width);

/* A sentence that is wider than `width`, with the known names in it shortened. */
char *names_cut_within(const char *sentence, int width);
