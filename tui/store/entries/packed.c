#include "ward/store/entries/packed.h"

#include "ward/core/letter/packing.h"

Record *packed_record(const PgResult *result, int row, GError **error)
{
    g_autoptr(GBytes) frames = pg_get_bytes(result, row, pg_column(result, "frames"));
    return packed_record_with(result, row, frames, error);
}

Record *packed_record_with(const PgResult *result, int row, GBytes *frames, GError **error)
{
    g_autoptr(GBytes) key = pg_get_bytes(result, row, pg_column(result, "key_bytes"));
    g_autoptr(GBytes) value = pg_get_bytes(result, row, pg_column(result, "value"));
    g_autoptr(GBytes) headers = pg_get_bytes(result, row, pg_column(result, "headers"));
    g_autoptr(Record) record = record_new(key, value);
    if (packing_join(frames, headers, record))
        return g_steal_pointer(&record);
    error_set(error, ERROR_FAILED, "the stored headers of entry %" G_GINT64_FORMAT " are damaged",
              pg_get_int(result, row, pg_column(result, "entry_id")));
    return NULL;
}
