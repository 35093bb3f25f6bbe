/* A record's parts as text that a person edits, and back. Failures are ERROR_INVALID. */
#pragma once

#include "ward/core/payload/framing.h"
#include "ward/core/span.h"

enum { EDIT_MAX_BYTES = 16 * 1024 * 1024 };

typedef enum { EDIT_VALUE, EDIT_KEY, EDIT_HEADERS } EditPart;
extern const char *const edit_part_names[];

/* A key or value as it is, null as empty. Headers are a line each, NAME=VALUE or, when null, NAME,
 * with " (TYPE)" after the name of a typed one, and %XX for any byte that is not plain text. Owned
 * by the caller. */
GBytes *edit_draft(const Record *record, EditPart part);

/* The JSON in a key or value, which ends it: all of it, or what follows a registry's prefix. The
 * error says what it is instead. Borrowed. */
bool edit_json(const Record *record, RecordPart part, Span *json, GError **error);

/* A copy of record with that part replaced. From text, it drops what an editor adds unasked: a byte
 * order mark, CRLF and a last line break, each only if the original had none. What was JSON must
 * stay JSON. Fails if nothing has changed and `must_change` is set. */
Record *edit_apply(const Record *record, EditPart part, GBytes *saved, bool must_change,
                   GError **error);
