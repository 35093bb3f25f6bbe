/* Reading the declared fields that intake did not: of decoded formats, after an edit, and after the
 * rules have changed. For a worker. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* Of Id, in order: the next that are due. With `again`, those that could not be decoded are too. */
GArray *keeping_due(Hospital *hospital, Id after, bool again, GError **error);

enum { KEEPING_STEP = 1000 };

/* Reads and keeps the fields of these entries, at most a step of them. Adds to *kept how many that
 * changed. */
bool keeping_read(Hospital *hospital, const GArray *ids, int64_t *kept, GError **error);

/* Sums the live batches that were planned before their entries were read. */
bool keeping_renew_stakes(Hospital *hospital, GError **error);

/* Both, for those of a batch's edited entries that are due. */
bool keeping_read_edits(Hospital *hospital, Id batch, GError **error);
