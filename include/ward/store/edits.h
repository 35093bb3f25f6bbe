/* An entry's edits, numbered from 1. Edit 0 is the original. Records here are not masked. */
#pragma once

#include "ward/core/record.h"
#include "ward/store/hospital.h"

/* The edit that a replay would send. */
bool edits_in_effect(Hospital *hospital, Id entry, int64_t *n, GError **error);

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
