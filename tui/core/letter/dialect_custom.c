#include "ward/core/letter/dialect_custom.h"

const char *const dialect_field_names[] = {
    [DIALECT_TOPIC] = "topic",
    [DIALECT_PARTITION] = "partition",
    [DIALECT_OFFSET] = "offset",
    [DIALECT_GROUP] = "group",
    [DIALECT_EXCEPTION] = "exception",
    [DIALECT_MESSAGE] = "message",
    [DIALECT_ROOT_EXCEPTION] = "root_exception",
    [DIALECT_ROOT_MESSAGE] = "root_message",
    [DIALECT_TRACE] = "trace",
    [DIALECT_ATTEMPTS] = "attempts",
    [DIALECT_MADE_AT] = "made_at",
    [DIALECT_FAILED_AT] = "failed_at",
    [DIALECT_CORRELATION_ID] = "correlation_id",
    [DIALECT_TRACE_ID] = "trace_id",
    [DIALECT_KEY] = "key",
    [DIALECT_PAYLOAD] = "payload",
    [DIALECT_FIELD_COUNT] = NULL,
};

const char *const nesting_names[] = {"json", "string", "base64", NULL};

CustomDialect *custom_dialect_new(const char *name)
{
    CustomDialect *dialect = g_new0(CustomDialect, 1);
    dialect->name = g_strdup(name);
    dialect->key_nesting = NESTED_STRING;
    dialect->payload_nesting = NESTED_JSON;
    return dialect;
}

void custom_dialect_free(CustomDialect *dialect)
{
    if (!dialect)
        return;
    for (size_t field = 0; field < DIALECT_FIELD_COUNT; field++) {
        g_free(dialect->fields[field].header);
        g_free(dialect->fields[field].path);
    }
    g_free(dialect->headers.header);
    g_free(dialect->headers.path);
    g_free(dialect->name);
    g_free(dialect->source);
    g_strfreev(dialect->strip);
    g_free(dialect);
}
