/* A record's headers as the hospital stores them: one part that the failures of one bug share
 * (header names, types and the trace's frames), and one that is the record's own (the other values
 * and the trace's message lines). */
#pragma once

#include "ward/core/letter/record.h"

/* trace_header is the index of the header that holds a trace, or NONE. Both results are owned by
 * the caller and never NULL. */
void packing_split(const Record *record, int64_t trace_header, GBytes **frames, GBytes **headers);

/* Of the whole record, with its time. Cursors store it, so it is the same in every version. */
GBytes *packing_hash(const Record *record);

/* Adds the headers that were split to record, byte for byte. False if the parts are damaged. */
bool packing_join(GBytes *frames, GBytes *headers, Record *record);
