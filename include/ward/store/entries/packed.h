/* A record from a query that has the columns entry_id, key_bytes, value, frames and headers. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/io/pg/pg.h"

Record *packed_record(const PgResult *result, int row, GError **error);

/* The same, with frames that were read apart. */
Record *packed_record_with(const PgResult *result, int row, GBytes *frames, GError **error);
