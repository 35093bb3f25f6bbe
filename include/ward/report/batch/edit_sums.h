/* Edits, summed up by field, with equal changes counted together. It is masked, and takes bounded
 * room however many changes differ. */
#pragma once

#include "ward/core/edit/edit_diff.h"
#include "ward/report/sink.h"
#include "ward/store/triage/edits.h"

typedef struct EditSums EditSums;

EditSums *edit_sums_new(void);
void edit_sums_free(EditSums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EditSums, edit_sums_free)

/* False, and counts nothing, if the edit changes nothing. */
bool edit_sums_add(EditSums *sums, const Edit *edit, const Mask *mask);

/* A line for each field, the most often changed first. `total` includes the unchanged entries. */
void edit_sums_report(const EditSums *sums, int64_t total, Rows *lines);

/* The commonest changes of each field, for programs. Owned by the caller. */
json_t *edit_sums_json(const EditSums *sums);

/* How many entries have such a change, and the first field that had. Borrowed. */
int64_t edit_sums_doubts(const EditSums *sums, Doubt doubt, const char **field);
