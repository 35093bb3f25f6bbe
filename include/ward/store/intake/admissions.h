/* Reports on their way into the hospital. Reporting needs the role reporter, the rest worker. */
#pragma once

#include "ward/core/letter/admission.h"
#include "ward/store/intake/intake_chunk.h"

/* Puts all the reports in the inbox, or none. ERROR_INVALID when one of them is refused. */
bool admissions_report(Hospital *hospital, Report *const *reports, guint count, GError **error);

/* The oldest reports of the inbox, as Report, and their ids, appended to `ids`. Owned. */
GPtrArray *admissions_read_inbox(Hospital *hospital, GArray *ids, GError **error);
bool admissions_clear_inbox(Hospital *hospital, const GArray *ids, GError **error);

/* From every column of a row but the first, which identifies it. Each is text or bytea. Owned. */
Report *admissions_read_row(const PgResult *result, int row);

/* Those of the receipts that the source has not admitted. Owned by the caller. */
GStrv admissions_unknown(Hospital *hospital, Id source, const char *const *receipts,
                         GError **error);

/* Those of the texts with which none of the source's receipts starts. Owned by the caller. */
GStrv admissions_unseen(Hospital *hospital, Id source, const char *const *starts, GError **error);

/* Of `place`, it takes the source, the receipt and whether it is historic. */
void admissions_add(Chunk *chunk, const Report *report, Letter place);

/* Stages the chunk and admits it. True means that all its letters are committed. */
bool admissions_commit(Hospital *hospital, const Chunk *chunk, GError **error);
