/* A key or value that its producer compressed with gzip. */
#pragma once

#include "ward/core/letter/record.h"

enum { GZIP_MAX_OUTPUT = 32 * 1024 * 1024 };

/* Whether it starts as gzip does. bytes may be NULL. */
bool gzip_detect(GBytes *bytes);

/* Owned by the caller. */
GBytes *gzip_inflate(GBytes *bytes, GError **error);

/* What is inside if it is sound gzip, and else the same bytes; NULL gives NULL. Owned by the
 * caller. */
GBytes *gzip_open(GBytes *bytes);

/* Opens its key and value in place, and returns it. record may be NULL. */
Record *gzip_open_record(Record *record);
