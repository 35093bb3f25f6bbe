/* JSON as tokens over the original bytes, so that numbers, order and repeated keys survive.
 * Input need not end in NUL. A leading byte order mark is skipped. */
#pragma once

#include "ward/core/types.h"

enum { JSON_SCAN_MAX_DEPTH = 256 };

/* Prefixed TOKEN_ because jansson owns JSON_. */
typedef enum {
    TOKEN_END,
    TOKEN_INVALID,
    TOKEN_OBJECT, /* { */
    TOKEN_OBJECT_END,
    TOKEN_ARRAY, /* [ */
    TOKEN_ARRAY_END,
    TOKEN_COLON,
    TOKEN_COMMA,
    TOKEN_STRING, /* with its quotes; the kinds from here on are whole values */
    TOKEN_NUMBER,
    TOKEN_TRUE,
    TOKEN_FALSE,
    TOKEN_NULL,
} JsonTokenKind;

typedef struct {
    JsonTokenKind kind;
    const char *start; /* borrowed from the input */
    gsize length;
} JsonToken;

typedef struct {
    const char *at;
    const char *end;
} JsonScanner;

JsonScanner json_scan_start(const char *data, gsize length);

/* The next token, whether or not the grammar allows it here. Stop at END and at INVALID. */
JsonToken json_scan_next(JsonScanner *scanner);

/* Whether data is exactly one JSON value in UTF-8. The error names line and column. */
bool json_scan_validate(const char *data, gsize length, GError **error);

/* The value at a path such as "error.causes.0.message"; "" is the whole document, and a key may
 * itself contain dots. An object or array comes whole, as TOKEN_OBJECT or TOKEN_ARRAY. Of repeated
 * keys the last counts. False if the path is absent or the JSON on the way is broken. */
bool json_scan_find(const char *data, gsize length, const char *path, JsonToken *value);

typedef struct {
    JsonToken key; /* TOKEN_END in an array */
    JsonToken value;
} JsonMember;

/* For many paths into one text: validates it and, in the same pass, adds its outermost members to
 * `members`. The second function is json_scan_find() among those, for a path that is not "". */
bool json_scan_index(const char *data, gsize length, GArray *members);
bool json_scan_find_among(const GArray *members, const char *path, JsonToken *value);

/* Steps through a whole object or array. key may be NULL, and is TOKEN_END in an array.
 *     JsonScanner members = json_scan_enter(container);
 *     while (json_scan_member(&members, &key, &value)) ... */
JsonScanner json_scan_enter(JsonToken container);
bool json_scan_member(JsonScanner *members, JsonToken *key, JsonToken *value);

/* The content of a TOKEN_STRING, which may hold NUL; half a surrogate pair becomes U+FFFD.
 * Owned by the caller. */
GString *json_scan_unescape(JsonToken string);

/* Appends UTF-8 as a string token. Invalid bytes become U+FFFD. */
void json_scan_append_string(GString *out, const char *data, gsize length);

/* Appends JSON without any space between its tokens, which makes it one line. */
void json_scan_append_compact(GString *out, const char *data, gsize length);
