/* Takes what a view has selected out of the console: to the clipboard, a browser or a program. */
#pragma once

#include "ward/console/frame.h"
#include "ward/core/rules/links.h"

/* What was selected, masked. */
typedef struct {
    json_t *rows; /* an array, each as --json would give it; an entry's as `show` does */
    Rows *links;  /* of Link, for the first row */
} Selected;

/* On the main thread. `program` is what errand_start() was given. */
typedef void (*ErrandUse)(Console *console, const Selected *selected, const IniSection *program);

/* Reads the row under the cursor or, for a program, the marked ones if there are any. With `waits`
 * the errand has the keyboard meanwhile, because what follows may ask a question. */
void errand_start(Console *console, ErrandUse use, const IniSection *program, bool waits);
