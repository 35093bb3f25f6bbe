/* For times.c: days and times of day in words and figures. */
#pragma once

#include "ward/core/types.h"

typedef enum { BACKWARD = -1, FORWARD = 1 } Direction;

/* What a time that names no date is counted from. */
typedef struct {
    Instant now;  /* for today and tomorrow */
    Instant from; /* for a time of day or a weekday: the nearest on that side of this */
    GTimeZone *zone;
    Direction direction;
} Outlook;

/* False unless `text`, which has single spaces, has the form of a day, a time of day or both. Then
 * *instant is NONE if there is no such time, and *doubt, which is static, is set if there are two.
 */
bool calendar_read(const char *text, const Outlook *outlook, Instant *instant, const char **doubt);
