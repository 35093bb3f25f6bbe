/* What the targets share. An input of several parts has byte 01 after each but the last. */
#pragma once

#include "ward/core/letter/letter.h"
#include "ward/core/span.h"

#include <jansson.h>

#define NOW (INT64_C(1772373900) * G_TIME_SPAN_SECOND)
#define SECRET "4111-1111"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The next part, which is empty past the last. Owned by the caller, like the next two. */
GBytes *take_bytes(Span *rest);
char *take_text(Span *rest);

/* All the rest: a value, and then names and values of headers. A name may end in 02 and a type. */
Record *take_record(Span *rest);

/* They mask the field `card`, and declare fields for every route. Borrowed. */
Rules *fuzzing_rules(void);

bool same_bytes(GBytes *one, GBytes *other);
bool same_headers(const Record *one, const Record *other);

/* NULL passes both. */
void check_text(const char *text);
void check_json(const char *text);

/* Intake makes of it only what the database accepts, and its headers are stored whole. */
void check_letter(const Letter *letter);
