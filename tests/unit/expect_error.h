/* For tests of messages. Include it after cmocka.h. */
#pragma once

#include "ward/core/error.h"

#include <string.h>

static inline void expect_error(const GError *error, ErrorCode code, const char *part)
{
    if (!error || !error_is(error, code) || !strstr(error->message, part))
        fail_msg("expected an error with \"%s\", got: %s", part, error ? error->message : "none");
}
