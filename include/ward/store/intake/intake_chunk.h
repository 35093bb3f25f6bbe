/* Dead letters, normalised and ready to be admitted together, from any kind of source. Filling a
 * chunk does not touch the database, so one thread can fill the next while another admits the last.
 * Admitting needs the role worker. */
#pragma once

#include "ward/core/letter/letter.h"
#include "ward/store/hospital/hospital.h"

/* Where a lane stands. */
typedef struct {
    int64_t epoch;         /* raised each time that the lane is recreated */
    int64_t position;      /* the next to read */
    int64_t last_position; /* of the last record read, or NONE */
    GBytes *last_hash;     /* of that record, or NULL */
} Cursor;

/* A lane's move, which is committed with the letters read on the way. All borrowed. */
typedef struct {
    Id source;
    int64_t lane;
    int64_t from_epoch;
    int64_t from_position;
    const Cursor *to;
    int64_t end;
    Instant drained_at;      /* or NONE */
    int64_t gap;             /* positions that were gone before they could be read */
    int64_t recreated_lanes; /* how many lanes the source has, if it was recreated; else NONE */
    const char *problem;     /* or NULL */
    Duration next_in;        /* until the lane is measured again, if that is not at once */
} CursorStep;

typedef struct {
    Row row;
    bool stale; /* someone else had moved one of the cursors, so nothing was done */
    int64_t created;
    int64_t joined;   /* further failures and returns */
    int64_t repeated; /* admitted before, and passed over */
} Admission;
ROW_DECLARE(Admission, admission)

/* As the SQL type chunk_cause. Owned by the caller. */
json_t *chunk_cause_json(Id source, const Failure *failure, const LetterCause *cause);

typedef struct Chunk Chunk;

/* Keeps the hospital's id, time and rules as they are now, and not the hospital. */
Chunk *chunk_new(const Hospital *hospital);
void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

void chunk_add(Chunk *chunk, const Letter *letter);

/* For a letter whose source will forget it: adds it only if the answer is KEEPING_WHOLE. */
Keeping chunk_add_whole(Chunk *chunk, const Letter *letter);

void chunk_add_step(Chunk *chunk, const CursorStep *step);

guint chunk_letters(const Chunk *chunk);
bool chunk_is_full(const Chunk *chunk);

/* The two halves of one transaction, with no other use of the hospital between them. The first
 * changes nothing and locks no row. */
bool chunk_stage(const Chunk *chunk, Hospital *hospital, GError **error);
Admission *chunk_admit(const Chunk *chunk, Hospital *hospital, GError **error);
