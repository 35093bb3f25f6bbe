/* The one error domain. A message's first line is lower case and names the object and what is
 * wrong with it; a line that starts with "hint: " may follow and says what to do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WARD_ERROR (error_quark())

typedef enum {
    ERROR_FAILED,      /* none of the below */
    ERROR_USAGE,       /* the command line or filter is wrong: exit status 2 */
    ERROR_INVALID,     /* a file or value is malformed, or past a limit */
    ERROR_REFUSED,     /* a role, rule or state forbids it */
    ERROR_NOT_FOUND,   /* the thing named does not exist */
    ERROR_UNAVAILABLE, /* a server cannot be reached; a later try may work */
    ERROR_TIMEOUT,     /* no answer in time: the request may have taken effect */
    ERROR_CANCELLED,
} ErrorCode;

GQuark error_quark(void);

/* Sets *error and returns false, so that a failing branch is one statement. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

bool error_is(const GError *error, ErrorCode code);

/* A message without its hint. Owned by the caller. */
char *error_first_line(const char *message);

/* A message and its hint, for a place that has one line. Owned by the caller. */
char *error_one_line(const char *message);
