/* Looking up what a person typed in a NULL-terminated list of valid names. */
#pragma once

#include <glib.h>

/* The index of name, ignoring ASCII case, or -1. */
int names_find(const char *const *names, const char *name);

/* The valid name that name most likely meant, borrowed from names; NULL when none is close. */
const char *names_nearest(const char *const *names, const char *name);

/* "did you mean 'x'?" or, with no close name, "use one of: a, b, c". Owned by the caller. */
char *names_hint(const char *const *names, const char *name);
