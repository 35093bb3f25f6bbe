/* Failed records beside others, and what sets them apart. It is given only masked data, and never
 * names a field that a mask touches in any record. docs/guide/suspects.md has the method. */
#pragma once

#include "ward/core/payload/document.h"
#include "ward/core/row.h"

/* With fewer records than these, nothing is a suspect. */
enum { LINEUP_LEAST_FAILED = 5, LINEUP_LEAST_OTHERS = 20 };

typedef enum { SIDE_FAILED, SIDE_OTHERS, SIDE_COUNT } Side;

/* Of two that tell as much about one field, the earlier is named. */
typedef enum {
    SUSPECT_ABSENT,
    SUSPECT_VALUE,
    SUSPECT_PRESENT,
    SUSPECT_TYPE,
    SUSPECT_RANGE,
    SUSPECT_SHAPE,
    SUSPECT_PARTITION,
    SUSPECT_SCHEMA,
    SUSPECT_FORMAT,
} SuspectKind;

typedef struct {
    Row row;
    char *field; /* a path, or by the last three kinds "partition", "schema" or "payload" */
    char *value; /* a value, a type, a range "500.." or a shape "A-9"; NULL if absent or present */
    double share;
    double usual_share;
    SuspectKind kind;
    char *claim;  /* "currency is eur" */
    char *filter; /* the term that selects such entries, or NULL where there is none */
    Id example;   /* a failed entry of which it holds */
} Suspect;
ROW_DECLARE(Suspect, suspect)

typedef struct Lineup Lineup;

/* Borrows the mask. */
Lineup *lineup_new(const Mask *mask);
void lineup_free(Lineup *lineup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lineup, lineup_free)

/* Begins a record, which one of the next two may describe. All the failed come first, and each side
 * roughly in the order of its making. `entry` and `partition` may be NONE. */
void lineup_add(Lineup *lineup, Side side, Id entry, int64_t partition);

/* The whole of it. The record gives only its schema's id. */
void lineup_read(Lineup *lineup, Document *document, const Record *record);

/* Only some fields, which are the same for every record: a datum for each path. */
void lineup_read_fields(Lineup *lineup, const FieldPaths *paths, const Datum *data);

int64_t lineup_count(const Lineup *lineup, Side side);

/* How many records were read whose fields are unknown, for want of a payload or a decoder. */
int64_t lineup_unread(const Lineup *lineup);

/* Of Suspect, the most telling first. */
Rows *lineup_rank(const Lineup *lineup);
