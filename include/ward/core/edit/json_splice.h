/* Changing valid JSON as text, so that every byte outside the change stays. Paths are those of
 * json_scan_find(): of repeated keys the last counts. */
#pragma once

#include "ward/core/span.h"

/* Makes the objects that are missing on the way. The error says what else stands there. */
bool json_splice_set(GString *json, const char *path, Span value, GError **error);

/* Removes a repeated key each time that it occurs. */
void json_splice_unset(GString *json, const char *path);

/* Appends `wanted`, with the digits of each integer that is one of `original` as a double prints
 * it. One that could be either of two is left. Returns the last name before the first that was put
 * back, or "", owned by the caller. With none, it appends nothing and returns NULL. */
char *json_splice_unround(GString *out, Span original, Span wanted);

/* Appends what `wanted` means, in the bytes of `original` wherever they mean the same: its spacing,
 * escapes, spelling of numbers, order of keys and repeated keys. */
void json_splice_merge(GString *out, Span original, Span wanted);
