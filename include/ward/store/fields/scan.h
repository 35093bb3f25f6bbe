/* Reading the payloads of many entries, one at a time and in bounded memory. Each statement is
 * short and stands alone, and the hospital's cancellable stops it. Needs the role operator.
 *
 *     g_autoptr(Scan) scan = scan_new(hospital, &query);
 *     for (const Scanned *next; (next = scan_next(scan, &problem));) ...
 */
#pragma once

#include "ward/store/fields/decoders.h"

/* All borrowed until the next call. */
typedef struct {
    const EntryRow *entry;
    const Record *record; /* as a replay would send it, NOT masked; NULL without a payload */
    Decoded value;        /* of that record, NOT masked */
    Document *document;   /* of that record; never NULL */
} Scanned;

typedef struct Scan Scan;

/* Keeps its own copy of the query, as a walk does. */
Scan *scan_new(Hospital *hospital, const EntryQuery *query);

/* Of these EntryRows alone; keeps a reference. */
Scan *scan_of_rows(Hospital *hospital, Rows *entries);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* Told between the steps of a long scan how many entries it has looked at, and of how many. */
typedef struct Sink Sink;
typedef void (*ScanProgress)(Sink *sink, int64_t done, int64_t total);

/* NULL at the end, and with an error. */
const Scanned *scan_next(Scan *scan, GError **error);
