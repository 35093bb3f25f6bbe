/* Hiding personal data from what people see. A Mask never changes once built, so threads can share
 * it. Everywhere, a NULL Mask masks nothing. Masked text still needs text_escape. */
#pragma once

#include "ward/core/payload/framing.h"

#define MASK_TEXT "***"

typedef struct Mask Mask;

/* Each list ends in NULL, or is NULL. Names ignore case. A field is hidden whole, at any depth, and
 * also in JSON that is cut short or quoted inside other text. A pattern (PCRE) hides its match, or
 * its first group if it has one. Fails only on a bad pattern. */
Mask *mask_new(const char *const *fields, const char *const *headers, const char *const *patterns,
               GError **error);
void mask_free(Mask *mask);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mask, mask_free)

bool mask_is_empty(const Mask *mask);
bool mask_has_fields(const Mask *mask);
bool mask_hides_header(const Mask *mask, const char *name);
/* Whether a masked field is on a path such as "customer.address.city". */
bool mask_hides_path(const Mask *mask, const char *path);

/* Whether a key or value is hidden whole: fields are masked, and cannot be located in it because it
 * is binary; or it is gzip, and a pattern matches inside. */
bool mask_hides_whole(const Mask *mask, GBytes *bytes);
/* The same, and also knows of a schema that only a header names. */
bool mask_hides_part(const Mask *mask, const Record *record, RecordPart part);

/* Copies owned by the caller, with MASK_TEXT for what is hidden. NULL gives NULL. */
char *mask_text(const Mask *mask, const char *text);
GBytes *mask_bytes(const Mask *mask, GBytes *bytes); /* a key or value */
GBytes *mask_header(const Mask *mask, const char *name, GBytes *value);
Record *mask_record(const Mask *mask, const Record *record);

/* The first `limit` bytes of a longer text. Where the mask could not find in them all that it hides
 * of the whole, each hidden byte becomes '*'. Owned by the caller. */
GBytes *mask_head(const Mask *mask, GBytes *whole, gsize limit);

/* As mask_bytes, but each hidden byte becomes '*', so that offsets stay true. */
GBytes *mask_blank(const Mask *mask, GBytes *bytes);
