/* The fields of an EntryRow, for it and for the records that begin with one. */
#pragma once

#include "ward/store/entries/entries.h"

#define ENTRY_FIELDS                                                                              \
    FIELD(EntryRow, id, INT), FIELD_OF(EntryRow, state, state_names),                             \
        FIELD_OF(EntryRow, reason, reason_names), FIELD(EntryRow, cause, INT),                    \
        FIELD(EntryRow, owner, TEXT), FIELD(EntryRow, key, TEXT), FIELD(EntryRow, source, TEXT),  \
        FIELD(EntryRow, route, TEXT), FIELD(EntryRow, topic, TEXT),                               \
        FIELD(EntryRow, partition, INT), FIELD(EntryRow, offset, INT),                            \
        FIELD(EntryRow, group, TEXT), FIELD(EntryRow, exception, MASKED),                         \
        FIELD(EntryRow, message, MASKED), FIELD(EntryRow, correlation_id, MASKED),                \
        FIELD(EntryRow, failures, INT), FIELD(EntryRow, replays, INT),                            \
        FIELD(EntryRow, edits, INT), FIELD(EntryRow, size, INT),                                  \
        FIELD_NAMED(EntryRow, age, DURATION, "age_seconds"), FIELD(EntryRow, failed_at, INSTANT), \
        FIELD(EntryRow, last_failed_at, INSTANT), FIELD(EntryRow, changed_at, INSTANT),           \
        FIELD(EntryRow, wake_at, INSTANT), FIELD(EntryRow, next_attempt, INSTANT),                \
        FIELD(EntryRow, overdue, BOOL), FIELD(EntryRow, historic, BOOL),                          \
        FIELD(EntryRow, evidence, TEXT), FIELD(EntryRow, batch, INT),                             \
        FIELD(EntryRow, note, MASKED), FIELD(EntryRow, version, INT)

/* These go after a record's own, whose columns in CSV must keep their places. */
#define ENTRY_LAST_FIELDS                                                   \
    FIELD(EntryRow, effect_unknown, BOOL), FIELD(EntryRow, withheld, BOOL), \
        FIELD(EntryRow, team, TEXT), FIELD(EntryRow, fields, JSON)

/* Completes the masking of a row just read: a binary key may have to be hidden whole. */
void entry_fields_mask(EntryRow *entry, const Mask *mask);
