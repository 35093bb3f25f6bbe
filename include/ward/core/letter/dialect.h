/* Reading a dead letter in the dialect of the framework that wrote it. Safe on any thread. */
#pragma once

#include "ward/core/letter/dialect_custom.h"
#include "ward/core/letter/failure.h"

/* The dialect of a record that says nothing of its failure. */
#define DIALECT_NONE "none"

/* Never fails. custom holds CustomDialect pointers, tried in order before the built-in dialects,
 * and may be NULL. now bounds the believable times. Owned by the caller. */
Failure *dialect_read(const Record *record, const char *source, const GPtrArray *custom,
                      Instant now);

/* The record to replay: without the dialect's failure headers and any marker, with key and value
 * back where the dialect moved them, and all else shared with record. dialect is the name that
 * dialect_read() gave; NULL is returned only if no dialect has it. Owned by the caller. */
Record *dialect_restore(const Record *record, const char *dialect, const GPtrArray *custom);

/* The same, but NULL too if the dialect does not find the payload where it says: an envelope must
 * never be sent in place of what it holds. */
Record *dialect_replay(const Record *record, const char *dialect, const GPtrArray *custom);

/* Removes what the dialects that only strip name for this source, whichever dialect read it. */
void dialect_strip_more(Record *record, const char *source, const GPtrArray *custom);

/* Whether the dialect's consumers read their headers from inside the value. */
bool dialect_embeds(const char *name);

/* Whether the rules may not give this name to a dialect. They may take that of a later built-in
 * one, which they then replace, so that no upgrade refuses them. */
bool dialect_is_reserved(const char *name);

/* A known binary header as a number or a UTC time; NULL for any other. Owned by the caller. */
char *dialect_decode_header(const Header *header);

/* The index-th header that a correlation or trace id is read from; NULL past the last. */
const char *dialect_id_header(guint index);

/* "Kafka Connect" for "connect"; name itself for one that is not built in. Borrowed. */
const char *dialect_title(const char *name);
