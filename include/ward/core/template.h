/* Text with {name} in it, filled from the members of a JSON object: a link, or a program's
 * argument. Braces around anything but a name are plain text. Results are owned by the caller. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef enum {
    TEMPLATE_URL,      /* values are percent-encoded, and a masked one is refused */
    TEMPLATE_ARGUMENT, /* values go in as they are; ${name} is left for a shell */
} TemplateKind;

GStrv template_names(const char *text, TemplateKind kind);

/* Fails with ERROR_NOT_FOUND, and words such as "it has no key", if a value is missing or empty. */
char *template_fill(const char *text, TemplateKind kind, const json_t *facts, GError **error);
