/* An entry's edits, numbered from 1. Edit 0 is the original. Records here are not masked. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/store/hospital/hospital.h"

/* The edit that a replay would send. */
bool edits_in_effect(Hospital *hospital, Id entry, int64_t *n, GError **error);

/* The transport that the entry's route replays to; "" where the rules may lead to another. Owned by
 * the caller. */
char *edits_transport(Hospital *hospital, Id entry, GError **error);

Record *edits_load(Hospital *hospital, Id entry, int64_t n, GError **error);

typedef struct {
    Row row;
    int64_t n;
    char *overtaken_by; /* whose edit took effect first, so that this one is kept but set aside */
} SavedEdit;
ROW_DECLARE(SavedEdit, saved_edit)

/* `replaces` is the edit that was in effect when the person began. */
SavedEdit *edits_save(Hospital *hospital, Id entry, int64_t replaces, const Record *record,
                      const char *why, GError **error);

/* Entries of one route that are in a state to be edited. Each array is of int64_t. */
typedef struct {
    Row row;
    char *transport; /* as edits_transport(), but NULL for none */
    GArray *ids;
    GArray *versions;
    GArray *sizes;
} Editable;
ROW_DECLARE(Editable, editable)

/* Of Editable: those among `ids`, as they are now. The sizes may include the originals. */
Rows *edits_possible(Hospital *hospital, const GArray *ids, bool with_originals, GError **error);

/* Audits that their true bytes were given out. */
bool edits_reveal(Hospital *hospital, const GArray *ids, const char *why, GError **error);

/* One edited entry, unmasked. */
typedef struct {
    Id entry;
    Record *before; /* NULL when the dead letter's payload cannot be read */
    Record *after;  /* NULL when the edit has been erased */
} Edit;

/* Of Id: a batch's edited entries, and the edited ones among `ids`. */
GArray *edits_of_batch(Hospital *hospital, Id batch, GError **error);
GArray *edits_among(Hospital *hospital, const GArray *ids, GError **error);

/* Of Edit: one for each of the next few of `ids`, from the index `first`. */
GArray *edits_page(Hospital *hospital, const GArray *ids, guint first, GError **error);
