/* Fields of payloads in the console: choosing one, breaking down by it, and completing it. */
#pragma once

#include "ward/console/runner.h"
#include "ward/console/view.h"
#include "ward/core/payload/field.h"

typedef struct {
    FieldPaths *columns; /* chosen for every list of entries; replaced, never changed; or NULL */
    Rows *words;         /* of FieldRow, for the open prompt; NULL until they are needed and read */
    Task *task;          /* that reads them */
} FieldChoices;

/* fields/list.c */

/* The requests for the fields of what a view of entries or causes has under its cursor. */
void fields_hints(const View *view, Hints *hints);
bool fields_handle(View *view, Request request);

/* A filter for the entries that a view stands for; "" if it has no filter of entries. Owned. */
char *fields_around(const View *view);

/* The columns that the person has chosen, or NULL. A new reference. */
FieldPaths *fields_columns(const View *view);

/* fields/breakdown.c */

/* Without a sum, it sums the routes' amount. */
View *breakdown_open(View *from, const char *filter, FieldPaths *by, const FieldPath *sum);

/* Opens the view for a typed command that it can serve, and says so in *opened. */
bool breakdown_open_typed(View *from, const char *const *words, bool *opened, GError **error);

/* What a breakdown was asked to sum; NULL for any other view. Borrowed. */
const FieldPath *breakdown_sum(const View *view);

/* fields/words.c: for the text before a prompt's cursor */
void field_words_want(Console *console, const char *before);
GStrv field_words(const Console *console, const char *before); /* NULL if no field stands there */
void field_words_forget(Console *console);
