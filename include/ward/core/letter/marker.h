/* The one header that a replay adds: "ward-replay: HOSPITAL:ENTRY:ATTEMPT". */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/core/span.h"

#define MARKER_HEADER "ward-replay"

enum {
    MARKER_HOSPITAL_LENGTH = 12,
    /* The longest value: the hospital, a 64-bit entry, a 32-bit attempt and two colons. */
    MARKER_VALUE_MAX = MARKER_HOSPITAL_LENGTH + 1 + 19 + 1 + 10,
    /* The most that a marker adds to record_size(). */
    MARKER_SIZE_MAX = sizeof MARKER_HEADER - 1 + MARKER_VALUE_MAX,
};

typedef struct {
    char hospital[MARKER_HOSPITAL_LENGTH + 1]; /* lower-case hex digits */
    Id entry;
    int32_t attempt; /* within the entry, from 1 */
} Marker;

/* The header's value. Owned by the caller. */
GBytes *marker_format(const Marker *marker);

/* False, with marker untouched, unless value is exactly what marker_format() writes. */
bool marker_parse(GBytes *value, Marker *marker);

/* Adds it as a header. With `embed` it joins those inside the value, unless the record has others
 * outside: any of these stops Spring Cloud Stream from unwrapping the value. */
void marker_add(Record *record, const Marker *marker, bool embed);

/* A value without its embedded headers, so the same in a dead letter and its replay. Borrowed. */
Span marker_bare_value(GBytes *value);

/* Parses the record's last marker header, or else the one inside its value. */
bool marker_find(const Record *record, Marker *marker);
