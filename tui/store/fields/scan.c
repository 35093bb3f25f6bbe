#include "ward/store/fields/scan.h"

#include "ward/store/entries/payloads.h"

enum { STEP_ROWS = 1000 };

struct Scan {
    Hospital *hospital;
    EntryWalk *walk; /* NULL when the rows were given */
    Decoders *decoders;

    Rows *entries; /* of one step */
    guint next_entry;
    PayloadRun *run; /* of some of those */
    guint run_length, next_record;
    Record *record; /* the one in hand */
    Scanned scanned;
};

Scan *scan_of_rows(Hospital *hospital, Rows *entries)
{
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){.hospital = hospital,
                   .decoders = decoders_new(hospital),
                   .entries = g_ptr_array_ref(entries)};
    return scan;
}

Scan *scan_new(Hospital *hospital, const EntryQuery *query)
{
    g_autoptr(Rows) none = rows_new();
    Scan *scan = scan_of_rows(hospital, none);
    scan->walk = entries_walk_new(query);
    return scan;
}

void scan_free(Scan *scan)
{
    if (!scan)
        return;
    document_free(scan->scanned.document);
    decoded_clear(&scan->scanned.value);
    record_free(scan->record);
    payload_run_free(scan->run);
    g_ptr_array_unref(scan->entries);
    decoders_free(scan->decoders);
    entries_walk_free(scan->walk);
    g_free(scan);
}

/* False at the end too. */
static bool load_entries(Scan *scan, GError **error)
{
    while (scan->next_entry == scan->entries->len) {
        if (!scan->walk || entries_walk_done(scan->walk))
            return false;
        Rows *entries = entries_walk_step(scan->walk, scan->hospital, STEP_ROWS, error);
        if (!entries)
            return false;
        g_ptr_array_unref(scan->entries);
        scan->entries = entries;
        scan->next_entry = 0;
    }
    return true;
}

static bool load_records(Scan *scan, GError **error)
{
    if (scan->run && scan->next_record < scan->run_length)
        return true;
    payload_run_free(scan->run);
    g_autoptr(GArray) ids = entries_payload_run(scan->entries, scan->next_entry);
    scan->run = payload_run_load(scan->hospital, ids, false, error);
    scan->run_length = ids->len;
    scan->next_record = 0;
    return scan->run != NULL;
}

const Scanned *scan_next(Scan *scan, GError **error)
{
    Scanned *scanned = &scan->scanned;
    document_free(scanned->document);
    decoded_clear(&scanned->value);
    *scanned = (Scanned){0};
    g_clear_pointer(&scan->record, record_free);
    if (!load_entries(scan, error) || !load_records(scan, error) ||
        !payload_run_unpack(scan->run, scan->next_record++, &scan->record, error))
        return NULL;
    scanned->entry = entry_row_at(scan->entries, scan->next_entry++);
    scanned->record = scan->record;
    scanned->document =
        decoders_document(scan->decoders, scanned->entry, scanned->record, &scanned->value, error);
    return scanned->document ? scanned : NULL;
}
