/* The input is a schema, the schemas that it refers to, a NUL and a datum. Whatever is printed is
 * valid JSON. */
#include "fuzzing.h"
#include "ward/core/format/avro.h"
#include "ward/core/payload/json_scan.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\0', size) : NULL;
    g_auto(GStrv) texts = end && *data ? g_strsplit((const char *)data, "\1", -1) : NULL;
    g_autoptr(AvroSchema) schema =
        texts ? avro_schema_parse(texts[0], (const char *const *)texts + 1, NULL) : NULL;
    if (!schema)
        return 0;
    g_autoptr(GBytes) json = avro_to_json(schema, end + 1, size - (size_t)(end + 1 - data), NULL);
    if (json)
        g_assert_true(
            json_scan_validate(g_bytes_get_data(json, NULL), g_bytes_get_size(json), NULL));
    return 0;
}
