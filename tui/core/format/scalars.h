/* How the binary formats' values are written in JSON, so that they all read alike. */
#pragma once

#include "ward/core/types.h"

/* Years 1 to 9999. */
#define SCALAR_FIRST_SECOND INT64_C(-62135596800)
#define SCALAR_LAST_SECOND INT64_C(253402300799)

/* size is at most 8. */
guint64 scalar_little_endian(const guint8 *data, gsize size);

/* An IEEE 754 number, with the fewest digits that read back the same. */
void scalar_append_real(GString *out, guint64 bits, bool single);

/* "0x00ff" */
void scalar_append_hex(GString *out, const guint8 *data, gsize size);

/* data is big-endian two's complement. False, with nothing appended, if it is out of range. */
bool scalar_append_decimal(GString *out, const guint8 *data, gsize size, int64_t scale);
