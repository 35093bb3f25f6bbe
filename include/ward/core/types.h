/* Scalars that every folder shares. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef int64_t Id;       /* of an entry, cause, batch, source or audit record; positive */
typedef int64_t Instant;  /* microseconds since 1970 UTC, as g_get_real_time() */
typedef int64_t Duration; /* microseconds, as G_TIME_SPAN_SECOND */

/* An unknown or absent id, instant, duration, count or position: NULL in SQL, null in JSON. */
#define NONE INT64_C(-1)
