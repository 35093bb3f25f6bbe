/* One change for many records: fields to set and to remove, or a command's line for each.
 * A record that cannot take it gives ERROR_INVALID, in words that hold none of its data. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/core/span.h"

typedef struct Recipe Recipe;

/* Each list ends in NULL, or is NULL. A set is PATH=VALUE, where a value that is not JSON, and does
 * not start like it, is a string. Fails with ERROR_USAGE. */
Recipe *recipe_parse(const char *const *sets, const char *const *unsets, GError **error);
void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

/* "set currency, unset header:x", without the values. Owned by the caller. */
char *recipe_describe(const Recipe *recipe);

/* A changed copy, owned by the caller. Every path means what it did before the change. */
Record *recipe_apply(const Recipe *recipe, const Record *record, GError **error);

/* Appends the value as one line of JSON Lines. */
bool recipe_append_line(GString *out, const Record *record, GError **error);

/* A copy with what `line` has changed of that, owned by the caller. Here the error is the line's,
 * and follows "line N ". *unrounded is what json_splice_unround() returns. */
Record *recipe_take_line(const Record *record, Span line, char **unrounded, GError **error);
