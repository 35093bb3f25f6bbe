/* Dead letters, normalised and ready to be admitted together, from any kind of source. Filling a
 * chunk does not touch the database, so one thread can fill the next while another admits the last.
 * Admitting needs the role worker. */
#pragma once

#include "ward/core/letter/failure.h"
#include "ward/store/hospital/hospital.h"

/* Of record_size(): 16 MiB, and one more for the failure headers. A larger record becomes an entry
 * that says so and has no payload. */
enum { LETTER_MOST_BYTES = 17 * 1024 * 1024 };

/* All borrowed. */
typedef struct {
    Id source;
    int64_t lane; /* NONE, like position, for a source without cursors */
    int64_t position;
    bool historic;
    const Record *record; /* NULL when there is no payload */
    const Failure *failure;

    /* Each may be NULL. */
    const char *work;      /* letters of one route with equal work share an entry; by default, those
                            * with a known and equal origin position, key and value do */
    const char *receipt;   /* at most 255 bytes; a source's second letter with it is passed over */
    const char *reference; /* where the payload can be fetched */
    const char *context;   /* JSON that jsonb accepts */
} Letter;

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

typedef struct Chunk Chunk;

/* Keeps the hospital's id, time and rules as they are now, and not the hospital. */
Chunk *chunk_new(const Hospital *hospital);
void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

/* dialect_read() under the chunk's rules and time. Owned by the caller. */
Failure *chunk_read_failure(const Chunk *chunk, const Record *record, const char *source);

void chunk_add(Chunk *chunk, const Letter *letter);
void chunk_add_step(Chunk *chunk, const CursorStep *step);

guint chunk_letters(const Chunk *chunk);
bool chunk_is_full(const Chunk *chunk);

/* The two halves of one transaction, with no other use of the hospital between them. The first
 * changes nothing and locks no row. */
bool chunk_stage(const Chunk *chunk, Hospital *hospital, GError **error);
Admission *chunk_admit(const Chunk *chunk, Hospital *hospital, GError **error);
