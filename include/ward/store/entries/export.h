/* Entries with their payloads, for an export. */
#pragma once

#include "ward/core/payload/mask.h"
#include "ward/store/entries/entries.h"

/* The record is masked, and as a replay would send it. Each encoding is "text" or "base64", and is
 * NULL when what it describes is. */
typedef struct {
    EntryRow entry;
    bool has_payload;
    char *record_key;
    char *record_key_encoding;
    char *value;
    char *value_encoding;
    json_t *headers; /* [{"name", "value", "encoding"}] */
} ExportRow;
ROW_DECLARE(ExportRow, export_row)

/* Masks the record, which may be NULL. With `plain`, text that escaping would alter, as it would a
 * tab, goes as base64 too. */
ExportRow *export_row_for(const EntryRow *entry, const Record *stored, const Mask *mask,
                          bool plain);
