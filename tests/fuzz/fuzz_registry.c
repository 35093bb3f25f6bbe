/* The parts are a Schema Registry's answers, in turn. They give an error, or a schema of the type
 * that they name, and asking again gives the same. */
#include "outside.h"
#include "ward/io/registry/registry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    answer_with((Span){(const char *)data, size});
    g_autoptr(Registry) registry = registry_new("http://registry", NULL, NULL, (TlsFiles){0});
    const Framing framing = {.id = 7};
    GError *error = NULL;
    const Schema *schema = registry_schema(registry, &framing, "orders-value", NULL, &error);
    check_either(schema, &error);
    if (schema) {
        g_assert((schema->type == SCHEMA_AVRO) == (schema->avro != NULL));
        g_assert((schema->type == SCHEMA_PROTOBUF) == (schema->protobuf != NULL));
        g_assert(registry_schema(registry, &framing, "orders-value", NULL, NULL) == schema);
    }
    return 0;
}
