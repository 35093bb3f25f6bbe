/* The part of a message that says what is wrong, which is often not its first line. */
#pragma once

#include "ward/core/span.h"

/* One line, which still holds the failure's data. Both arguments are valid UTF-8. Owned by the
 * caller. */
char *gist_of(const char *message, const char *exception);

/* Whether the gist is one that several exceptions of a parser share. */
bool gist_is_of_syntax(const char *gist);

/* Where Jackson or .NET names the field, or an empty span. A wrapper often has it, and not the
 * root. */
Span gist_field_chain(Span trace);
