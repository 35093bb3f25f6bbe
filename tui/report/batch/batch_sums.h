/* Edits, summed up by field. */
#pragma once

#include "ward/report/sink.h"
#include "ward/store/triage/edits.h"

typedef struct EditSums EditSums;

EditSums *edit_sums_new(void);
void edit_sums_free(EditSums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EditSums, edit_sums_free)

void edit_sums_add(EditSums *sums, const Edit *edit, const Mask *mask);

/* A line for each field, the most often changed first. */
void edit_sums_report(const EditSums *sums, Rows *lines);
