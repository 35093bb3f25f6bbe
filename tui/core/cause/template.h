/* A message with placeholders, such as <n> and <id>, for what varies between failures. */
#pragma once

#include <glib.h>

/* The template of message's first line. Both arguments are valid UTF-8; exception tells whether a
 * leading number is a database's error code. Owned by the caller. */
char *template_of(const char *message, const char *exception);

/* The size of the placeholder that text starts with, or 0. */
size_t template_placeholder_size(const char *text);
