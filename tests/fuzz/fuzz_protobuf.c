/* The input is one byte, a file's descriptor of that size, and data, which is read as each message
 * in turn. Whatever is printed is valid JSON. */
#include "fuzzing.h"
#include "ward/core/format/protobuf.h"
#include "ward/core/payload/json_scan.h"

static void print(const ProtoType *message, GBytes *data)
{
    g_autoptr(GBytes) json = message ? protobuf_to_json(message, data, NULL) : NULL;
    if (json)
        g_assert_true(
            json_scan_validate(g_bytes_get_data(json, NULL), g_bytes_get_size(json), NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] >= size)
        return 0;
    g_autoptr(GBytes) file = g_bytes_new(data + 1, data[0]);
    g_autoptr(GBytes) body = g_bytes_new(data + 1 + data[0], size - 1 - data[0]);
    g_autoptr(ProtoSchema) schema = protobuf_schema_new();
    if (!protobuf_schema_add_file(schema, file, NULL))
        return 0;
    protobuf_schema_add_set(schema, body, NULL);
    protobuf_schema_link(schema);

    ProtoPath path;
    if (protobuf_read_path(body, &(gsize){0}, &path))
        print(protobuf_follow(schema, &path), body);
    static const char *const NAMES[] = {"M",
                                        "google.protobuf.Any",
                                        "google.protobuf.Value",
                                        "google.protobuf.Timestamp",
                                        "google.protobuf.Duration",
                                        "confluent.type.Decimal"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        print(protobuf_find(schema, NAMES[i]), body);
    return 0;
}
