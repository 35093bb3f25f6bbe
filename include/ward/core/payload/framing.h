/* The Schema Registry's framing of a key or value. */
#pragma once

#include "ward/core/letter/record.h"

typedef enum { PART_KEY, PART_VALUE } RecordPart;

typedef struct {
    int64_t id;     /* NONE when the schema is named by GUID */
    char guid[37];  /* empty when it is named by id */
    gsize body;     /* the offset of the data after the prefix; 0 when a header names the schema */
    GBytes *header; /* borrowed: the value of that header, or NULL */
    gsize after_id; /* the offset at which the id ends, in the header or else in the data */
} Framing;

/* Borrowed. */
GBytes *framing_part(const Record *record, RecordPart part);

/* From the part's last schema header, or else its prefix. A prefix is only a hint: other binary
 * data can start the same way. */
bool framing_detect(const Record *record, RecordPart part, Framing *framing);
/* The same with other bytes, such as inflated ones, in place of the part's. */
bool framing_detect_in(GBytes *bytes, const Record *record, RecordPart part, Framing *framing);

/* From the start of bytes alone, which may be NULL. */
bool framing_parse(GBytes *bytes, Framing *framing);

/* "schema 7", or the same with a GUID. Owned by the caller. */
char *framing_name(const Framing *framing);
