/* Understanding a dead letter: from a record and its place to all that the hospital stores. */
#pragma once

#include "ward/core/cause/fingerprint.h"
#include "ward/core/rules/route_fields.h"

/* Of record_size(): 16 MiB, and one more for the failure headers. A larger record becomes an entry
 * that says so and has no payload. */
enum { LETTER_MOST_BYTES = 17 * 1024 * 1024 };

/* All borrowed. */
typedef struct {
    Id source;
    const char *source_name; /* the route of a record that names no origin */
    int64_t lane;            /* NONE, like position, for a source without cursors */
    int64_t position;
    bool historic;
    const Record *record;   /* NULL for one that is unreadable */
    const char *unreadable; /* why */
    bool reported; /* the record is a Report's, so no dialect of the rules may take its payload for
                    * an envelope, and a null value is a missing one */

    /* Each may be NULL. */
    const char *origin;    /* where it failed, if the record itself does not say */
    const char *work;      /* letters of one route with equal work share an entry; by default, those
                            * with a known and equal origin position, key and value do */
    const char *receipt;   /* at most 255 bytes; a source's second letter with it is passed over */
    const char *reference; /* where the payload can be fetched */
    const char *context;   /* JSON that jsonb accepts */
} Letter;

/* What becomes of a letter's record. */
typedef enum {
    KEEPING_WHOLE,
    KEEPING_UNREADABLE,
    KEEPING_TOO_LARGE,
    KEEPING_FORBIDDEN, /* its route has store_payload = no */
} Keeping;

/* What the letters of one source, route and fingerprint share. */
typedef struct {
    Fingerprint *print;
    Reason reason;
    bool timed_out; /* by the rules or by ward's own reasons, whatever its stored cause says */
    bool store_payload;
    RouteFields *fields; /* or NULL */
} LetterCause;

/* Owns all but the cause. Unknown numbers are NONE. */
typedef struct {
    Failure *failure;
    const LetterCause *cause; /* the reader's: one pointer for all its letters */
    Keeping keeping;
    int64_t work; /* a hash */
    bool effect_unknown;
    bool returned; /* the failure's marker is this hospital's */

    /* Text that is cut so that the cut uncovers nothing of what a mask hides. Each may be NULL. */
    char *key;
    char *message;
    char *context;

    GBytes *frames; /* with headers, as packing_split() gives them, of a record kept whole */
    GBytes *headers;
    GBytes *value_hash;  /* of one that is not */
    int64_t replay_size; /* NONE if it cannot be replayed from what is kept */
    bool tombstone;      /* it can, and has a null value */
    KeptFields fields;   /* all NULL if a worker is to read them later */
} Prepared;

void prepared_clear(Prepared *prepared);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prepared, prepared_clear)

/* Remembers the causes that it has met, so it should not outlive a chunk. For one thread. */
typedef struct LetterReader LetterReader;

LetterReader *letter_reader_new(const char *hospital_id, Rules *rules, Instant now);
void letter_reader_free(LetterReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LetterReader, letter_reader_free)

/* Never fails. */
Prepared letter_prepare(LetterReader *reader, const Letter *letter);
