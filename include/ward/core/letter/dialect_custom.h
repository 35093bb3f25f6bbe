/* A home-grown dead-letter format, as the rules describe it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    DIALECT_TOPIC,
    DIALECT_PARTITION,
    DIALECT_OFFSET,
    DIALECT_GROUP,
    DIALECT_EXCEPTION,
    DIALECT_MESSAGE,
    DIALECT_ROOT_EXCEPTION,
    DIALECT_ROOT_MESSAGE,
    DIALECT_TRACE,
    DIALECT_ATTEMPTS,
    DIALECT_MADE_AT,
    DIALECT_FAILED_AT,
    DIALECT_CORRELATION_ID,
    DIALECT_TRACE_ID,
    DIALECT_KEY,     /* the original key, where the format moved it */
    DIALECT_PAYLOAD, /* the original value, likewise */
    DIALECT_FIELD_COUNT,
} DialectField;

/* How an envelope holds the original key or value. */
typedef enum {
    NESTED_JSON,   /* a JSON value, taken byte for byte */
    NESTED_STRING, /* the text of a JSON string */
    NESTED_BASE64, /* a JSON string in base64 */
} Nesting;

/* Indexed by their enums and ended by NULL: "topic", "root_exception", ...; "json", ... */
extern const char *const dialect_field_names[];
extern const char *const nesting_names[];

/* Neither is set when the format lacks the field. */
typedef struct {
    char *header;
    char *path; /* into that header, or else the record's value, as core/json_scan.h reads paths */
} FieldPlace;

/* A record is in this dialect when its source matches and it has the topic, exception, message
 * or trace where fields says (the payload, if fields has none of those). One with nothing but
 * `strip` has no records of its own: see dialect_strip_more(). All strings are owned. */
typedef struct {
    char *name;
    char *source; /* a glob on the source's name; NULL for any */
    FieldPlace fields[DIALECT_FIELD_COUNT];
    FieldPlace headers; /* the original ones, where the format moved them into JSON */
    bool headers_in_base64;
    Nesting key_nesting;
    Nesting payload_nesting;
    GStrv strip; /* globs of further headers to remove on replay; may be NULL */
} CustomDialect;

/* With no fields, a string key and a JSON payload. */
CustomDialect *custom_dialect_new(const char *name);
void custom_dialect_free(CustomDialect *dialect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CustomDialect, custom_dialect_free)
