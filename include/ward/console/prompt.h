/* One line of typing, with editing, history, completion and paste. */
#pragma once

#include "ward/console/canvas.h"
#include "ward/console/input.h"

typedef struct Prompt Prompt;

typedef enum { PROMPT_EDITING, PROMPT_ACCEPTED, PROMPT_DISMISSED } PromptResult;

/* `about`, which may be NULL, stands on the line above. history, of owned char *, is borrowed and
 * gains each accepted line. */
Prompt *prompt_new(const char *label, const char *about, const char *text, GPtrArray *history);
void prompt_free(Prompt *prompt);

PromptResult prompt_handle(Prompt *prompt, const Input *input);
const char *prompt_text(const Prompt *prompt);

/* The text up to the cursor. Owned by the caller. */
char *prompt_before(const Prompt *prompt);

/* Offers those of words that continue the word before the cursor, for Tab. Takes words. */
void prompt_suggest(Prompt *prompt, GStrv words);

/* Shows what is wrong with the text, until it is next edited. */
void prompt_object(Prompt *prompt, const char *problem);

/* On the last lines of area. Returns the cursor's column. */
int prompt_draw(Prompt *prompt, Rect area);
