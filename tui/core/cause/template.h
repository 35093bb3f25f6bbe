/* A message with placeholders, such as <n> and <id>, for what varies between failures. Stored
 * causes of fingerprint version 1 were hashed from it, and rules match it, so it must not change.
 */
#pragma once

#include "ward/core/span.h"

/* The template of message's first line. Both arguments are valid UTF-8; exception tells whether a
 * leading number is a database's error code. Owned by the caller. */
char *template_of(const char *message, const char *exception);

/* The size of the placeholder that text starts with, or 0. */
size_t template_placeholder_size(const char *text);

/* The size of what text starts with: a word, a quotation, brackets, or all before one of stops. */
size_t template_word_size(Span text);
size_t template_quoted_size(Span text);
size_t template_bracketed_size(Span text);
size_t template_size_until(Span text, const char *stops);
