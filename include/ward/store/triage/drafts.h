/* Edited records that wait for a yes. They are kept in a file that has no name, so they take no
 * memory, and nothing of them outlives the process. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/store/entries/selection.h"

typedef struct Drafts Drafts;

Drafts *drafts_new(GError **error);
void drafts_free(Drafts *drafts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drafts, drafts_free)

/* An entry as it was when its record was read. */
typedef struct {
    Id entry;
    int64_t version;
} Seen;

bool drafts_add(Drafts *drafts, Seen seen, const Record *record, GError **error);

/* Once all are added, these read them back in order. The record is owned by the caller. */
bool drafts_rewind(Drafts *drafts, GError **error);
Record *drafts_next(Drafts *drafts, Seen *seen, GError **error);

/* Puts them all into effect, or none if an entry has changed. The texts are for the audit. */
Change *drafts_save(Drafts *drafts, Hospital *hospital, const char *why, const char *scope,
                    const char *how, GError **error);
