/* From an entry's record to its Document, by what decodes its cluster and route. */
#pragma once

#include "ward/core/payload/document.h"
#include "ward/io/registry/decode.h"
#include "ward/store/entries/entries.h"

/* For one piece of work, in which the hospital is not refreshed. */
typedef struct Decoders Decoders;

Decoders *decoders_new(Hospital *hospital);
void decoders_free(Decoders *decoders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoders, decoders_free)

/* For a record of the entry, or of its origin; only the entry's id, cause, source, route and topic
 * are read. record may be NULL, and must outlive the document. What cannot be decoded is no
 * failure: see document_problem(). `value`, unless it is NULL, is given the decoded value, to
 * clear. */
Document *decoders_document(Decoders *decoders, const EntryRow *entry, const Record *record,
                            Decoded *value, GError **error);
