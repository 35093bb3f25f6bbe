/* Percent-encoding of any bytes. */
#pragma once

#include "ward/core/span.h"

/* Only letters, digits, "-._~" and the characters of `plain` stay. Owned by the caller. */
char *percent_encode(Span bytes, const char *plain);
