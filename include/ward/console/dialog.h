/* A box over the view: a question, lines that scroll, and choices on one key each. */
#pragma once

#include "ward/console/input.h"
#include "ward/console/pager.h"

typedef enum {
    DIALOG_NOTICE,  /* can only be dismissed, unless it has choices */
    DIALOG_CONFIRM, /* y accepts */
    DIALOG_MENU,    /* a cursor moves over the choices, and typing narrows them */
} DialogKind;

/* dialog_handle() gives one of these, or the index of a choice. */
enum { DIALOG_OPEN = -1, DIALOG_ACCEPTED = -2, DIALOG_DISMISSED = -3, DIALOG_TYPED = -4 };

typedef struct Dialog Dialog;

Dialog *dialog_new(DialogKind kind, const char *title, Style style, const char *headline);
void dialog_free(Dialog *dialog);

void dialog_set_page(Dialog *dialog, Page *page);

/* With key 0 it gets the next free one. */
void dialog_add_choice(Dialog *dialog, Key key, const char *label);

/* In a menu, Enter on text that no choice has then gives DIALOG_TYPED. `advice`, which is static,
 * says what else may be typed. */
void dialog_allow_typed(Dialog *dialog, const char *advice);
const char *dialog_typed(const Dialog *dialog);

/* Accepting then takes typing this number and Enter, in place of y. */
void dialog_require_count(Dialog *dialog, int64_t count);

/* The page's first `lines` are warnings. Accepting then works only while they are in sight or, if
 * they cannot all be at once, when each has been; until then it scrolls to them. */
void dialog_require_sight(Dialog *dialog, guint lines);

/* `request` is what the input means as a movement, or REQUEST_NONE. */
int dialog_handle(Dialog *dialog, const Input *input, Request request);

void dialog_draw(Dialog *dialog, Rect screen);
