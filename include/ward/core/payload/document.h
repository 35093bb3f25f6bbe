/* A record as fields are read from it. Whatever it gives is masked. */
#pragma once

#include "ward/core/payload/field.h"
#include "ward/core/payload/mask.h"

typedef struct Document Document;

/* Borrows record and mask, which must outlive it; either may be NULL. It takes the key and the
 * value as they are, until document_decoded() says otherwise. */
Document *document_new(const Record *record, const Mask *mask);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* Before any reading: what a part decodes to, or with NULL why it does not. Keeps a reference. */
void document_decoded(Document *document, RecordPart part, GBytes *decoded, const GError *problem);

Datum document_get(Document *document, const FieldPath *path);

/* Of Datum, owned by the caller; NULL for what is no list, or one that was cut. */
GArray *document_items(const Datum *list);

/* Why the value has no fields, or NULL if it is JSON or null. ERROR_INVALID is for good, and
 * ERROR_UNAVAILABLE is a failure to decode, which a later try may not have. Borrowed. */
const GError *document_problem(Document *document);

/* The value as valid JSON, with MASK_TEXT in quotes for each hidden part; or NULL. Borrowed. */
GBytes *document_json(Document *document);

typedef struct {
    FieldPath *path;
    Datum datum;
} Leaf;

/* Of Leaf, at most `most`: the key, the headers, and then whatever in the value has no members, in
 * its order. Owned by the caller. */
GArray *document_leaves(Document *document, guint most);

/* Fails with ERROR_REFUSED if the mask names the field, or one that holds it. */
bool document_may_show(const Mask *mask, const FieldPath *path, GError **error);
