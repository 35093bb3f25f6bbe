/* Entries with their payloads, for an export. */
#pragma once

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

/* ExportRows for one entries_payload_run() of EntryRows. With `plain`, text that escaping would
 * alter, as it would a tab, goes as base64 too. */
Rows *export_with_payloads(Hospital *hospital, const Rows *entries, guint first, bool plain,
                           GError **error);
